// The panel's words on the measured error, the quick fit and adapting.

import { state, subscribe } from "./state.js";
import { byId, number, percent, say, set, some } from "./words.js";

const interval = ({ value, low, high }, sign) =>
  `${percent(value, sign)} (${percent(low, sign)} to ${percent(high, sign)})`;
const more = (count, noun) => some(count, `more ${noun}`);

function trustText({ windows, windows_needed: needed, learnt_from: learnt, error, bias, is_cross_validated }) {
  if (error) {
    return `Counting error ${interval(error)}\nBias ${interval(bias, "exceptZero")}
      From ${some(windows, "random window")}${is_cross_validated ? ", cross-validated" : ""}, with 95% intervals. More windows narrow them.`;
  }
  const next =
    windows < needed
      ? `Check ${windows ? more(needed - windows, "window") : some(needed, "window")} to see it.`
      : "The windows so far are nearly all empty: check more, until two hold panicles.";
  const spent = learnt ? ` The ${some(learnt, "window")} that this model learnt from cannot test it.` : "";
  return `Windows drawn at random show how far off the count is. ${next}${spent}`;
}

function fitText({ fit, fitting: { windows, fewest }, threshold }) {
  if (fit) {
    return `Fitted to ${some(fit.windows, "window")}: threshold ${threshold.toFixed(2)}.
      Counting error ${percent(fit.before)} before, ${percent(fit.after)} after (cross-validated: each window is judged by a fit to the others).`;
  }
  if (windows >= fewest) return "Sets the threshold from your checked windows, and the zoom if that helps.";
  return `Check ${windows ? more(fewest - windows, "window") : some(fewest, "window")}, and this sets the threshold for you.`;
}

const comparison = (figures) => `On ${some(figures.held_out, "window")} that it did not train on, each model at its best threshold:
  Counting error: ${percent(figures.error_before)} before, ${percent(figures.error_after)} after.
  Missed and false boxes: ${percent(figures.box_error_before)} before, ${percent(figures.box_error_after)} after.`;

const STOPPED = {
  adapt: "Adapting was stopped before it finished. Press Adapt to take it up again.",
  fit: "Fitting was stopped before it finished.",
  recount: "Counting again was stopped before it finished.",
};

function jobText({ kind, status, share, message, notes = [], ...figures }) {
  if (status === "failed") return message;
  if (status === "stopped") return STOPPED[kind];
  if (status === "running") {
    if (kind === "recount") return "Counting again…";
    if (kind === "fit") return share > 0 ? "Another zoom does better. Counting again…" : "Fitting…";
    return share <= 0 ? "Getting ready…" : share < 1 ? "Training…" : "Comparing the models…";
  }
  if (kind === "fit") return notes.join("\n");
  if (kind === "recount") return [`Counted again with ${state.run.model}. Your corrections are kept.`, ...notes].join("\n");
  if (figures.is_better) return ""; // the offer says it
  return `${comparison(figures)}\nThe new model is no better, so the old one stays. Fit the threshold, or check more windows and try again.`;
}

function showJob(job) {
  const isRunning = job?.status === "running";
  const text = job ? jobText(job) : "";
  const isNews = byId("job-text").textContent !== text;
  say("job-text", text);
  set("job-share", { hidden: !isRunning, value: job?.share ?? 0 });
  set("stop", { hidden: !isRunning });
  set("job", { hidden: !text });
  if (!text || !isNews) return;
  byId(job.kind === "fit" ? "fit" : "adapt").after(byId("job"));
  byId("job").scrollIntoView({ block: "nearest" });
}

function showOffer(offer, isBusy) {
  const isNews = offer && byId("offer").hidden;
  set("offer", { hidden: !offer });
  set("recount", { disabled: isBusy });
  if (offer) say("offer-text", `The new model, ${offer.name}, is better.\n${comparison(offer)}`);
  if (isNews) byId("offer").scrollIntoView({ block: "nearest" });
}

function show() {
  const { run, status, isOffline } = state;
  const { checked, trust, fitting, adapting, zoom_factor: zoom } = run;
  // Work ends with the server.
  const job = isOffline && status.job?.status === "running" ? { ...status.job, status: "stopped" } : status.job;
  const isBusy = isOffline || job?.status === "running";
  say("trust", trustText(trust));
  say("fit-text", fitText(run));
  set("fit", { disabled: isBusy || fitting.windows < fitting.fewest });
  set("zoom", { hidden: zoom === 1 });
  say("zoom-text", `The model looks at the images ${zoom} times as large as it would by itself.`);
  set("unzoom", { disabled: isBusy });
  let advice = `Adapting needs ${number(adapting.fewest)}; aim for 20.`;
  if (!adapting.is_installed) advice = 'To adapt, first run: pip install ".[train]"';
  say("checked", `${some(checked, "window")} checked. ${advice}`);
  say("adapt", `Adapt the model (${adapting.minutes} min)`);
  set("adapt", { disabled: isBusy || checked < adapting.fewest || !adapting.is_installed });
  set("export", { disabled: !checked });
  showJob(job);
  showOffer(status.offer, isBusy);
}

subscribe((changes) => state.run && ("status" in changes || "isOffline" in changes) && show());
