// The plots in the open image. The server counts them, and until it has answered the page adds
// the user's latest changes itself.

import { get } from "./api.js";
import { ImageBoxes } from "./boxes.js";
import { boundsOf, encloses, holds, touches } from "./geometry.js";
import { state, subscribe, update } from "./state.js";

export const [NO_PLOT, OTHER_IMAGE] = [-1, -2]; // why a box counts for no plot
const CELLS = 128; // along each side of the image, to find the plots near a point
const REST_MS = 500; // a large flight takes a while to count, and edits come first

class ImagePlots {
  constructor({ plots, strays, are_counted: areCounted, threshold, corrections }, image, rows) {
    this.all = plots.map((plot, index) => ({ ...plot, index, bounds: boundsOf(plot.rings.flat()) }));
    this.areCounted = areCounted;
    this.strays = new Map(strays.map((row) => [String(row.slice(0, 4)), row[4]]));
    this.counted = { boxes: new ImageBoxes(rows, corrections), threshold };
    this.size = [image.width, image.height];
    this.cells = Array.from({ length: CELLS * CELLS }, () => []);
    for (const plot of this.all.filter(({ count }) => count !== null)) {
      const [left, top, right, bottom] = plot.bounds.map((edge, i) => this.cell(edge, i % 2));
      for (let row = top; row <= bottom; row++) {
        for (let column = left; column <= right; column++) this.cells[row * CELLS + column].push(plot);
      }
    }
  }

  cell(position, axis) {
    return Math.max(0, Math.min(CELLS - 1, Math.floor((position * CELLS) / this.size[axis])));
  }

  // The index of the plot that a box counts for, or why there is none.
  of(left, top, right, bottom) {
    const stray = this.strays.size ? this.strays.get(`${left},${top},${right},${bottom}`) : undefined;
    if (stray !== undefined) return stray;
    const point = [(left + right) / 2, (top + bottom) / 2];
    for (const plot of this.cells[this.cell(point[1], 1) * CELLS + this.cell(point[0], 0)]) {
      if (holds(plot.bounds, point) && encloses(plot.rings, point)) return plot.index;
    }
    return NO_PLOT;
  }

  touching(bounds) {
    return this.all.filter((plot) => touches(plot.bounds, bounds));
  }

  // Each one's count with the boxes as they are now, or null if it has none.
  counts(plots, boxes, threshold) {
    const { counted } = this;
    const changes = new Int32Array(this.all.length);
    if (plots.length && (threshold !== counted.threshold || !boxes.hasMarksOf(counted.boxes))) {
      const bounds = boundsOf(plots.flatMap(({ bounds }) => [bounds.slice(0, 2), bounds.slice(2)]));
      const tally = (sign) => (_, left, top, right, bottom) => {
        const index = this.of(left, top, right, bottom);
        if (index >= 0) changes[index] += sign;
      };
      boxes.each(threshold, bounds, tally(1));
      counted.boxes.each(counted.threshold, bounds, tally(-1));
    }
    return plots.map(({ count, index }) => (count === null ? null : count + changes[index]));
  }
}

const wantedNow = ({ run, image, boxes, status }) =>
  run.has_plots && boxes ? `${image.key} ${status.version} ${status.revision}` : null;
let [fetched, isFetching] = [null, false];

// Apart from the queue of edits, so that none waits for it.
async function follow() {
  isFetching = true;
  while (wantedNow(state) && wantedNow(state) !== fetched) {
    if (state.plots) await new Promise((resolve) => setTimeout(resolve, REST_MS));
    if (!(fetched = wantedNow(state))) break;
    const { image, boxes: { rows } } = state;
    try {
      const answer = await get(`images/${image.key}/plots`);
      if (rows === state.boxes?.rows) update({ plots: new ImagePlots(answer, image, rows) });
    } catch (error) {
      update({ message: error.message });
    }
  }
  isFetching = false;
}

subscribe((changes) => {
  if (changes.plots === null) fetched = null;
  if (state.run && !isFetching) follow();
});
