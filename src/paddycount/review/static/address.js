// The user's place, kept in the page's address so that a reload returns to it.

import { state, subscribe } from "./state.js";
import { map } from "./viewer.js";

const PAUSE_MS = 100; // browsers refuse a page that rewrites its address too often
let [pausing, isDue] = [null, false];

function numbers(text, count) {
  const values = text?.split(",").map(Number);
  return values?.length === count && values.every(Number.isFinite) ? values : null;
}

export function readAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  return { key: parts.get("image"), window: numbers(parts.get("window"), 4), at: numbers(parts.get("at"), 3) };
}

function writeAddress() {
  isDue = Boolean(pausing);
  if (pausing || !state.image) return;
  const { lng, lat } = map.getCenter();
  const at = [lng.toFixed(1), lat.toFixed(1), map.getZoom().toFixed(3)];
  history.replaceState(null, "", `#image=${state.image.key}&at=${at}${state.window ? `&window=${state.window}` : ""}`);
  pausing = setTimeout(() => {
    pausing = null;
    if (isDue) writeAddress();
  }, PAUSE_MS);
}

map.on("moveend", writeAddress);
subscribe((changes) => "window" in changes && writeAddress());
