// The mouse on the image. A drag that is not for a box is left to Leaflet, which pans.

import { replaceBox } from "./actions.js";
import { around, handles, holds, tidy } from "./geometry.js";
import { state, update } from "./state.js";
import { map, screenPerPixel, toPoint } from "./viewer.js";

const GRIP_PX = 7;
const LEAST_DRAG_PX = 4;
const CURSORS = { "0,1": "nwse", "2,3": "nwse", "0,3": "nesw", "2,1": "nesw", 0: "ew", 2: "ew", 1: "ns", 3: "ns" };

const stage = document.getElementById("stage");
const pointOf = (event) => toPoint(map.mouseEventToLatLng(event));
const isOnImage = (event) =>
  state.boxes && !state.areBoxesHidden && !event.target.closest(".leaflet-control");
let drag = null;

// What a drag from here would do: the box that it starts from, and the edges that it moves.
function grip(event) {
  const [point, { selected, tool }] = [pointOf(event), state];
  if (selected && !event.shiftKey) {
    // On a small box the handles shrink, or they would leave nothing to move it by.
    const side = Math.min(selected[2] - selected[0], selected[3] - selected[1]);
    const reach = Math.min(GRIP_PX / screenPerPixel(), side / 4);
    const handle = handles(selected).find(({ at }) => holds(around(at, reach), point));
    if (handle) return { old: selected, edges: handle.edges, cursor: `${CURSORS[handle.edges]}-resize` };
    if (tool === "select" && holds(selected, point)) {
      return { old: selected, edges: [0, 1, 2, 3], cursor: "move" };
    }
  }
  return tool === "draw" || event.shiftKey ? { old: null, edges: [2, 3], cursor: "crosshair" } : null;
}

function begin(event) {
  const held = event.button === 0 && isOnImage(event) && grip(event);
  if (!held) return;
  event.preventDefault(); // which also withholds the mouse events that Leaflet pans by
  event.stopPropagation();
  stage.setPointerCapture(event.pointerId);
  drag = { ...held, from: pointOf(event), box: null };
}

function move(event) {
  if (!drag) {
    map.getContainer().style.cursor = (isOnImage(event) && grip(event)?.cursor) || "";
    return;
  }
  const { old, edges, from } = drag;
  const shift = pointOf(event).map((value, axis) => value - from[axis]);
  if (!drag.box && Math.hypot(...shift) * screenPerPixel() < LEAST_DRAG_PX) return;
  const moved = (old ?? around(from, 0)).map((edge, i) => edge + edges.includes(i) * shift[i % 2]);
  drag.box = tidy(moved, state.image);
  update({ draft: { old, box: drag.box } });
}

function end(event) {
  if (!drag) return;
  const { old, box } = drag;
  drag = null;
  const isLost = event.type === "pointercancel";
  if (box && !isLost && Math.min(box[2] - box[0], box[3] - box[1]) >= 1) replaceBox(old, box);
  else if (box) update({ draft: null });
  else select(event);
}

function select(event) {
  if (isOnImage(event)) update({ selected: state.boxes.at(state.threshold, pointOf(event)) });
}

function addUsualBox(event) {
  const point = pointOf(event);
  if (!isOnImage(event) || !holds([0, 0, state.image.width, state.image.height], point)) return;
  const side = state.boxes.usualSide() ?? 40 / screenPerPixel();
  replaceBox(null, tidy(around(point, side / 2), state.image));
}

function deleteUnder(event) {
  event.preventDefault();
  const box = isOnImage(event) && state.boxes.at(state.threshold, pointOf(event));
  if (box) replaceBox(box, null);
}

stage.addEventListener("pointerdown", begin, { capture: true });
stage.addEventListener("pointermove", move);
stage.addEventListener("pointerup", end);
stage.addEventListener("pointercancel", end);
stage.addEventListener("dblclick", addUsualBox);
stage.addEventListener("contextmenu", deleteUnder);
map.on("click", ({ originalEvent }) => select(originalEvent));
