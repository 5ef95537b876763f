// The words and figures round the image.

import { centre, holds, same } from "./geometry.js";
import { state, subscribe } from "./state.js";
import { canStep } from "./undo.js";
import { byId, make, number, say, set, some } from "./words.js";

function listImages() {
  const { images, flights } = state.run;
  const groups = flights.map((label) => make("optgroup", { label }));
  for (const { key, flight } of images) groups[flight].append(make("option", { value: key }));
  const used = groups.filter((group) => group.children.length);
  byId("images").replaceChildren(...(used.length > 1 ? used : used[0].children));
}

function showImages() {
  const { run, counts } = state;
  const { options } = byId("images");
  run.images.forEach(({ key, name, checked, is_corrected: isCorrected }, index) => {
    const marks = [isCorrected && "✎ corrected", checked && `✓ ${checked}`].filter(Boolean);
    const text = [name, number(counts[key]), ...marks].join(" · ");
    if (options[index].text !== text) options[index].text = text;
  });
}

// Flights are never added up.
function showSum() {
  const { run, counts, image } = state;
  const own = run.images.filter(({ flight }) => flight === image?.flight);
  const isOneFlight = own.length === run.images.length;
  const sum = number(own.reduce((total, { key }) => total + counts[key], 0));
  const lines = isOneFlight || !image ? [] : [`Flight ${run.flights[image.flight]}`];
  if (own.length > 1) lines.push(`${sum} in ${isOneFlight ? "all" : "its"} ${some(own.length, "image")}, overlap included`);
  say("sum", [...lines, `Counted by the model ${run.model}`].join("\n"));
}

function showToolbar() {
  const { run, image, wanted, tool, selected, areBoxesHidden } = state;
  const key = wanted ?? image?.key;
  document.title = `${run.title} · review · paddycount`;
  say("title", run.title);
  if (byId("images").value !== key) set("images", { value: key });
  set("search", { placeholder: run.has_plots ? "Find plot, image" : "Find an image" });
  set("previous", { disabled: key === run.images[0].key });
  set("following", { disabled: key === run.images.at(-1).key });
  for (const id of ["select", "draw"]) set(id, { ariaPressed: tool === id });
  set("hide", { ariaPressed: areBoxesHidden });
  set("delete", { disabled: !selected });
  set("undo", { disabled: !canStep(-1) });
  set("redo", { disabled: !canStep(1) });
}

function showSaving() {
  const { status, unsaved, isOffline, readNotes } = state;
  let text = status.is_published ? "All saved" : "Saved; updating…";
  if (status.problem) text = `Saved, but the tables are behind: ${status.problem}`;
  if (unsaved) text = "Saving…";
  if (isOffline) text = "Not connected";
  set("saved", { textContent: text, title: text, className: isOffline || status.problem ? "fault" : "" });
  const notes = status.notes.filter((note) => !readNotes.includes(note));
  set("notes", { hidden: !notes.length });
  say("notes-text", notes.join("\n"));
}

function showCount() {
  const { boxes, threshold, fault } = state;
  const count = boxes?.count(threshold);
  say("count", boxes ? number(count) : fault ? "–" : "…");
  say("count-noun", count === 1 ? "panicle" : "panicles");
}

function showThreshold() {
  const { run, threshold } = state;
  set("threshold", { min: Math.ceil(run.lowest_threshold * 100 - 1e-6) / 100, value: threshold });
  say("threshold-value", threshold.toFixed(2));
  set("reset", { hidden: run.threshold === run.counted_threshold });
  say("reset", `back to ${run.counted_threshold.toFixed(2)}`);
}

function showWindow() {
  const { run, image, boxes, threshold, window, fault } = state;
  set("fault", { hidden: !fault });
  say("fault-text", fault ?? "");
  if (set("window", { hidden: !window || !(boxes || fault) }).hidden) return;
  const isChecked = Boolean(boxes?.isChecked(window));
  const isRandom = run.draws.some((place) => place.image === image.key && same(place.window, window));
  const count = boxes?.touching(threshold, window).filter((box) => holds(window, centre(box))).length;
  const kind = isChecked ? "Checked" : isRandom ? "Random window" : "Window";
  say("window-title", `${kind}: ${boxes ? some(count, "panicle") : "its image cannot be shown"}.`);
  say("window-hint", isChecked || fault ? "" : "Give each panicle one box, those on the edge too.");
  set("check", { hidden: isChecked || !boxes });
  set("uncheck", { hidden: !isChecked });
  set("next-random", { hidden: !isChecked || !isRandom });
  set("next-instructive", { hidden: !isChecked || isRandom });
  set("skip", { hidden: isChecked || !isRandom });
}

subscribe((changes) => {
  set("message", { hidden: !state.message });
  say("message", state.message);
  const has = (...names) => names.some((name) => name in changes);
  if (!state.run || (has("draft") && !has("selected"))) return; // a drag changes no word
  if (changes.isNewCount) listImages();
  if (has("counts")) showImages();
  if (has("counts", "image")) showSum();
  if (has("boxes", "threshold", "fault")) showCount();
  for (const show of [showToolbar, showSaving, showThreshold, showWindow]) show();
});
