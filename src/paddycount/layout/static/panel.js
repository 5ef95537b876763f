// The header, the guide and the forms, as the state has them.

import { map } from "./review/viewer.js";
import { gridCorners, quadratsHere, unfinished } from "./shapes.js";
import { isOnMap, state, subscribe } from "./state.js";

export const byId = (id) => document.getElementById(id);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const sentence = (text) => (text ? text[0].toUpperCase() + text.slice(1).replace(/[^.]$/, "$&.") : "");

const CORNER_GUIDES = [
  "Click the trial's outer corner at its first plot. Scroll to zoom, drag to pan.",
  "Click the outer corner at the other end of the first range.",
  "Click the next corner, going round the trial.",
  "Click the last corner, or press Enter to complete the shape.",
];
const TOOL_GUIDES = {
  grid: "Drag anywhere in the grid to move all of it.",
  range: "Drag a plot to move its whole range.",
  plot: "Drag a plot to move it alone.",
};

subscribe((changes) => {
  if (!state.backdrop) return showMessage();
  const isOnly = (...names) => Object.keys(changes).every((name) => names.includes(name));
  if (isOnly("held", "cursor")) return;
  showPointed();
  if (isOnly("pointed")) return;
  showHeader();
  showMessage();
  byId("guide").textContent = guide();
  map.getContainer().classList.toggle("clicking", unfinished() !== null);
  [byId("grid-panel").hidden, byId("quadrat-panel").hidden] = [!isOnMap(), isOnMap()];
  if (isOnMap()) showGridForm();
  else showQuadrats();
});

function guide() {
  const { layout, backdrop, tool, draft } = state;
  if (!isOnMap()) {
    const left = 4 - unfinished().length;
    if (left < 4) return `Click ${left === 1 ? "its last corner" : `${left} more of its corners`}.`;
    if (quadratsHere().some(({ area_m2 }) => !area_m2)) return "Give the quadrat's area, on the right.";
    return quadratsHere().length ? "Save, or click the corners of another quadrat." : "Click the four corners of a quadrat.";
  }
  if (unfinished()) return CORNER_GUIDES[unfinished().length];
  if (tool !== "pan") return TOOL_GUIDES[tool];
  if (draft.is_saved && layout.home === backdrop.key && !layout.given) return "";
  if (layout.home !== backdrop.key || layout.given) return "If the grid misses the crop, move it or drag its corners. Then save.";
  return "Give the ranges, columns and alleys. Drag a corner to adjust, then save.";
}

function showHeader() {
  const { draft, pending, isSaving, tool, layout } = state;
  const isEmpty = !draft.plots.length && !layout.quadrats.length && !draft.has_saved_quadrats;
  byId("images").value = state.backdrop.key;
  byId("undo").disabled = !draft.can_undo && !pending;
  byId("redo").disabled = !draft.can_redo;
  byId("save").disabled = isSaving || isEmpty || Boolean(draft.problem || draft.sheet.problem);
  const kept = draft.is_saved ? "Saved" : isEmpty && !draft.problem ? "" : "Not saved yet";
  byId("saved").textContent = isSaving ? "Saving…" : pending ? "…" : kept;
  byId("tools").hidden = !isOnMap();
  for (const button of all("[data-tool]")) {
    button.setAttribute("aria-pressed", button.dataset.tool === tool);
    button.disabled = unfinished() !== null;
  }
}

function showMessage() {
  Object.assign(byId("message"), { textContent: state.message, hidden: !state.message });
  byId("message").classList.toggle("done", state.isDone);
}

function showPointed() {
  const plot = state.pointed.length === 1 && state.draft.plots.find(({ place }) => place === state.pointed[0]);
  const cells = plot ? [["Plot", plot.id], ...plot.columns.filter(([, cell]) => cell)] : [];
  byId("legend").textContent = cells.map((pair) => pair.join(" ")).join(" · ");
}

// A field that is being typed in keeps what it holds.
function fill(field, value) {
  if (field === document.activeElement && field.dataset.isTyped) return;
  if (field.value !== String(value ?? "")) field.value = value ?? "";
  field.setCustomValidity("");
}

function showGridForm() {
  const { layout, draft, backdrop } = state;
  const isHome = (layout.home ?? backdrop.key) === backdrop.key;
  Object.assign(byId("advice"), { textContent: backdrop.advice, hidden: !backdrop.advice });
  byId("corners").textContent = aboutCorners(isHome);
  byId("again").hidden = !layout.corners[backdrop.key]?.length;
  byId("again").textContent = isHome ? (layout.given ? "Lay out anew" : "Click them again") : "Put back";

  const options = ["", ...draft.sheet.columns];
  const chooser = document.querySelector("[name=sheet_id]");
  if (String(all("option", chooser).map(({ value }) => value)) !== String(options)) {
    chooser.replaceChildren(...options.map((name) => new Option(name || "by its name", name)));
  }
  const mapped = layout.field_map && draft.shape ? { ranges: draft.shape[0], columns: draft.shape[1] } : {};
  for (const field of all("#grid-panel [name]")) {
    fill(field, mapped[field.name] ?? layout[field.name]);
    field.disabled = field.name in mapped;
  }
  for (const box of all("[data-file]")) {
    const file = layout[box.dataset.file];
    box.querySelector("b").textContent = file?.name;
    [box.querySelector(".choose").hidden, box.querySelector("p").hidden] = [Boolean(file), !file];
  }
  byId("sizes").hidden = byId("ids").hidden = Boolean(layout.given);
  byId("sheet-step").textContent = layout.given ? 3 : 4;
  byId("numbering").hidden = Boolean(layout.field_map);
  byId("sheet-id").hidden = !draft.sheet.columns.length;

  const count = `${draft.plots.length.toLocaleString("en")} plot${draft.plots.length === 1 ? "" : "s"}`;
  const source = layout.given ? ` from ${layout.given.name}.` : ".";
  byId("size").textContent = draft.plots.length ? [count + source, ...draft.notes.map(sentence)].join(" ") : "";
  byId("problem").textContent = draft.problem?.includes(layout.field_map?.name) ? draft.problem : sentence(draft.problem);
  byId("sheet-problem").textContent = draft.sheet.problem;
  byId("sheet-notes").textContent = draft.sheet.notes.map((note) => sentence(note.replace(/^.*?: /, ""))).join("\n");
}

function aboutCorners(isHome) {
  const { layout, backdrop } = state;
  if (gridCorners().length < 4) return `${gridCorners().length} of 4 clicked on the picture.`;
  if (isHome && layout.given) return "Drag them to turn or stretch the plots.";
  if (isHome) return "Range 1 runs from corner 1 to corner 2.";
  if (layout.corners[backdrop.key]?.length) return "Placed for this flight alone.";
  const needs = backdrop.is_of_photos ? " Without RTK, it has plots only once you do." : "";
  return `Moving the grid or its corners here changes this flight alone.${needs}`;
}

function showQuadrats() {
  const [list, quadrats] = [byId("quadrats"), quadratsHere().filter(({ corners }) => corners.length === 4)];
  while (list.children.length > quadrats.length) list.lastElementChild.remove();
  const isNew = list.children.length < quadrats.length;
  while (list.children.length < quadrats.length) list.append(byId("quadrat").content.cloneNode(true));
  quadrats.forEach((quadrat, n) => {
    const [row, index] = [list.children[n], state.layout.quadrats.indexOf(quadrat)];
    row.dataset.index = index;
    for (const field of all("input", row)) fill(field, quadrat[field.name]);
    const count = state.draft.panicles[index]?.length;
    const density = quadrat.area_m2 ? `, ${(count / quadrat.area_m2).toFixed(1)} per m²` : "";
    const waiting = state.pending ? "" : "Its corners must go in order around it.";
    row.querySelector("output").textContent = count === undefined ? waiting : `${count} panicles${density}`;
    if (isNew && !quadrat.area_m2) row.querySelector("[name=area_m2]").focus();
  });
}
