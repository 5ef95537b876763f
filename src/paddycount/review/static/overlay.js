// The boxes and windows, on one canvas. It is larger than the view and moves with the image,
// so that panning and zooming seldom wait for it to be drawn again.

import { handles, same } from "./geometry.js";
import { state, subscribe } from "./state.js";
import { map, screenPerPixel, toBounds, view } from "./viewer.js";

const MARGIN = 0.2;
const MOST_OUTLINES = 5000; // more in view are drawn as dots
const MOST_SHADOWED = 500; // so few get a dark edge, which shows on sunlit leaves
const MOST_DOTS = 60000; // of more, an even share
const SMALLEST_OUTLINE_PX = 6;
const DRAWN_FROM = ["boxes", "threshold", "window", "selected", "draft", "areBoxesHidden"];

const canvas = document.createElement("canvas");
const context = canvas.getContext("2d");
const layer = L.svgOverlay(canvas, toBounds(view())).addTo(map); // it takes any element
const style = getComputedStyle(document.body);
const colour = (kind) => style.getPropertyValue(`--${kind}`);
let isDue = false;

function redrawSoon() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    draw();
  });
}

function draw() {
  const bounds = view(MARGIN);
  const scale = screenPerPixel();
  const size = map.getSize().multiplyBy((1 + 2 * MARGIN) * devicePixelRatio).round();
  if (canvas.width !== size.x || canvas.height !== size.y) {
    [canvas.width, canvas.height] = [size.x, size.y];
  }
  context.reset();
  layer.setBounds(toBounds(bounds));
  if (!state.boxes) return;
  context.scale(scale * devicePixelRatio, scale * devicePixelRatio);
  context.translate(-bounds[0], -bounds[1]);

  const px = 1 / scale; // one pixel of the screen
  if (!state.areBoxesHidden) drawBoxes(bounds, px);
  for (const window of state.boxes.checked) outline(window, "#5dff9d", 2.5 * px);
  if (state.window) drawWindow(state.window, bounds, px);
  const active = state.draft?.box ?? state.selected;
  if (active && !state.areBoxesHidden) drawActive(active, px);
}

const rectangle = ([left, top, right, bottom]) => [left, top, right - left, bottom - top];

function outline(box, strokeStyle, lineWidth) {
  Object.assign(context, { strokeStyle, lineWidth }).strokeRect(...rectangle(box));
}

function drawBoxes(bounds, px) {
  const { boxes, threshold, draft } = state;
  const count = boxes.count(threshold, bounds);
  const asDots = count > MOST_OUTLINES || boxes.usualSide() < SMALLEST_OUTLINE_PX * px;
  const stride = Math.ceil(count / MOST_DOTS);
  let [number, lastKind] = [0, null];
  const isHeld = (...box) => same(draft.old, box);
  if (!asDots && count <= MOST_SHADOWED) {
    for (const box of boxes.touching(threshold, bounds)) {
      if (!draft || !isHeld(...box)) outline(box, "#0009", 3.5 * px);
    }
  }
  context.lineWidth = 1.75 * px;
  boxes.each(threshold, bounds, (kind, left, top, right, bottom) => {
    if (number++ % stride || (draft && isHeld(left, top, right, bottom))) return;
    if (kind !== lastKind) context.fillStyle = context.strokeStyle = colour((lastKind = kind));
    if (asDots) context.fillRect((left + right) / 2 - px, (top + bottom) / 2 - px, 2 * px, 2 * px);
    else context.strokeRect(left, top, right - left, bottom - top);
  });
}

function drawWindow(window, bounds, px) {
  context.beginPath();
  context.rect(...rectangle(bounds));
  context.rect(...rectangle(window));
  context.fillStyle = "#0008";
  context.fill("evenodd");
  outline(window, state.boxes.isChecked(window) ? "#5dff9d" : "#ffd84d", 2.5 * px);
}

function drawActive(box, px) {
  outline(box, "black", 4 * px);
  outline(box, "#ffd84d", 2 * px);
  Object.assign(context, { fillStyle: "#ffd84d", strokeStyle: "black", lineWidth: px });
  for (const { at: [x, y] } of handles(box)) {
    context.fillRect(x - 3.5 * px, y - 3.5 * px, 7 * px, 7 * px);
    context.strokeRect(x - 3.5 * px, y - 3.5 * px, 7 * px, 7 * px);
  }
}

map.on("moveend resize", redrawSoon);
map.on("drag", () => layer.getBounds().contains(map.getBounds()) || redrawSoon());
subscribe((changes) => DRAWN_FROM.some((name) => name in changes) && redrawSoon());
