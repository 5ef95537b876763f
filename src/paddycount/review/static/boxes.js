// One image's boxes: the model's, with the user's marks laid over them.

import { area, around, same, touches } from "./geometry.js";

const ROW = 5; // four edges and a score
const EVERYWHERE = [-Infinity, -Infinity, Infinity, Infinity];

export class ImageBoxes {
  constructor(rows, corrections) {
    this.rows = rows;
    this.corrections = corrections;
    this.marksText = JSON.stringify([corrections.marks, corrections.overruled]);
    this.own = corrections.marks.filter(({ kind }) => kind !== "checked");
    this.checked = corrections.marks.filter(({ kind }) => kind === "checked").map(({ box }) => box);
    this.isOverruled = new Uint8Array(rows.length / ROW);
    for (const index of corrections.overruled) this.isOverruled[index] = 1;
  }

  // Calls visit(kind, left, top, right, bottom) on each box that counts and touches the bounds.
  each(threshold, bounds, visit) {
    const { rows, isOverruled } = this;
    const [left, top, right, bottom] = bounds;
    const least = Math.fround(threshold);
    for (let index = 0, i = 0; i < rows.length; index++, i += ROW) {
      if (rows[i + 4] < least || isOverruled[index]) continue;
      if (rows[i + 2] > left && rows[i + 3] > top && rows[i] < right && rows[i + 1] < bottom) {
        visit("model", rows[i], rows[i + 1], rows[i + 2], rows[i + 3]);
      }
    }
    for (const { kind, box } of this.own) if (touches(box, bounds)) visit(kind, ...box);
  }

  count(threshold, bounds = EVERYWHERE) {
    let count = 0;
    this.each(threshold, bounds, () => count++);
    return count;
  }

  touching(threshold, bounds) {
    const boxes = [];
    this.each(threshold, bounds, (_, ...box) => boxes.push(box));
    return boxes;
  }

  // The smallest, so that a box inside another can be reached.
  at(threshold, point) {
    return this.touching(threshold, around(point, 0)).sort((a, b) => area(a) - area(b))[0] ?? null;
  }

  has(threshold, box) {
    return this.touching(threshold, box).some((other) => same(other, box));
  }

  hasMarksOf(other) {
    return this.marksText === other.marksText;
  }

  isChecked(window) {
    return this.checked.some((other) => same(other, window));
  }

  // The median side of some of the boxes, or undefined if there are none.
  usualSide() {
    const sample = this.own.map(({ box }) => box);
    const stride = ROW * Math.ceil(this.rows.length / ROW / 200);
    for (let i = 0; i < this.rows.length; i += stride) sample.push(this.rows.subarray(i, i + 4));
    return sample.map((box) => Math.sqrt(area(box))).sort((a, b) => a - b)[sample.length >> 1];
  }
}
