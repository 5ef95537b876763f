// The boxes, windows and plots, drawn over the image.

import { addCanvas } from "./canvas.js";
import { handles, same, touches } from "./geometry.js";
import { drawPlotLabels, drawPlots } from "./plot_overlay.js";
import { state, subscribe } from "./state.js";

const MOST_OUTLINES = 5000; // more in view are drawn as dots
const MOST_SHADOWED = 500; // so few get a dark edge, which shows on sunlit leaves
const MOST_DOTS = 30000; // of more, an even share
const SMALLEST_OUTLINE_PX = 6;
const DRAWN_FROM = ["boxes", "plots", "threshold", "window", "selected", "draft", "areBoxesHidden"];

const style = getComputedStyle(document.body);
const COLOURS = Object.fromEntries(
  ["model", "added", "confirmed", "uncounted"].map((kind) => [kind, style.getPropertyValue(`--${kind}`)]),
);
const rectangle = ([left, top, right, bottom]) => [left, top, right - left, bottom - top];

// `px` is one pixel of the screen, in those of the image.
export const areTooSmall = (boxes, px) => boxes.usualSide() < SMALLEST_OUTLINE_PX * px;

function draw(context, bounds, px) {
  const { boxes, plots, window, areBoxesHidden } = state;
  if (boxes && !areBoxesHidden) drawBoxes(context, bounds, px);
  if (boxes && plots && !areBoxesHidden) {
    drawPlots(context, bounds, px);
    if (!window) drawPlotLabels(context, px);
  }
  for (const checked of boxes?.checked ?? []) outline(context, checked, "#5dff9d", 2.5 * px);
  if (window) drawWindow(context, bounds, px);
  const active = state.draft?.box ?? state.selected;
  if (active && !areBoxesHidden) drawActive(context, active, px);
}

function outline(context, box, strokeStyle, lineWidth) {
  Object.assign(context, { strokeStyle, lineWidth }).strokeRect(...rectangle(box));
}

function drawBoxes(context, bounds, px) {
  const { boxes, plots, threshold, draft, window } = state;
  const count = boxes.count(threshold, bounds);
  const asDots = count > MOST_OUTLINES || areTooSmall(boxes, px);
  const stride = Math.ceil(count / MOST_DOTS);
  const byKind = { uncounted: [], model: [], confirmed: [], added: [] };
  // Every box in an open window is to be judged, so none there is dimmed.
  const isDim = (box) => plots?.areCounted && plots.of(...box) < 0 && !(window && touches(box, window));
  const lineWidth = Math.max(px, Math.min(1.75 * px, (boxes.usualSide() ?? 0) / 9));
  let number = 0;
  boxes.each(threshold, bounds, (kind, left, top, right, bottom) => {
    if (number++ % stride) return;
    const box = [left, top, right, bottom];
    if (!same(draft?.old, box)) byKind[isDim(box) ? "uncounted" : kind].push(box);
  });
  for (const [kind, own] of Object.entries(byKind)) {
    if (!asDots && count <= MOST_SHADOWED && kind !== "uncounted") {
      for (const box of own) outline(context, box, "#0009", 2 * lineWidth);
    }
    Object.assign(context, { fillStyle: COLOURS[kind], strokeStyle: COLOURS[kind], lineWidth });
    for (const [left, top, right, bottom] of own) {
      if (asDots) context.fillRect((left + right) / 2 - px, (top + bottom) / 2 - px, 2 * px, 2 * px);
      else context.strokeRect(left, top, right - left, bottom - top);
    }
  }
}

function drawWindow(context, bounds, px) {
  const { window, boxes } = state;
  context.beginPath();
  context.rect(...rectangle(bounds));
  context.rect(...rectangle(window));
  context.fillStyle = "#0008";
  context.fill("evenodd");
  outline(context, window, boxes?.isChecked(window) ? "#5dff9d" : "#ffd84d", 2.5 * px);
}

function drawActive(context, box, px) {
  outline(context, box, "black", 4 * px);
  outline(context, box, "#ffd84d", 2 * px);
  Object.assign(context, { fillStyle: "#ffd84d", strokeStyle: "black", lineWidth: px });
  for (const { at: [x, y] } of handles(box)) {
    context.fillRect(x - 3.5 * px, y - 3.5 * px, 7 * px, 7 * px);
    context.strokeRect(x - 3.5 * px, y - 3.5 * px, 7 * px, 7 * px);
  }
}

const redrawSoon = addCanvas(draw);
subscribe((changes) => DRAWN_FROM.some((name) => name in changes) && redrawSoon());
