// A box or a window is [left, top, right, bottom], in pixels of the full-size image.

export const same = (a, b) => Boolean(a && b) && a.every((edge, i) => edge === b[i]);
export const centre = (box) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
export const area = (box) => (box[2] - box[0]) * (box[3] - box[1]);
export const holds = (box, [x, y]) => x >= box[0] && x < box[2] && y >= box[1] && y < box[3];
export const around = ([x, y], reach) => [x - reach, y - reach, x + reach, y + reach];
export const touches = (a, b) => a[2] > b[0] && a[3] > b[1] && a[0] < b[2] && a[1] < b[3];
export const contains = (a, b) => a[0] <= b[0] && a[1] <= b[1] && a[2] >= b[2] && a[3] >= b[3];
export const sides = (box) => [box[2] - box[0], box[3] - box[1]];

export const boundsOf = (points) =>
  points.reduce(
    (box, [x, y]) => [Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), Math.max(box[3], y)],
    [Infinity, Infinity, -Infinity, -Infinity],
  );

// By the even-odd rule, so that a ring inside another is a hole.
export function encloses(rings, [x, y]) {
  let isInside = false;
  for (const ring of rings) {
    for (let i = 0, j = ring.length - 1; i < ring.length; j = i++) {
      const [a, b] = [ring[i], ring[j]];
      const crosses = a[1] > y !== b[1] > y && x < a[0] + ((y - a[1]) * (b[0] - a[0])) / (b[1] - a[1]);
      if (crosses) isInside = !isInside;
    }
  }
  return isInside;
}

// Ordered, inside the image, and in the server's 32-bit floats, so that both know it as one box.
export function tidy([x0, y0, x1, y1], { width, height }) {
  const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  return box.map((edge, i) => Math.fround(Math.min(Math.max(edge, 0), i % 2 ? height : width)));
}

// Where each of the eight handles is, and which edges it moves.
export function handles(box) {
  const [x, y] = centre(box);
  const columns = [[box[0], [0]], [x, []], [box[2], [2]]];
  const rows = [[box[1], [1]], [y, []], [box[3], [3]]];
  return columns
    .flatMap(([x, across]) => rows.map(([y, down]) => ({ at: [x, y], edges: [...across, ...down] })))
    .filter(({ edges }) => edges.length);
}
