// Buttons and keys.

import * as actions from "./actions.js";
import * as navigation from "./navigation.js";
import { cancelDrag } from "./pointer.js";
import { state, update } from "./state.js";
import { stepBy } from "./undo.js";
import { map } from "./viewer.js";
import { byId } from "./words.js";

// By the button's id: what it does, and the keys that do the same.
const COMMANDS = {
  previous: [() => navigation.stepImage(-1), "pageup"],
  following: [() => navigation.stepImage(1), "pagedown"],
  select: [() => update({ tool: "select" }), "v"],
  draw: [() => update({ tool: "draw", areBoxesHidden: false }), "d"],
  delete: [actions.deleteSelected, "delete", "backspace"],
  undo: [() => stepBy(-1), "ctrl+z"],
  redo: [() => stepBy(1), "ctrl+y", "ctrl+shift+z"],
  whole: [navigation.fitImage, "f"],
  hide: [() => update({ areBoxesHidden: !state.areBoxesHidden, selected: null })],
  help: [() => byId("keys").showModal(), "?"],
  check: [() => (state.areBoxesHidden ? update({ areBoxesHidden: false }) : actions.check()), "c"],
  uncheck: [actions.uncheck],
  skip: [actions.skip],
  close: [() => update({ window: null })],
  retry: [navigation.retry],
  reset: [() => actions.saveThreshold(null)],
  random: [navigation.nextRandom, "r"],
  instructive: [navigation.nextInstructive, "n"],
  "next-random": [navigation.nextRandom],
  "next-instructive": [navigation.nextInstructive],
  here: [navigation.windowInView, "w"],
  ...Object.fromEntries(["fit", "unzoom", "adapt", "recount", "stop"].map((id) => [id, [() => actions.job(id)]])),
  export: [actions.exportChecked],
  message: [() => update({ message: "" })],
  noted: [() => update({ readNotes: state.status.notes })],
};
const REPEATABLE = ["previous", "following", "undo", "redo"];
const LIST_KEYS = ["pageup", "pagedown", "escape", "ctrl+z", "ctrl+y", "ctrl+shift+z"];
const keys = new Map([
  ["escape", { run: actions.letGo }],
  ["h", { run: () => update({ areBoxesHidden: true }) }],
  ["/", { run: () => byId("search").focus() }],
]);

// Where Leaflet hears arrows, + and −. Left on a control, they would change that control.
export const focusImage = () => map.getContainer().focus({ preventScroll: true });

for (const [id, [run, ...names]] of Object.entries(COMMANDS)) {
  const canRepeat = REPEATABLE.includes(id);
  byId(id).addEventListener("click", ({ detail: clicks }) => {
    if (clicks) focusImage(); // there are none where a key pressed the button
    // A double click's second half may land on the button that took the first one's place.
    if (state.image && (clicks < 2 || canRepeat || id === "hide")) run();
  });
  for (const name of names) keys.set(name, { run, canRepeat });
}

function onKey(event) {
  const held = event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "";
  const name = held + event.key?.toLowerCase();
  const { id } = event.target;
  const isTyping = id === "search" || (id === "images" && !LIST_KEYS.includes(name));
  if (!keys.has(name) || isTyping || event.altKey || !state.image || byId("keys").open) return;
  event.preventDefault();
  const { run, canRepeat } = keys.get(name);
  if (event.repeat && !canRepeat) return;
  // Any command ends a drag, and for these two that is all that the user wants.
  if (cancelDrag() && ["escape", "ctrl+z"].includes(name)) return;
  if (name === "escape") focusImage();
  run();
}

// Calls `commit` on each change, and hands the keys back unless the user works the control by them.
function onChange(id, commit) {
  let isByKeys = false;
  byId(id).addEventListener("keydown", () => (isByKeys = true));
  for (const name of ["pointerdown", "blur"]) byId(id).addEventListener(name, () => (isByKeys = false));
  byId(id).addEventListener("change", ({ target }) => {
    commit(target.value);
    if (!isByKeys) focusImage();
  });
}

addEventListener("keydown", onKey, { capture: true }); // before Leaflet, which keeps Escape to itself
addEventListener("keyup", ({ key }) => key?.toLowerCase() === "h" && update({ areBoxesHidden: false }));
addEventListener("blur", () => update({ areBoxesHidden: false }));
onChange("images", navigation.chooseImage);
onChange("threshold", (value) => actions.saveThreshold(+value));
byId("threshold").addEventListener("input", ({ target }) => actions.previewThreshold(+target.value));
byId("threshold").addEventListener("click", focusImage); // a press that moved nothing
focusImage();
