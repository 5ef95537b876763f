// The plots, their IDs, the quadrats and the corners' handles.

import { addCanvas } from "./review/canvas.js";
import { gridCorners, middle, placedPlots, quadratsHere, shown, unfinished } from "./shapes.js";
import { isOnMap, state, subscribe } from "./state.js";

const [LINE, ACCENT, DOT] = ["#ffffff", "#ffd84d", "#ff4fd8"];
const LETTER_PX = 7.5;
const MOST_SHADOWED = 400; // so few get a dark edge, which shows on sunlit leaves

let context, px;

const redrawSoon = addCanvas((canvasContext, bounds, screenPx) => {
  if (!state.backdrop) return;
  [context, px] = [canvasContext, screenPx];
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });
  if (isOnMap()) drawGrid(bounds);
  else quadratsHere().forEach(drawQuadrat);
  const clicked = unfinished();
  if (clicked?.length) stroke([[...clicked, ...(state.cursor ? [state.cursor] : [])]], ACCENT, 2);
  const handles = isOnMap() ? [gridCorners()] : quadratsHere().map(({ corners }) => corners);
  for (const corners of handles) corners.forEach(drawHandle);
});
subscribe(redrawSoon);

function trace(ring) {
  context.beginPath();
  for (const [x, y] of ring) context.lineTo(x, y);
  context.closePath();
}

// Ring by ring: one path of a thousand plots is far slower to draw.
function stroke(rings, colour, widthPx) {
  const shadow = rings.length <= MOST_SHADOWED ? [["#000a", widthPx + 2]] : [];
  for (const [strokeStyle, width] of [...shadow, [colour, widthPx]]) {
    Object.assign(context, { strokeStyle, lineWidth: width * px });
    for (const ring of rings) {
      trace(ring);
      context.stroke();
    }
  }
}

function drawGrid([left, top, right, bottom]) {
  const every = placedPlots();
  const isBeyond = (ring, n, low, high) => ring.every((p) => p[n] < low) || ring.every((p) => p[n] > high);
  const plots = every.filter(({ outlines: [ring] }) => !isBeyond(ring, 0, left, right) && !isBeyond(ring, 1, top, bottom));
  if (!every.length && gridCorners().length === 4) stroke([gridCorners()], ACCENT, 2);
  stroke(plots.flatMap(({ outlines }) => outlines), LINE, plots.length > MOST_SHADOWED ? 1 : 1.5);
  const pointed = plots.filter(({ place }) => state.pointed.includes(place));
  stroke(pointed.flatMap(({ outlines }) => outlines), ACCENT, 2.5);

  // Where IDs would not fit, those of the first and last plots still show the way they run.
  const fitting = plots.filter(({ id, outlines: [ring] }) => narrowness(ring) > (id.length * LETTER_PX + 4) * px);
  for (const { id, outlines } of fitting) write(id, middle(outlines[0]));
  for (const plot of every.length ? [every[0], every.at(-1)] : []) write(plot.id, middle(plot.outlines[0]), ACCENT);
}

// The width of a level line through the middle.
function narrowness(ring) {
  const y = middle(ring)[1];
  const crossings = ring.flatMap(([x0, y0], n) => {
    const [x1, y1] = ring.at(n - 1);
    return y0 > y !== y1 > y ? [x0 + ((y - y0) * (x1 - x0)) / (y1 - y0)] : [];
  });
  const heights = ring.map((point) => point[1]);
  return Math.max(...heights) - Math.min(...heights) < 16 * px ? 0 : Math.max(...crossings) - Math.min(...crossings);
}

function drawQuadrat(quadrat) {
  if (quadrat.corners.length < 4) return;
  context.fillStyle = DOT;
  const panicles = state.held ? null : state.draft.panicles[shown().quadrats.indexOf(quadrat)];
  for (const [x, y] of panicles ?? []) context.fillRect(x - 2.5 * px, y - 2.5 * px, 5 * px, 5 * px);
  stroke([quadrat.corners], ACCENT, 2);
  write(quadrat.id, middle(quadrat.corners.slice(0, 2)), ACCENT);
}

function drawHandle(point, index) {
  context.beginPath();
  context.arc(...point, (isOnMap() ? 10 : 6) * px, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: ACCENT, strokeStyle: "black", lineWidth: 1.5 * px });
  context.fill();
  context.stroke();
  if (isOnMap()) write(String(index + 1), point, "black", "transparent");
}

function write(text, [x, y], colour = LINE, ground = "#000a") {
  context.save();
  context.translate(x, y);
  context.scale(px, px);
  Object.assign(context, { font: "600 12px system-ui, sans-serif", fillStyle: ground });
  const width = context.measureText(text).width + 4;
  context.fillRect(-width / 2, -8, width, 16);
  context.fillStyle = colour;
  context.fillText(text, 0, 0.5);
  context.restore();
}
