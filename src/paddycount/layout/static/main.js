import "./drawing.js";
import "./controls.js";
import { byId } from "./panel.js";
import { get } from "./review/api.js";
import { showImage } from "./review/viewer.js";
import { state, update } from "./state.js";

const complain = (error) => update({ message: error.message, isDone: false });

function open(key) {
  const { maps, photos, tile_px } = state.imagery;
  const every = [...maps, ...photos];
  const backdrop = every.find((one) => one.key === key) ?? every.find((one) => one.key === state.layout.home) ?? every[0];
  history.replaceState(null, "", `#${backdrop.key}`);
  showImage(backdrop, tile_px);
  update({ backdrop, pointed: [], cursor: null, message: "" });
  get(`images/${backdrop.key}`).catch(complain);
}

async function start() {
  const [imagery, draft] = await Promise.all([get("imagery"), get("draft")]);
  const groups = { "Plots on a flight": imagery.maps, "Quadrats on a photo": imagery.photos };
  for (const [label, members] of Object.entries(groups).filter(([, members]) => members.length)) {
    const group = Object.assign(document.createElement("optgroup"), { label });
    for (const { key, title } of members) group.append(new Option(title, key));
    byId("images").append(group);
  }
  byId("images").hidden = byId("images").length < 2;
  byId("images").addEventListener("change", ({ target }) => open(target.value));
  byId("title").textContent = imagery.title;
  update({ imagery, draft, layout: draft.layout });
  open(location.hash.slice(1) || imagery.opens_on);
}

start().catch(complain);
