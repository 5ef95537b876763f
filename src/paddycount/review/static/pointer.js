// The mouse, a pen or a finger on the image. A drag that is not for a box is left to Leaflet.

import { replaceBox } from "./actions.js";
import { around, handles, holds, sides, tidy } from "./geometry.js";
import { areTooSmall } from "./overlay.js";
import { state, subscribe, update } from "./state.js";
import { map, screenPerPixel, toPoint } from "./viewer.js";

// In pixels of the screen: how near a handle must be, and the least drag and the least box.
const FINE = { grip: 7, least: 4 };
const COARSE = { grip: 18, least: 8 };
const REPEAT_MS = 500;
const CURSORS = { "0,1": "nwse", "2,3": "nwse", "0,3": "nesw", "2,1": "nesw", 0: "ew", 2: "ew", 1: "ns", 3: "ns" };

const stage = document.getElementById("stage");
const pointOf = (event) => toPoint(map.mouseEventToLatLng(event));
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const isOnImage = (event) =>
  state.boxes && !state.areBoxesHidden && !event.target.closest(".leaflet-control");
const areDots = () => areTooSmall(state.boxes, 1 / screenPerPixel());
const inPixels = (name) => (isByFinger ? COARSE : FINE)[name] / screenPerPixel();
let [drag, isByFinger, lastDeletion] = [null, false, null];

// What a drag from here would do: the box that it starts from, and the edges that it moves.
function grip(event) {
  const [point, { selected, tool }] = [pointOf(event), state];
  if (selected && !event.shiftKey) {
    // Inside a small box the handles shrink, or they would leave nothing to move it by.
    const reach = Math.min(inPixels("grip"), holds(selected, point) ? Math.min(...sides(selected)) / 4 : Infinity);
    const [handle] = handles(selected)
      .filter(({ at }) => holds(around(at, reach), point))
      .sort((a, b) => distance(a.at, point) - distance(b.at, point));
    if (handle) return { old: selected, edges: handle.edges, cursor: `${CURSORS[handle.edges]}-resize` };
    if (tool === "select" && holds(selected, point)) {
      return { old: selected, edges: [0, 1, 2, 3], cursor: "move" };
    }
  }
  return tool === "draw" || event.shiftKey ? { old: null, edges: [2, 3], cursor: "crosshair" } : null;
}

// Whether there was a drag to cancel.
export function cancelDrag() {
  if (!drag) return false;
  drag = null;
  map.dragging.enable();
  update({ draft: null });
  return true;
}

function begin(event) {
  isByFinger = event.pointerType === "touch";
  if (cancelDrag() || !event.isPrimary) return; // a second finger is there to pan or zoom
  const held = event.button === 0 && isOnImage(event) && grip(event);
  if (!held) return;
  event.preventDefault();
  map.dragging.disable(); // it hears touches whatever becomes of this event
  map.getContainer().focus({ preventScroll: true });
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
  if (!drag.box && Math.hypot(...shift) < inPixels("least")) return;
  const moved = (old ?? around(from, 0)).map((edge, i) => edge + edges.includes(i) * shift[i % 2]);
  drag.box = tidy(moved, state.image);
  update({ draft: { old, box: drag.box } });
}

function end(event) {
  if (!drag) return;
  const { old, box } = drag;
  cancelDrag();
  if (!box) return select(event);
  // A sliver is a slip of the hand, unless the box was as thin before.
  const least = Math.max(1, Math.min(inPixels("least"), ...(old ? sides(old).map((side) => side / 2) : [])));
  if (Math.min(...sides(box)) >= least) replaceBox(old, box);
}

function select(event) {
  if (isOnImage(event)) update({ selected: state.boxes.at(state.threshold, pointOf(event)) });
}

// A double tap means "closer", and so does a double click where a new box would not be seen.
function addUsualBox(event) {
  const point = pointOf(event);
  if (!isOnImage(event) || !holds([0, 0, state.image.width, state.image.height], point)) return;
  if (isByFinger || areDots()) return map.setZoomAround(map.mouseEventToLatLng(event), map.getZoom() + 1);
  const isFree = (boxes) => !boxes.at(state.threshold, point);
  const side = state.boxes.usualSide() ?? 40 / screenPerPixel();
  if (isFree(state.boxes)) replaceBox(null, tidy(around(point, side / 2), state.image), isFree);
}

// A finger at rest sends this event too. A second click would take the box beneath the first.
function deleteUnder(event) {
  event.preventDefault();
  if (isByFinger || !isOnImage(event) || areDots()) return;
  const [point, time, last] = [pointOf(event), event.timeStamp, lastDeletion];
  lastDeletion = { point, time };
  if (last && time - last.time < REPEAT_MS && distance(point, last.point) < inPixels("least")) return;
  const box = state.boxes.at(state.threshold, point);
  if (box) replaceBox(box, null);
}

stage.addEventListener("pointerdown", begin, { capture: true });
stage.addEventListener("pointermove", move);
stage.addEventListener("pointerup", end);
stage.addEventListener("pointercancel", cancelDrag);
// Or the browser takes a quick drag for a flick, and the next tap for stopping it.
stage.addEventListener("touchmove", (event) => drag && event.preventDefault(), { passive: false });
stage.addEventListener("dblclick", addUsualBox);
stage.addEventListener("contextmenu", deleteUnder);
map.on("click", ({ originalEvent }) => select(originalEvent));
subscribe((changes) => ("image" in changes || "window" in changes) && cancelDrag());
