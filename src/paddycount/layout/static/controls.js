// The buttons, the fields and the keys.

import { all, byId } from "./panel.js";
import { addCorner } from "./pointer.js";
import { OFFLINE } from "./review/api.js";
import { unfinished } from "./shapes.js";
import { change, endTyping, isOnMap, save, state, step, update } from "./state.js";

const MOST_BYTES = 1_000_000; // of a request

// Undefined while the field holds nothing of use. A decimal comma is a point.
function valueOf(field) {
  field.setCustomValidity("");
  if (field.inputMode === "decimal") {
    const number = Number(field.value.normalize("NFKC").replace(",", "."));
    const isFit = field.value.trim() && number < 1e4 && (field.name === "area_m2" ? number > 0 : number >= 0);
    if (!isFit) field.setCustomValidity("Give a number, such as 0.5");
    return isFit ? number : undefined;
  }
  if (!field.validity.valid) return undefined;
  return field.type === "number" || field.name === "start_corner" ? Number(field.value) : field.value || null;
}

function take({ target: field }) {
  if (!field.name) return;
  if (field.tagName === "INPUT") field.dataset.isTyped = "yes";
  const [value, row] = [valueOf(field), field.closest("[data-index]")];
  if (value === undefined) return;
  const { quadrats } = state.layout;
  const moves = ["ranges", "columns"].includes(field.name) && value !== state.layout[field.name] ? { moves: {} } : {};
  const changes = row
    ? { quadrats: quadrats.with(row.dataset.index, { ...quadrats[row.dataset.index], [field.name]: value }) }
    : { [field.name]: value, ...moves };
  change(changes, field.dataset.isTyped ? field : null);
}

const aside = document.querySelector("aside");
aside.addEventListener("input", take);
aside.addEventListener("focusin", ({ target }) => target.select?.());
aside.addEventListener("focusout", ({ target }) => {
  if (!target.dataset.isTyped) return;
  delete target.dataset.isTyped;
  endTyping();
  update({ layout: state.layout }); // a field that was left unfit shows its value again
});

byId("quadrats").addEventListener("click", ({ target }) => {
  const index = target.tagName === "BUTTON" && target.closest("[data-index]").dataset.index;
  if (index) change({ quadrats: state.layout.quadrats.toSpliced(index, 1) });
});

byId("again").addEventListener("click", () => {
  const { layout, backdrop } = state;
  const { [backdrop.key]: _, ...others } = layout.corners;
  change(layout.home === backdrop.key ? { home: null, corners: {}, moves: {}, given: null } : { corners: others });
  update({ tool: "pan" });
});

for (const box of all("[data-file]")) {
  const [name, input] = [box.dataset.file, box.querySelector("input")];
  const others = name === "sheet" ? { sheet_id: null } : { moves: {} };
  box.querySelector(".choose").addEventListener("click", () => input.click());
  box.querySelector(".remove").addEventListener("click", () => change({ [name]: null, ...others }));
  input.addEventListener("change", async () => {
    const [file] = input.files;
    try {
      const option = `--${name.replace("_", "-")}`;
      if (file.size > MOST_BYTES) throw new Error(`${file.name} is over 1 MB: give it to the command with ${option}.`);
      const sent = fetch(`api/attach?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
      const response = await sent.catch(() => null);
      if (!response?.ok) throw new Error(OFFLINE);
      change({ [name]: await response.json(), ...others });
    } catch (error) {
      update({ message: error.message, isDone: false });
    }
    input.value = "";
  });
}

for (const button of all("[data-tool]")) button.addEventListener("click", () => update({ tool: button.dataset.tool }));
byId("undo").addEventListener("click", () => step(-1));
byId("redo").addEventListener("click", () => step(1));
byId("save").addEventListener("click", save);
byId("message").addEventListener("click", () => getSelection().isCollapsed && update({ message: "" }));

addEventListener("keydown", (event) => {
  if (!state.backdrop) return;
  const key = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && ["z", "y", "s"].includes(key)) {
    event.preventDefault();
    document.activeElement.blur();
    if (key === "s") byId("save").click();
    else step(key === "z" && !event.shiftKey ? -1 : 1);
  } else if (key === "enter" && isOnMap() && unfinished()?.length === 3 && event.target.tagName !== "BUTTON") {
    const [a, b, c] = unfinished();
    addCorner([a[0] + c[0] - b[0], a[1] + c[1] - b[1]]);
  }
});
