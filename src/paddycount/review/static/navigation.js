// Going to an image, a window or a plot.

import { get, post } from "./api.js";
import { around, centre, contains, touches } from "./geometry.js";
import { state, update } from "./state.js";
import { enqueue, openImage, save } from "./sync.js";
import { fit, map, toBounds, view } from "./viewer.js";

const REST_MS = 350; // images that are passed more quickly than this are not loaded
const CONTEXT_SIDES = 6; // how much is shown round a box, in its own sides
const passedOver = []; // doubtful windows that this tab has been offered
let resting = null;

// A lone step opens at once. Of many in a row, only the first and the last do.
export function chooseImage(key) {
  const open = () => enqueue(() => state.wanted && openWanted());
  update({ wanted: key });
  if (!resting) open();
  clearTimeout(resting);
  resting = setTimeout(() => {
    resting = null;
    open();
  }, REST_MS);
}

function openWanted() {
  const key = state.wanted;
  update({ wanted: null });
  return (key !== state.image.key || state.fault) && openImage(key);
}

export function stepImage(steps) {
  const { run, wanted, image } = state;
  const next = run.images[run.images.findIndex(({ key }) => key === (wanted ?? image.key)) + steps];
  if (next) chooseImage(next.key);
}

async function goTo(key, bounds, window = null) {
  update({ wanted: null, window, selected: null, message: "" });
  if (key === state.image.key && !state.fault) fit(bounds);
  else await openImage(key, { window, bounds });
}

// Moves the view only if the change is out of it.
export async function reveal(key, bounds, window) {
  const isInView = key === state.image.key && contains(view(), bounds);
  if (window) return isInView ? update({ window }) : goTo(key, window, window);
  if (key !== state.image.key) {
    return goTo(key, around(centre(bounds), CONTEXT_SIDES * (bounds[2] - bounds[0])));
  }
  if (state.window && !touches(state.window, bounds)) update({ window: null });
  if (!isInView) map.panTo(toBounds(bounds).getCenter(), { animate: false });
}

const showWindow = (place, otherwise) =>
  place ? goTo(place.image, place.window, place.window) : update({ message: otherwise });

export const nextRandom = () =>
  save(async () => showWindow(await post("next/random"), "Every window has been drawn."));

export const nextInstructive = () =>
  enqueue(async () => {
    const place = await post("next/instructive", passedOver);
    if (place) passedOver.push([place.image, place.window]);
    else passedOver.length = 0;
    await showWindow(place, "No other unchecked window has a box in doubt.");
  });

export const windowInView = () =>
  enqueue(async () => showWindow(await post(`images/${state.image.key}/window`, { at: centre(view()) })));

export const showQuadrat = ({ image, bounds }) => enqueue(() => goTo(image, bounds));

export function showPlot(plot, flight) {
  update({ message: `Finding plot ${plot}…` });
  enqueue(async () => {
    const { image, bounds } = await get(`plots/place?${new URLSearchParams({ plot, flight })}`);
    await goTo(image, bounds);
  });
}

export const fitImage = () => fit([0, 0, state.image.width, state.image.height]);

export const retry = () =>
  enqueue(() => openImage(state.image.key, { window: state.window, bounds: state.window }));
