// The figures of the plots nearest the middle of the view, and the plot of the selected box.

import { centre } from "./geometry.js";
import { NO_PLOT, OTHER_IMAGE } from "./plots.js";
import { state, subscribe } from "./state.js";
import { map, view } from "./viewer.js";
import { byId, make, number, say, set, some } from "./words.js";

const MOST_LISTED = 3;
const SHOWN_FROM = ["run", "boxes", "plots", "threshold", "selected"];
const WHY_NONE = {
  [NO_PLOT]: "This box counts for no plot: its middle is in none.",
  [OTHER_IMAGE]: "This box counts for no plot: that spot is counted from another image.",
};

function row({ id, area_m2: area, status }, count) {
  const figures = count === null ? [] : [some(count, "panicle")];
  if (count !== null && area) figures.push(`${number(count / area)} per m²`);
  if (status !== "ok") figures.push(status);
  const item = make("li");
  item.append(make("b", { textContent: id }), ` ${figures.join(" · ")}`);
  return item;
}

function hint(inView) {
  const { plots, selected, fault } = state;
  if (!plots) return fault ? "" : "Placing the plots…";
  const index = selected && plots.areCounted ? plots.of(...selected) : null;
  if (index !== null) return WHY_NONE[index] ?? `This box counts for plot ${plots.all[index].id}.`;
  if (!plots.all.length) return "No plot lies in this image.";
  if (inView > MOST_LISTED) return `These are the nearest of ${some(inView, "plot")} in view.`;
  return inView ? "" : "No plot is in view.";
}

function show() {
  const { run, plots, boxes, threshold } = state;
  set("legend-plots", { hidden: !plots?.areCounted });
  if (set("plot-section", { hidden: !run?.has_plots }).hidden) return;
  const [x, y] = centre(view());
  const away = ({ bounds }) => Math.hypot(centre(bounds)[0] - x, centre(bounds)[1] - y);
  const inView = plots && boxes ? plots.touching(view()) : [];
  const listed = inView.toSorted((a, b) => away(a) - away(b)).slice(0, MOST_LISTED);
  const counts = listed.length ? plots.counts(listed, boxes, threshold) : [];
  // A reason that they share is given once.
  const isRepeat = (index) => index > 0 && counts[index] === null && listed[index].status === listed[0].status;
  byId("plots").replaceChildren(
    ...listed.map((plot, i) => row(isRepeat(i) ? { ...plot, status: "the same" } : plot, counts[i])),
  );
  say("plot-hint", hint(inView.length));
}

map.on("moveend", show);
subscribe((changes) => SHOWN_FROM.some((name) => name in changes) && show());
