// Buttons and keys.

import * as actions from "./actions.js";
import { state, update } from "./state.js";
import { map } from "./viewer.js";

const byId = (id) => document.getElementById(id);

// By the button's id: what it does, and the keys that do the same.
const COMMANDS = {
  previous: [() => actions.stepImage(-1), "pageup"],
  following: [() => actions.stepImage(1), "pagedown"],
  select: [() => update({ tool: "select" }), "v"],
  draw: [() => update({ tool: "draw" }), "d"],
  delete: [actions.deleteSelected, "delete", "backspace"],
  undo: [() => actions.stepBy(-1), "ctrl+z"],
  redo: [() => actions.stepBy(1), "ctrl+y", "ctrl+shift+z"],
  help: [() => byId("keys").showModal(), "?"],
  check: [actions.check, "c"],
  uncheck: [actions.uncheck],
  skip: [actions.skip],
  close: [() => update({ window: null })],
  reset: [() => actions.saveThreshold(null)],
  random: [actions.nextRandom, "r"],
  instructive: [actions.nextInstructive, "n"],
  here: [actions.windowInView, "w"],
  adapt: [() => actions.job("adapt")],
  recount: [() => actions.job("recount")],
  stop: [() => actions.job("stop")],
  export: [actions.exportChecked],
  message: [() => update({ message: "" })],
};
const keys = new Map([
  ["escape", actions.letGo],
  ["f", actions.fitImage],
  ["h", () => update({ areBoxesHidden: true })],
]);

for (const [id, [run, ...names]] of Object.entries(COMMANDS)) {
  byId(id).addEventListener("click", () => run());
  for (const name of names) keys.set(name, run);
}

// Before Leaflet, which keeps Escape to itself.
addEventListener(
  "keydown",
  (event) => {
    const held = event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "";
    const run = keys.get(held + event.key.toLowerCase());
    if (!run || event.altKey || !state.image || byId("keys").open) return;
    event.preventDefault();
    if (!event.repeat || held) run();
  },
  { capture: true },
);
addEventListener("keyup", ({ key }) => key.toLowerCase() === "h" && update({ areBoxesHidden: false }));
addEventListener("blur", () => update({ areBoxesHidden: false }));

byId("images").addEventListener("change", ({ target }) => actions.chooseImage(target.value));
byId("threshold").addEventListener("input", ({ target }) => actions.previewThreshold(+target.value));
byId("threshold").addEventListener("change", ({ target }) => actions.saveThreshold(+target.value));
map.getContainer().focus(); // where Leaflet hears arrows, + and −
