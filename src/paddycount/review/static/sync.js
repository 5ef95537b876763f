// Keeping the page in step with the server, which alone holds the corrections.

import { readAddress } from "./address.js";
import { get, getFloats, OFFLINE } from "./api.js";
import { ImageBoxes } from "./boxes.js";
import { state, update } from "./state.js";
import { showImage } from "./viewer.js";

const POLL_MS = 1000;
let queue = Promise.resolve();

// Tasks run one at a time, in the order in which the user asked for them.
export function enqueue(task) {
  queue = queue.then(task).catch((error) => update({ message: error.message }));
  return queue;
}

// A task that changes the run. Whether or not it works, the page then shows what is stored.
export function save(task) {
  update({ unsaved: state.unsaved + 1, message: "" });
  return enqueue(async () => {
    try {
      await task();
    } catch (error) {
      throw new Error(`Not saved. ${error.message}`);
    } finally {
      await refresh().catch(() => {}); // the next poll reports it
      update({ unsaved: state.unsaved - 1 });
    }
  });
}

export function showMarks(corrections) {
  // Its rows are of a newer count than the boxes here, which the next refresh replaces.
  if (corrections.version !== state.boxes?.corrections.version) return;
  const boxes = new ImageBoxes(state.boxes.rows, corrections);
  const isLeft = state.selected && boxes.has(state.threshold, state.selected);
  update({ boxes, selected: isLeft ? state.selected : null });
}

// `place` may hold a `window` to check, and `bounds` to show or else `at`: x, y and the zoom.
export async function openImage(key, place = {}) {
  const image = state.run.images.find((image) => image.key === key) ?? state.run.images[0];
  const { window = null, bounds = window, at } = image.key === key ? place : {};
  if (image.key !== state.image?.key || state.fault) {
    update({ image, window, boxes: null, plots: null, selected: null, draft: null, fault: null, message: "" });
    showImage(image, state.run.tile_px, bounds, at);
  }
  try {
    const path = `images/${image.key}`;
    const [corrections, rows] = await Promise.all([get(`${path}/marks`), getFloats(`${path}/boxes`)]);
    update({ image, boxes: new ImageBoxes(rows, corrections), plots: null, selected: null });
  } catch (error) {
    if (error.message === OFFLINE) throw error;
    update({ boxes: null, plots: null, selected: null, fault: error.message });
  }
}

export async function refresh() {
  const [before, status] = [state.status, await get("status")];
  const isNewCount = status.version !== before?.version;
  if (!isNewCount && status.revision === before.revision) return update({ status });
  const run = await get("run");
  const counts = await get(`counts?threshold=${run.threshold}`);
  // A slider that is being dragged stays where it is.
  const isInHand = run.threshold === state.run?.threshold || state.unsaved > 1;
  const threshold = isInHand ? state.threshold : run.threshold;
  update({ status, run, counts, threshold, isNewCount });
  const place = state.image ?? readAddress();
  if (isNewCount) await openImage(place.key, state.image ? {} : place);
  else if (state.boxes) showMarks(await get(`images/${state.image.key}/marks`));
}

export async function keepInStep() {
  await enqueue(async () => {
    try {
      await refresh();
      if (state.isOffline) update({ isOffline: false, message: "" });
    } catch (error) {
      update({ isOffline: error.message === OFFLINE });
      throw error;
    }
  });
  setTimeout(keepInStep, POLL_MS);
}

addEventListener("beforeunload", (event) => state.unsaved && event.preventDefault());
