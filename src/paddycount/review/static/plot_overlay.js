// Plots' outlines, IDs and counts, for the overlay. `px` is one pixel of the screen.

import { tidy } from "./geometry.js";
import { state } from "./state.js";
import { view } from "./viewer.js";
import { number } from "./words.js";

const COLOUR = getComputedStyle(document.body).getPropertyValue("--plot");
const FONT_PX = 13;
const LINE_PX = 16;
const INSET_PX = 70; // in a plot that is large on the screen, the label keeps to a corner

function stroke(context, rings, strokeStyle, lineWidth, dashes = []) {
  Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" }).setLineDash(dashes);
  for (const ring of rings) {
    context.beginPath();
    for (const [x, y] of ring) context.lineTo(x, y);
    context.closePath();
    context.stroke();
  }
}

export function drawPlots(context, bounds, px) {
  const plots = state.plots.touching(bounds);
  const rings = plots.flatMap((plot) => plot.rings);
  const width = (plots.length > 200 ? 1 : 2) * px;
  context.save();
  context.beginPath();
  context.rect(0, 0, state.image.width, state.image.height); // beyond a photo, outlines are cut short
  context.clip();
  stroke(context, plots.flatMap((plot) => plot.given), "#fffa", width / 2, [6 * px, 6 * px]);
  stroke(context, rings, "#000a", 2 * width);
  stroke(context, rings, COLOUR, width);
  context.restore();
}

// The middle of the plot's part in view, that part's corners, and its width and height.
function partInView({ rings }, [left, top, right, bottom]) {
  const corners = L.PolyUtil.clipPolygon(rings[0].map((at) => L.point(at)), L.bounds([left, top], [right, bottom]));
  if (corners.length < 3) return null;
  const bounds = L.bounds(corners);
  return { middle: bounds.getCenter(), corners, size: bounds.getSize() };
}

function labelPlace({ middle, corners, size }, px) {
  if (Math.min(size.x, size.y) < 3 * INSET_PX * px) return middle;
  const corner = corners.reduce((a, b) => (a.x + a.y < b.x + b.y ? a : b));
  const inwards = middle.subtract(corner);
  return corner.add(inwards.multiplyBy((INSET_PX * px) / Math.hypot(inwards.x, inwards.y)));
}

// As many of a label's two lines as fit in the plot.
export function drawPlotLabels(context, px) {
  const { plots, boxes, threshold } = state;
  const inView = tidy(view(), state.image);
  const parts = plots
    .touching(inView)
    .map((plot) => ({ plot, part: partInView(plot, inView) }))
    .filter(({ part }) => part && Math.min(part.size.x, part.size.y) > LINE_PX * px);
  const counts = plots.counts(parts.map(({ plot }) => plot), boxes, threshold);
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });
  parts.forEach(({ plot, part }, index) => {
    const { x, y } = labelPlace(part, px);
    const lines = [[plot.id, COLOUR, "bold"], [counts[index] === null ? "no count" : number(counts[index]), "white", ""]];
    context.save();
    context.transform(px, 0, 0, px, x, y);
    context.font = `bold ${FONT_PX}px system-ui, sans-serif`;
    const widths = lines.map(([text]) => context.measureText(text).width + 8);
    const fitting = [2, 1, 0].find(
      (count) => Math.max(...widths.slice(0, count)) * px < part.size.x && count * LINE_PX * px < part.size.y,
    );
    const [width, height] = [Math.max(0, ...widths.slice(0, fitting)), fitting * LINE_PX];
    Object.assign(context, { fillStyle: "#000b" }).fillRect(-width / 2, -height / 2, width, height);
    lines.slice(0, fitting).forEach(([text, fillStyle, weight], line) => {
      Object.assign(context, { fillStyle, font: `${weight} ${FONT_PX}px system-ui, sans-serif` });
      context.fillText(text, 0, (line + 0.55) * LINE_PX - height / 2);
    });
    context.restore();
  });
}
