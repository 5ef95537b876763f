"use strict";

// Boxes become an overlay only when their picture nears the screen, so that a long page opens fast.
const BOX_UNITS = 65535;
const pictures = [...document.querySelectorAll(".picture")];

function drawBoxes(picture) {
  if (picture.querySelector("svg")) return;
  const bytes = Uint8Array.from(atob(picture.dataset.boxes), (letter) => letter.charCodeAt(0));
  const numbers = new DataView(bytes.buffer);
  let outlines = "";
  for (let at = 0; at < bytes.length; at += 8) {
    const [left, top, right, bottom] = [0, 2, 4, 6].map((n) => numbers.getUint16(at + n, true));
    outlines += `M${left} ${top}H${right}V${bottom}H${left}Z`;
  }
  picture.insertAdjacentHTML(
    "beforeend",
    `<svg viewBox="0 0 ${BOX_UNITS} ${BOX_UNITS}" preserveAspectRatio="none"><path d="${outlines}"/></svg>`,
  );
}

const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) target.querySelectorAll(".picture").forEach(drawBoxes);
    }
  },
  { rootMargin: "800px" },
);
document.querySelectorAll("article").forEach((card) => nearScreen.observe(card));
addEventListener("beforeprint", () => pictures.forEach(drawBoxes));

const switches = document.querySelectorAll(".show-boxes");
function showBoxes(isShown) {
  document.body.classList.toggle("no-boxes", !isShown);
  switches.forEach((box) => (box.checked = isShown));
}
switches.forEach((box) => box.addEventListener("change", () => showBoxes(box.checked)));

// The viewer: one picture at a time, as large as the window.
const viewer = document.getElementById("viewer");
let viewed = 0;

function view(index) {
  viewed = (index + pictures.length) % pictures.length;
  const picture = pictures[viewed];
  drawBoxes(picture);
  const card = picture.closest("article");
  const caption = picture.nextElementSibling ?? card.querySelector("p");
  viewer.querySelector("p").textContent = `${card.querySelector("h3").textContent} · ${caption.textContent}`;
  const large = picture.cloneNode(true);
  large.addEventListener("click", (click) => magnify(large, click));
  viewer.querySelector(".stage").replaceChildren(large);
  if (!viewer.open) viewer.showModal();
  if (!viewer.contains(document.activeElement)) viewer.querySelector("[autofocus]").focus();
}

function magnify(large, click) {
  const before = large.getBoundingClientRect();
  large.classList.toggle("magnified");
  const after = large.getBoundingClientRect();
  // Keep the point that was clicked under the pointer.
  large.parentElement.scrollBy(
    after.x + ((click.clientX - before.x) * after.width) / before.width - click.clientX,
    after.y + ((click.clientY - before.y) * after.height) / before.height - click.clientY,
  );
}

pictures.forEach((picture, index) => picture.addEventListener("click", () => view(index)));
for (const button of document.querySelectorAll("[data-step]")) {
  button.addEventListener("click", () => view(viewed + Number(button.dataset.step)));
}
viewer?.addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft") view(viewed - 1);
  if (key === "ArrowRight") view(viewed + 1);
  if (key === "b") showBoxes(!switches[0].checked);
});
