"use strict";

const BOX_UNITS = 65535;
const pictures = [...document.querySelectorAll(".picture")];

function outlinesOf(packedBoxes) {
  const bytes = Uint8Array.from(atob(packedBoxes), (letter) => letter.charCodeAt(0));
  const numbers = new DataView(bytes.buffer);
  let outlines = "";
  for (let at = 0; at < bytes.length; at += 8) {
    const [left, top, right, bottom] = [0, 2, 4, 6].map((n) => numbers.getUint16(at + n, true));
    outlines += `M${left} ${top}H${right}V${bottom}H${left}Z`;
  }
  return outlines;
}

function drawBoxes(picture, { boxes, outside, outline } = picture.dataset) {
  if (picture.querySelector("svg")) return;
  const ofPlot = outline
    ? `<path class="boxes outside" d="${outlinesOf(outside)}"/><path class="outline" d="${outline}"/>`
    : "";
  picture.insertAdjacentHTML(
    "beforeend",
    `<svg viewBox="0 0 ${BOX_UNITS} ${BOX_UNITS}" preserveAspectRatio="none">` +
      `<path class="boxes" d="${outlinesOf(boxes)}"/>${ofPlot}</svg>`,
  );
}

// Boxes become an overlay only when their picture nears the screen, so that a long page opens fast.
const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) target.querySelectorAll(".picture").forEach((one) => drawBoxes(one));
    }
  },
  { rootMargin: "800px" },
);
document.querySelectorAll("article").forEach((card) => nearScreen.observe(card));
addEventListener("beforeprint", () => pictures.forEach((one) => drawBoxes(one)));

const switches = document.querySelectorAll(".show-boxes");
function showBoxes(isShown) {
  document.body.classList.toggle("no-boxes", !isShown);
  switches.forEach((box) => (box.checked = isShown));
}
switches.forEach((box) => box.addEventListener("change", () => showBoxes(box.checked)));

// The viewer: one picture at a time, as large as the window. `moves` has what each arrow key does.
const viewer = document.getElementById("viewer");
let moves = {};

function show(picture, title, remarks, arrowKeys) {
  moves = arrowKeys;
  viewer.querySelector(".title").textContent = title;
  viewer.querySelector(".remark").innerText = remarks.join("\n");
  viewer.querySelector(".stage").replaceChildren(picture ?? "");
  for (const button of viewer.querySelectorAll(".of-plots")) {
    button.hidden = !(button.dataset.key in moves);
    button.disabled = !moves[button.dataset.key];
  }
  picture?.addEventListener("click", (click) => magnify(picture, click));
  if (!viewer.open) viewer.showModal();
  if (!viewer.contains(document.activeElement) || document.activeElement.disabled) {
    viewer.querySelector("[autofocus]").focus();
  }
}

function magnify(large, click) {
  const before = large.getBoundingClientRect();
  const ownWidth = large.querySelector("img")?.naturalWidth ?? 0;
  large.style.setProperty("--most", Math.max(2.5, ownWidth / before.width));
  large.classList.toggle("magnified");
  const after = large.getBoundingClientRect();
  // Keep the point that was clicked under the pointer.
  large.parentElement.scrollBy(
    after.x + ((click.clientX - before.x) * after.width) / before.width - click.clientX,
    after.y + ((click.clientY - before.y) * after.height) / before.height - click.clientY,
  );
}

function viewImage(index) {
  const picture = pictures.at(index % pictures.length);
  drawBoxes(picture);
  const card = picture.closest("article");
  const caption = picture.nextElementSibling ?? card.querySelector("p");
  show(picture.cloneNode(true), `${card.querySelector("h3").textContent} · ${caption.textContent}`, [], {
    ArrowLeft: () => viewImage(index - 1),
    ArrowRight: () => viewImage(index + 1),
  });
}

function emptyPicture(aspect) {
  const picture = document.createElement("button");
  picture.className = "picture";
  picture.ariaLabel = "Magnify";
  picture.style.setProperty("--aspect", aspect);
  return picture;
}

function sharpPicture(stored) {
  const picture = emptyPicture(stored.dataset.aspect);
  picture.append(Object.assign(new Image(), { src: `data:image/jpeg;base64,${stored.text}` }));
  drawBoxes(picture, stored.dataset);
  return picture;
}

function pictureFromMap(row) {
  const map = document.getElementById(row.closest(".plots").dataset.map);
  const backdrop = map?.querySelector(".backdrop");
  const outline = map?.querySelector(`a[href="#${row.id}"] path`);
  if (!backdrop || !outline) return null;
  const picture = emptyPicture(1);
  const svg = picture.appendChild(backdrop.ownerSVGElement.cloneNode(false));
  const copy = outline.cloneNode(false);
  copy.setAttribute("class", "outline");
  svg.append(backdrop.cloneNode(), copy);
  // The map may be folded away, and then its own outline has no size.
  requestAnimationFrame(() => {
    const { x, y, width, height } = copy.getBBox();
    const side = 2.5 * Math.max(width, height);
    svg.setAttribute("viewBox", `${x + (width - side) / 2} ${y + (height - side) / 2} ${side} ${side}`);
  });
  return picture;
}

function viewPlot(row) {
  const name = row.cells[0].textContent;
  const table = row.closest(".plots");
  const stored = document.getElementById(`picture-of-${row.id}`);
  const picture = stored ? sharpPicture(stored) : pictureFromMap(row);
  const caption =
    stored?.dataset.caption ??
    (picture
      ? "This is only the map's imagery, with no boxes. To see them, find the plot in paddycount review."
      : "This flight has no picture of the plot.");
  const headings = table.querySelectorAll("th");
  const facts = [...row.cells]
    .map((cell, column) => column && cell.textContent && `${headings[column].textContent}: ${cell.textContent}`)
    .filter(Boolean);

  const moveTo = (other) => other && (() => viewPlot(other));
  const title = [`Plot ${name}`, table.dataset.flight].filter(Boolean).join(" · ");
  show(picture, title, [facts.join(" · "), caption], {
    ArrowLeft: moveTo(row.previousElementSibling ?? row.parentElement.lastElementChild),
    ArrowRight: moveTo(row.nextElementSibling ?? row.parentElement.firstElementChild),
    ArrowDown: moveTo(samePlot(row, 1)),
    ArrowUp: moveTo(samePlot(row, -1)),
  });
}

pictures.forEach((picture, index) => picture.addEventListener("click", () => viewImage(index)));
addEventListener("click", (click) => {
  const link = click.target.closest("a[href^='#plot-']");
  const row = link ? plotRow(link.getAttribute("href").slice(1)) : click.target.closest(".plots tbody tr");
  if (!row || (!link && !getSelection().isCollapsed)) return;
  click.preventDefault();
  viewPlot(row);
});
for (const button of viewer.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => moves[button.dataset.key]());
}
viewer.addEventListener("keydown", ({ key }) => {
  if (key === "b") showBoxes(!switches[0].checked);
  else moves[key]?.();
});
