// The mouse on the imagery. A drag that is not for a corner or a plot is left to Leaflet, which pans.

import { map, screenPerPixel, toPoint } from "./review/viewer.js";
import { gridCorners, holds, inOrder, inShares, middle, plotAt, quadratsHere, rangeOf, unfinished } from "./shapes.js";
import { change, isOnMap, state, update } from "./state.js";

const GRIP_PX = 13;
const LEAST_DRAG_PX = 3;

const stage = document.getElementById("stage");
const pointOf = (event) => toPoint(map.mouseEventToLatLng(event));
const isOnImage = (event) => state.backdrop && !event.target.closest(".leaflet-control");
const plus = (point, step, digits = 2) => point.map((value, n) => Number((value + step[n]).toFixed(digits)));
const inPhoto = ([x, y]) => [Math.min(Math.max(x, 0), state.backdrop.width), Math.min(Math.max(y, 0), state.backdrop.height)];
const nearest = (corners, point) =>
  corners.findIndex(([x, y]) => Math.hypot(x - point[0], y - point[1]) * screenPerPixel() < GRIP_PX);
let drag = null;

function withCorners(corners) {
  const { layout, backdrop } = state;
  return { home: layout.home ?? backdrop.key, corners: { ...layout.corners, [backdrop.key]: corners } };
}

function withQuadrat(old, corners) {
  return { quadrats: state.layout.quadrats.map((quadrat) => (quadrat === old ? { ...old, corners } : quadrat)) };
}

// What a drag from here would take hold of: its plots, and the changes that a step makes.
function grip(point) {
  if (!isOnMap()) return gripQuadrat(point);
  const corners = gridCorners(state.layout);
  const index = nearest(corners, point);
  if (index >= 0) return { plots: [], changes: (step) => withCorners(corners.with(index, plus(corners[index], step))) };
  if (corners.length < 4 || state.tool === "pan") return null;
  const plot = plotAt(point);
  if (state.tool === "grid") {
    const changes = (step) => withCorners(corners.map((corner) => plus(corner, step)));
    return plot || holds(corners, point) ? { plots: [], changes } : null;
  }
  if (!plot) return null;
  const [plots, { moves }] = [state.tool === "range" ? rangeOf(plot) : [plot], state.layout];
  const changes = (step) => {
    const moved = plots.map(({ place, rings }) => [
      place,
      plus(moves[place] ?? [0, 0], inShares(corners, middle(rings[0]), step), 6),
    ]);
    return { moves: { ...moves, ...Object.fromEntries(moved) } };
  };
  return { plots, changes };
}

function gripQuadrat(point) {
  for (const { photo, corners } of quadratsHere(state.layout)) {
    const index = nearest(corners, point);
    if (index < 0) continue;
    const at = state.layout.quadrats.findIndex((other) => other.photo === photo && other.corners === corners);
    const moved = (step) => corners.with(index, inPhoto(plus(corners[index], step)));
    return { plots: [], changes: (step) => withQuadrat(state.layout.quadrats[at], moved(step)) };
  }
  return null;
}

function begin(event) {
  const held = event.button === 0 && !state.isStepping && isOnImage(event) && grip(pointOf(event));
  if (!held) return;
  event.preventDefault(); // which also withholds the mouse events that Leaflet pans by
  event.stopPropagation();
  map.dragging.disable(); // on a touch screen, it would pan all the same
  document.activeElement.blur();
  stage.setPointerCapture(event.pointerId);
  drag = { ...held, from: pointOf(event), made: null };
}

function move(event) {
  const point = pointOf(event);
  if (!drag) return event.buttons ? null : hover(event, point);
  const step = point.map((value, n) => value - drag.from[n]);
  if (!drag.made && Math.hypot(...step) * screenPerPixel() < LEAST_DRAG_PX) return;
  drag.made = drag.changes(step);
  update({ held: { ...state.layout, ...drag.made } });
}

function hover(event, point) {
  if (!isOnImage(event)) return;
  const held = grip(point);
  map.getContainer().style.cursor = held ? "move" : "";
  const plots = held?.plots.length ? held.plots : [plotAt(point) ?? []].flat();
  const pointed = plots.map(({ place }) => place);
  if (String(pointed) !== String(state.pointed)) update({ pointed });
  if (unfinished()?.length) update({ cursor: point });
}

function end(event) {
  if (!drag) return;
  const { made } = drag;
  drag = null;
  map.dragging.enable();
  if (made && event.type === "pointerup") change(made);
  update({ held: null });
}

export function addCorner(point) {
  const clicked = unfinished();
  if (!clicked || nearest(clicked, point) >= 0) return; // as in a double click
  const corners = inOrder([...clicked, plus(isOnMap() ? point : inPhoto(point), [0, 0])]);
  update({ cursor: null });
  if (isOnMap()) {
    change(withCorners(corners));
    if (corners.length === 4) document.querySelector("[name=ranges]").focus();
    return;
  }
  const { quadrats } = state.layout;
  const open = quadratsHere().find((quadrat) => quadrat.corners === clicked);
  if (open) return change(withQuadrat(open, corners));
  let number = quadrats.length + 1;
  while (quadrats.some(({ id }) => id === `Q${number}`)) number += 1;
  // One frame is usually carried from place to place.
  const area_m2 = quadrats.at(-1)?.area_m2 ?? null;
  change({ quadrats: [...quadrats, { id: `Q${number}`, photo: state.backdrop.key, corners, area_m2 }] });
}

stage.addEventListener("pointerdown", begin, { capture: true });
stage.addEventListener("pointermove", move);
stage.addEventListener("pointerup", end);
stage.addEventListener("pointercancel", end);
map.on("click", ({ latlng }) => state.backdrop && addCorner(toPoint(latlng)));
