// What the user can do, whether by button, key or mouse.

import { get, post } from "./api.js";
import { centre } from "./geometry.js";
import { state, update } from "./state.js";
import { enqueue, openImage, refresh, save, showMarks } from "./sync.js";
import { fit, view } from "./viewer.js";

const passedOver = []; // doubtful windows that this tab has been offered

// `body` is called when the change's turn comes, after those before it have landed.
function edit(what, body) {
  if (!state.boxes) return Promise.resolve();
  const { key } = state.image;
  return save(async () => {
    const request = body();
    if (!request) return;
    const corrections = await post(`images/${key}/${what}`, request);
    if (key === state.image.key) showMarks(corrections);
  });
}

export async function replaceBox(old, box) {
  const draft = { old, box };
  update({ draft, selected: box });
  await edit("box", () => ({ old, new: box }));
  if (state.draft === draft) update({ draft: null });
  const { selected, boxes, threshold, unsaved } = state;
  if (selected && !unsaved && !boxes?.has(threshold, selected)) update({ selected: null });
}

export const deleteSelected = () => state.selected && replaceBox(state.selected, null);

export function stepBy(steps) {
  edit("step", () => {
    const { step, last_step: last } = state.boxes.corrections;
    return step + steps >= 0 && step + steps <= last && { start: step, end: step + steps };
  });
}

export function check() {
  const { window, boxes, threshold, unsaved } = state;
  if (!window || !boxes) return;
  // What is on the screen now, unless the user's own edits have yet to reach it.
  const seen = () => (unsaved ? state.boxes : boxes).touching(threshold, window);
  update({ selected: null });
  edit("check", () => ({ at: centre(window), seen: seen() }));
}

export function uncheck() {
  const at = centre(state.window);
  edit("uncheck", () => ({ at }));
}

async function goTo(place, otherwise) {
  if (!place) return update({ message: otherwise });
  update({ window: place.window, selected: null, message: "" });
  if (place.image === state.image.key) fit(place.window);
  else await openImage(place.image, place.window);
}

export const nextRandom = () =>
  save(async () => goTo(await post("next/random"), "Every window has been drawn."));

export function skip() {
  const [{ key }, at] = [state.image, centre(state.window)];
  save(() => post(`images/${key}/skip`, { at }));
  nextRandom();
}

export const nextInstructive = () =>
  enqueue(async () => {
    const place = await post("next/instructive", passedOver);
    if (place) passedOver.push([place.image, place.window]);
    else passedOver.length = 0;
    await goTo(place, "No other unchecked window has a box in doubt.");
  });

export const windowInView = () =>
  enqueue(async () => goTo(await post(`images/${state.image.key}/window`, { at: centre(view()) })));

export const chooseImage = (key) => enqueue(() => openImage(key));

export const stepImage = (steps) =>
  enqueue(() => {
    const { images } = state.run;
    const next = images[images.findIndex(({ key }) => key === state.image.key) + steps];
    return next && openImage(next.key);
  });

export const fitImage = () => fit([0, 0, state.image.width, state.image.height]);

export const letGo = () => update(state.selected ? { selected: null } : { window: null });

export function previewThreshold(threshold) {
  update({ threshold, selected: null });
  enqueue(async () => {
    if (threshold !== state.threshold) return; // the slider has moved on
    update({ counts: await get(`counts?threshold=${threshold}`) });
  });
}

export async function saveThreshold(value) {
  await save(() => post("threshold", { value }));
  if (!state.unsaved) previewThreshold(state.run.threshold); // the stored one, should that have failed
}

export const exportChecked = () =>
  enqueue(async () => {
    const { windows, folder } = await post("export");
    update({ message: `Wrote ${windows} checked windows as a YOLO dataset: ${folder}` });
  });

// One of "adapt", "recount" and "stop".
export const job = (what) => enqueue(() => post(what).then(refresh));
