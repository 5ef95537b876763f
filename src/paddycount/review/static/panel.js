// The words and figures round the image.

import { centre, holds, same } from "./geometry.js";
import { state, subscribe } from "./state.js";

const set = (id, properties) => Object.assign(document.getElementById(id), properties);
const say = (id, textContent) => set(id, { textContent });
const number = (value) => value.toLocaleString("en");
const some = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share, signDisplay = "auto") =>
  share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1, signDisplay }).replace("-", "−");
const interval = ({ value, low, high }, sign) =>
  `${percent(value, sign)} (${percent(low, sign)} to ${percent(high, sign)})`;

function showImages() {
  const { run, counts } = state;
  const list = document.getElementById("images");
  list.length = run.images.length;
  run.images.forEach(({ key, name, checked }, index) => {
    const text = `${name} · ${number(counts[key])}${checked ? ` · ${checked} ✓` : ""}`;
    if (list[index].text !== text || list[index].value !== key) Object.assign(list[index], { text, value: key });
  });
  const sum = Object.values(counts).reduce((a, b) => a + b, 0);
  set("sum", { hidden: run.images.length < 2 });
  say("sum", `${number(sum)} in all ${number(run.images.length)} images, overlap included`);
}

function showToolbar() {
  const { run, image, boxes, tool, selected } = state;
  document.title = `${run.title} · review · paddycount`;
  say("title", run.title);
  set("images", { value: image?.key });
  set("previous", { disabled: image?.key === run.images[0].key });
  set("following", { disabled: image?.key === run.images.at(-1).key });
  for (const id of ["select", "draw"]) set(id, { ariaPressed: tool === id });
  set("delete", { disabled: !selected });
  set("undo", { disabled: !boxes?.corrections.step });
  set("redo", { disabled: boxes?.corrections.step === boxes?.corrections.last_step });
}

function showSaving() {
  const { status, unsaved, isOffline } = state;
  let text = status.is_published ? "All saved" : "Saved; updating the tables…";
  if (status.problem) text = `Saved, but the tables are behind: ${status.problem}`;
  if (unsaved) text = "Saving…";
  if (isOffline) text = "Not connected";
  set("saved", { textContent: text, title: text, className: isOffline || status.problem ? "fault" : "" });
}

function showThreshold() {
  const { run, boxes, threshold } = state;
  say("count", boxes ? number(boxes.count(threshold)) : "…");
  set("threshold", { min: Math.ceil(run.lowest_threshold * 100) / 100, value: threshold });
  say("threshold-value", threshold.toFixed(2));
  set("reset", { hidden: run.threshold === run.counted_threshold });
  say("reset", `back to ${run.counted_threshold.toFixed(2)}`);
}

function showWindow() {
  const { run, image, boxes, threshold, window } = state;
  if (set("window", { hidden: !window || !boxes }).hidden) return;
  const isChecked = boxes.isChecked(window);
  const isRandom = run.draws.some((place) => place.image === image.key && same(place.window, window));
  const count = boxes.touching(threshold, window).filter((box) => holds(window, centre(box))).length;
  const kind = isChecked ? "Checked" : isRandom ? "Random window" : "Window";
  say("window-title", `${kind}: ${some(count, "panicle")}.`);
  say("window-hint", isChecked ? `Press ${isRandom ? "R" : "N"} for the next.` : "Give each panicle one box, those on the edge too.");
  set("check", { hidden: isChecked });
  set("uncheck", { hidden: !isChecked });
  set("skip", { hidden: isChecked || !isRandom });
}

function trustText({ windows, windows_needed: needed, learnt_from: learnt, error, bias }) {
  if (error) {
    return `Counting error ${interval(error)}\nBias ${interval(bias, "exceptZero")}
      From ${some(windows, "random window")}, with 95% intervals. More windows narrow them.`;
  }
  const done = windows < needed ? `${windows} of the ${needed} needed` : "Too few with panicles";
  const spent = learnt ? ` This model learnt from ${learnt} others, which no longer count.` : "";
  return `Windows drawn at random show how far off the model is on this flight. ${done} are checked.${spent}`;
}

function jobText(job) {
  const { kind, status, share, message } = job;
  if (status === "failed") return message;
  if (status === "stopped") return "Stopped.";
  if (kind === "recount") {
    if (status === "running") return "Counting again…";
    return ["Counted with the new model. Your corrections are kept.", ...job.errors].join("\n");
  }
  if (status === "running") return share <= 0 ? "Getting ready…" : share < 1 ? "Training…" : "Comparing the models…";
  return `Counting error on ${some(job.held_out, "window")} that it did not train on:
    ${percent(job.error_before)} before, ${percent(job.error_after)} after.
    Missed and false boxes:
    ${percent(job.box_error_before)} before, ${percent(job.box_error_after)} after.
    ${job.is_better ? `The new model is better, and is kept as ${job.model}` : "The old model is no worse, and is kept. Check more windows, then try again."}`;
}

function showLearning() {
  const { checked, trust, adapting } = state.run;
  const { job } = state.status;
  const isRunning = job?.status === "running";
  say("trust", trustText(trust));
  let advice = `Adapting needs ${adapting.fewest}; aim for 20.`;
  if (!adapting.is_installed) advice = 'To adapt, first run: pip install ".[train]"';
  say("checked", `${some(checked, "window")} checked. ${advice}`);
  say("adapt", `Adapt the model (${adapting.minutes} min)`);
  set("adapt", { disabled: isRunning || checked < adapting.fewest || !adapting.is_installed });
  set("export", { disabled: !checked });
  if (set("job", { hidden: !job }).hidden) return;
  const text = jobText(job);
  const isNews = document.getElementById("job-text").textContent !== text;
  say("job-text", text);
  set("job-share", { hidden: !isRunning, value: job.share });
  set("stop", { hidden: !isRunning });
  set("recount", { hidden: !job.is_better });
  if (isNews) document.getElementById("job").scrollIntoView({ block: "nearest" });
}

subscribe((changes) => {
  set("message", { hidden: !state.message, textContent: state.message });
  if (!state.run) return;
  if (changes.counts) showImages();
  for (const show of [showToolbar, showSaving, showThreshold, showWindow, showLearning]) show();
});
