// What the user can change, whether by button, key, mouse or finger.

import { get, post } from "./api.js";
import { centre } from "./geometry.js";
import { nextRandom } from "./navigation.js";
import { state, update } from "./state.js";
import { enqueue, refresh, save, showMarks } from "./sync.js";
import { record } from "./undo.js";
import { some } from "./words.js";

// `body` is given the image's boxes when the change's turn comes, after those before it have
// landed. It returns nothing if they have left it nothing to do.
function edit(what, body) {
  const { image: { key }, boxes: atFirst } = state;
  if (!atFirst) return Promise.resolve();
  return save(async () => {
    const boxes = (key === state.image.key && state.boxes) || atFirst;
    const request = body(boxes);
    if (!request) return;
    const corrections = await post(`images/${key}/${what}`, request);
    if (corrections.step !== boxes.corrections.step) record({ key, step: corrections.step });
    if (key === state.image.key) showMarks(corrections);
  });
}

// Adds a box (no `old`), deletes one (no `box`), or moves or resizes one.
export async function replaceBox(old, box, isWanted = (boxes) => box || boxes.has(state.threshold, old)) {
  const draft = { old, box };
  update({ draft, selected: box });
  await edit("box", (boxes) => isWanted(boxes) && { old, new: box });
  if (state.draft === draft) update({ draft: null });
  const { selected, boxes, threshold, unsaved } = state;
  if (selected && !unsaved && !boxes?.has(threshold, selected)) update({ selected: null });
}

export const deleteSelected = () => state.selected && replaceBox(state.selected, null);

export function check() {
  const { window, boxes, threshold, unsaved } = state;
  if (!window || !boxes) return;
  update({ selected: null });
  edit("check", (latest) => {
    // What is on the screen now, unless the user's own edits have yet to reach it.
    const seen = (unsaved ? latest : boxes).touching(threshold, window);
    return !latest.isChecked(window) && { at: centre(window), seen };
  });
}

export function uncheck() {
  const at = centre(state.window);
  edit("uncheck", () => ({ at }));
}

export function skip() {
  const [{ key }, at] = [state.image, centre(state.window)];
  save(() => post(`images/${key}/skip`, { at }));
  nextRandom();
}

export const letGo = () => update(state.selected ? { selected: null } : { window: null });

export function previewThreshold(threshold) {
  update({ threshold, selected: null });
  enqueue(async () => {
    if (threshold !== state.threshold) return; // the slider has moved on
    update({ counts: await get(`counts?threshold=${threshold}`) });
  });
}

// With null, it goes back to the threshold that the run was counted with.
export async function saveThreshold(value) {
  await save(async () => {
    const { threshold, counted_threshold: counted } = state.run;
    await post("threshold", { value });
    record({ before: threshold === counted ? null : threshold, after: value });
  });
  if (!state.unsaved) previewThreshold(state.run.threshold); // the stored one, should that have failed
}

export const exportChecked = () =>
  enqueue(async () => {
    const { windows, folder } = await post("export");
    update({ message: `Wrote ${some(windows, "checked window")} as a YOLO dataset: ${folder}` });
  });

// One of "fit", "unzoom", "adapt", "recount" and "stop".
export const job = (what) => enqueue(() => post(what).then(refresh));
