// Finding an image by its name, or a plot by its ID.

import { get } from "./api.js";
import { focusImage } from "./controls.js";
import { chooseImage, showPlot, showQuadrat } from "./navigation.js";
import { state, subscribe, update } from "./state.js";
import { byId, make, number } from "./words.js";

const MOST_SHOWN = 12;
const NO_PLOTS = { plots: [], quadrats: [] };
const [input, list] = [byId("search"), byId("matches")];
const plain = (text) => text.normalize("NFKC").trim().toLowerCase();
let [plotIds, matches, active] = [null, [], 0];

// Whole matches come first, then those that start with the text, then the rest. A plot whose ID
// is typed in full is offered in every flight.
async function find(text) {
  const { run, image } = state;
  const { plots, quadrats } = await (plotIds ??= run.has_plots ? get("plots") : NO_PLOTS);
  const flights = [...new Set([image.flight, ...run.images.map(({ flight }) => flight)])];
  const on = (flight) => (flights.length > 1 ? ` · ${run.flights[flight]}` : "");
  const id = text.replace(/^(plot|quadrat)\s+/, "");
  const rank = (name, wanted) => (plain(name) === wanted ? -1 : Math.sign(plain(name).indexOf(wanted)));
  const flightsOf = (plot) => (plain(plot) === id ? flights : [image.flight]);
  const among = (items, wanted, name, entries) =>
    items
      .filter((item) => plain(name(item)).includes(wanted))
      .flatMap((item) => entries(item).map(([label, go]) => ({ label, go, rank: rank(name(item), wanted) })));
  return [
    ...among(plots, id, (plot) => plot, (plot) => flightsOf(plot).map((n) => [`Plot ${plot}${on(n)}`, () => showPlot(plot, n)])),
    ...among(quadrats, id, (one) => one.id, (one) => [[`Quadrat ${one.id}`, () => showQuadrat(one)]]),
    ...among(run.images, text, (one) => one.name, (one) => [[one.name, () => chooseImage(one.key)]]),
  ].sort((a, b) => a.rank - b.rank);
}

function show() {
  const rows = matches.slice(0, MOST_SHOWN).map((match, index) => {
    const row = make("li", { id: `match-${index}`, textContent: match.label, role: "option", ariaSelected: index === active });
    row.addEventListener("click", () => choose(match));
    return row;
  });
  const more = matches.length - rows.length;
  const rest = more ? `and ${number(more)} more` : "Nothing has that name.";
  list.replaceChildren(...rows, ...(more || !rows.length ? [make("li", { textContent: rest, className: "quiet" })] : []));
  list.hidden = !plain(input.value) || document.activeElement !== input;
  input.ariaExpanded = !list.hidden;
  input.setAttribute("aria-activedescendant", `match-${active}`);
}

async function search() {
  const text = plain(input.value);
  try {
    const found = text && state.image ? await find(text) : [];
    if (text === plain(input.value)) [matches, active] = [found, 0];
  } catch (error) {
    plotIds = null;
    update({ message: error.message });
  }
  show();
}

function choose(match) {
  input.value = "";
  focusImage();
  match?.go();
}

let searching = Promise.resolve();
for (const name of ["input", "focus"]) input.addEventListener(name, () => (searching = search()));
input.addEventListener("blur", show);
input.addEventListener("keydown", async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (event.key === "Escape") choose(null);
  if (event.key === "Enter") await searching.then(() => matches.length && choose(matches[active]));
  if (!step) return;
  event.preventDefault();
  active = Math.max(0, Math.min(active + step, matches.length - 1, MOST_SHOWN - 1));
  show();
});
list.addEventListener("mousedown", (event) => event.preventDefault()); // or the list closes first
subscribe((changes) => changes.isNewCount && (plotIds = null));
