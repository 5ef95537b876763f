// The grid and the quadrats in the backdrop's pixels. Plots come in shares of the trial's sides.

import { isOnMap, state } from "./state.js";

export const shown = () => state.held ?? state.layout;

// Those that were clicked here, or else those of the first flight, by their coordinates.
export function gridCorners(layout = shown()) {
  const own = layout.corners[state.backdrop.key];
  if (own?.length || !layout.home || layout.home === state.backdrop.key) return own ?? [];
  return state.draft.carried[state.backdrop.key] ?? [];
}

export const quadratsHere = (layout = shown()) =>
  layout.quadrats.filter(({ photo }) => photo === state.backdrop.key);

// The corners that the next click adds to, or null if it adds none.
export function unfinished() {
  if (isOnMap()) return gridCorners().length < 4 ? gridCorners() : null;
  return quadratsHere().find(({ corners }) => corners.length < 4)?.corners ?? [];
}

export function between([a, b, c, d], u, v) {
  const along = (n) => (1 - v) * (a[n] + u * (b[n] - a[n])) + v * (d[n] + u * (c[n] - d[n]));
  return [along(0), along(1)];
}

// A step in pixels as shares of the sides, near the point (u, v).
export function inShares(corners, [u, v], [x, y]) {
  const here = between(corners, u, v);
  const [[a, c], [b, d]] = [between(corners, u + 1, v), between(corners, u, v + 1)].map((there) => [
    there[0] - here[0],
    there[1] - here[1],
  ]);
  return [(d * x - b * y) / (a * d - b * c), (a * y - c * x) / (a * d - b * c)];
}

export const middle = (ring) => [0, 1].map((n) => ring.reduce((sum, point) => sum + point[n], 0) / ring.length);

let last = {};

// Each of the draft's plots with `outlines` in pixels.
export function placedPlots() {
  const [corners, { moves }, { plots }] = [gridCorners(), shown(), state.draft];
  if (!isOnMap() || corners.length < 4) return [];
  if (last.corners !== corners || last.moves !== moves || last.plots !== plots) {
    const placed = plots.map((plot) => {
      const [du, dv] = moves[plot.place] ?? [0, 0];
      const outlines = plot.rings.map((ring) => ring.map(([u, v]) => between(corners, u + du, v + dv)));
      return { ...plot, outlines };
    });
    last = { corners, moves, plots, placed };
  }
  return last.placed;
}

export function holds(ring, [x, y]) {
  let isInside = false;
  ring.forEach(([x0, y0], n) => {
    const [x1, y1] = ring.at(n - 1);
    if (y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0)) isInside = !isInside;
  });
  return isInside;
}

export const plotAt = (point) => placedPlots().findLast(({ outlines }) => outlines.some((ring) => holds(ring, point)));

// By where the plots were before any was moved.
export function rangeOf(plot) {
  const depths = plot.rings[0].map(([, v]) => v);
  const [near, far] = [Math.min(...depths), Math.max(...depths)];
  return placedPlots().filter(({ rings }) => near < middle(rings[0])[1] && middle(rings[0])[1] < far);
}

// Four corners that were clicked in a Z, as one reads, are put in order around.
export function inOrder(corners) {
  const isConvex = (ring) => {
    const turns = ring.map((c, n) => {
      const [a, b] = [ring.at(n - 2), ring.at(n - 1)];
      return Math.sign((b[0] - a[0]) * (c[1] - b[1]) - (b[1] - a[1]) * (c[0] - b[0]));
    });
    return turns.every((turn) => turn === turns[0]);
  };
  const orders = ["0123", "0132", "0213"].map((order) => [...order].map((n) => corners[n]));
  return (corners.length === 4 && orders.find(isConvex)) || corners;
}
