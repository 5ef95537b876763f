// Undoing and redoing in the order in which things were done, and always in sight.
// A change is an image's { key, step }, or the threshold's { before, after }.

import { post } from "./api.js";
import { reveal } from "./navigation.js";
import { state, subscribe, update } from "./state.js";
import { save, showMarks } from "./sync.js";

const lists = { [-1]: [], 1: [] }; // by direction: what can be undone, and what redone

export function record(change) {
  lists[-1].push(change);
  lists[1] = [];
}

// Steps from before this tab was opened are kept by the server, image by image.
function storedStep(direction) {
  if (!state.boxes) return null;
  const { step, last_step: last } = state.boxes.corrections;
  const next = direction < 0 ? step : step + 1;
  return next > 0 && next <= last ? { key: state.image.key, step: next } : null;
}

export const canStep = (direction) => lists[direction].length > 0 || Boolean(storedStep(direction));

function forget(isStale) {
  for (const direction of [-1, 1]) lists[direction] = lists[direction].filter((change) => !isStale(change));
}

async function stepMarks({ key, step }, direction) {
  const [start, end] = direction < 0 ? [step, step - 1] : [step - 1, step];
  const corrections = await post(`images/${key}/step`, { start, end }).catch((error) => {
    forget((change) => change.key === key);
    throw error;
  });
  const { bounds, window } = corrections;
  const isOther = key !== state.image.key;
  if (!isOther) showMarks(corrections);
  await reveal(key, bounds, window);
  if (window) return `this window is ${state.boxes?.isChecked(window) ? "checked" : "no longer checked"}`;
  return isOther && `the change to a box here, in ${state.image.name}`;
}

async function stepThreshold({ before, after }, direction) {
  const value = direction < 0 ? before : after;
  await post("threshold", { value });
  return `the threshold is ${(value ?? state.run.counted_threshold).toFixed(2)}`;
}

// −1 undoes, and 1 redoes.
export function stepBy(direction) {
  update({ wanted: null });
  save(async () => {
    const change = lists[direction].pop() ?? storedStep(direction);
    if (!change) return;
    const news = await (change.key ? stepMarks : stepThreshold)(change, direction);
    lists[-direction].push(change);
    if (news) update({ message: `${direction < 0 ? "Undone" : "Redone"}: ${news}.` });
  });
}

// A new count may be by another model, to which the earlier thresholds mean nothing.
subscribe((changes) => changes.isNewCount && forget((change) => !change.key));
