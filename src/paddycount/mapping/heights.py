"""How high each panicle stands, from the parallax of the detections alone.

Tie points lie on leaves and soil as much as on panicles, and at a range of 2 m a layer that is
2 cm off changes a count by 2%. So each detection's ray is swept through a span of heights, and the
height wins at which neighbouring photos have a detection too. Chance hits are common in a dense
crop; they are outvoted by the panicles around, which stand at much the same height.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from paddycount.mapping.pose import LEAST_MISFIT, Plane, Pose

Grid = NDArray[np.float32]

_BOX_ERROR_M = 0.01  # of a panicle's centre between two photos, beyond what tie points show
_FOUND_AGAIN = 0.6  # the chance that a neighbour which sees the place has the panicle too
_BELOW_M, _ABOVE_M = 0.6, 1.4  # the tie points may be on leaf tips, or on the soil
_PATCH_M = 0.2  # over which the crop's height changes little
_OVERALL_SHARE = 0.01  # the say of the whole photo in each patch
_SIGNIFICANT = 4  # standard deviations


def wander_m(pose: Pose) -> float:
    """The standard deviation of one panicle's place, as two photos see it."""
    return math.hypot(_BOX_ERROR_M, max(pose.misfit, LEAST_MISFIT) * pose.height_m)


class Evidence:
    """For each direction from one camera, how much denser than chance its detections lie."""

    def __init__(self, pose: Pose, seen: Plane) -> None:
        self.pose = pose
        self._cell = wander_m(pose) / pose.height_m / 1.5
        border = pose.border
        self._corner = complex(border.real.min(), border.imag.min()) - 2 * self._cell * (1 + 1j)
        outline = (border - self._corner) / self._cell
        inside = np.zeros((int(outline.imag.max()) + 3, int(outline.real.max()) + 3), np.float32)
        cv2.fillPoly(inside, [np.column_stack([outline.real, outline.imag]).astype(np.int32)], (1,))
        hits = np.zeros_like(inside)
        self._shape = hits.shape
        np.add.at(hits.ravel(), self._cells(seen.real, seen.imag), 1)
        patch = (2 * int(_PATCH_M / pose.height_m / self._cell) + 9,) * 2
        chance = (cv2.blur(hits, patch) + 1e-3) / (cv2.blur(inside, patch) + 1e-3)
        self._excess = inside * (cv2.GaussianBlur(hits, (9, 9), 1.5) / chance - 1)

    def along(self, pose: Pose, seen: Plane, heights_m: Grid) -> Grid:
        """(detections, heights): the excess along the rays of another photo's detections."""
        depth = np.maximum(self.pose.elevation_m - heights_m, 0.01)
        base = ((pose.nadir - self.pose.nadir) / depth).astype(np.complex64)
        stretch = (pose.elevation_m - heights_m) / depth
        east, north = (
            np.outer(part.astype(np.float32), stretch) for part in (seen.real, seen.imag)
        )
        return np.asarray(self._excess.take(self._cells(east + base.real, north + base.imag)))

    def _cells(self, east: NDArray[np.floating], north: NDArray[np.floating]) -> NDArray[np.int32]:
        """As flat indices."""
        rows = ((north - self._corner.imag) / self._cell).clip(0, self._shape[0] - 1)
        columns = ((east - self._corner.real) / self._cell).clip(0, self._shape[1] - 1)
        return np.asarray(rows.astype(np.int32) * self._shape[1] + columns.astype(np.int32))


def panicle_heights(pose: Pose, seen: Plane, neighbours: Sequence[Evidence]) -> Grid | None:
    """Of a photo's detections, on the block's datum. None if the views do not tell."""
    if not len(seen) or not neighbours:
        return None
    heights_m = _sweep(pose)
    excesses = np.array([other.along(pose, seen, heights_m) for other in neighbours])
    # Votes are plain sums: under chance they average zero, whatever share the detector finds and
    # however much of a ray the neighbours see. Likelihoods would favour heights out of their sight.
    votes = excesses.sum(axis=0)  # (detections, heights)
    overall = votes.sum(axis=0)
    if not np.any(overall > _SIGNIFICANT * np.sqrt((excesses**2).sum(axis=(0, 1)))):
        return None

    place = seen * pose.height_m / max(_PATCH_M, 4 * wander_m(pose))
    row, column = ((part - part.min()).astype(int) for part in (place.imag, place.real))
    patches = np.zeros((row.max() + 1, column.max() + 1, len(heights_m)), np.float32)
    first = (row * patches.shape[1] + column) * len(heights_m)  # flat indices add far faster
    np.add.at(patches.ravel(), (first[:, None] + np.arange(len(heights_m))).ravel(), votes.ravel())
    patches = cv2.GaussianBlur(patches, (3, 3), 0).reshape(patches.shape)
    nearby = patches[row, column] + _OVERALL_SHARE * overall
    best = nearby.max(axis=1, keepdims=True)
    likely = np.maximum(nearby - best + abs(best) / 2 + 1e-6, 0)  # the peak, down to half of it
    belief = likely * np.prod(1 + _FOUND_AGAIN * excesses, axis=0)
    return np.asarray(belief @ heights_m / belief.sum(axis=1))


def _sweep(pose: Pose) -> Grid:
    """Heights in even steps of parallax, each too small to pass over a detection."""
    nearest = max(1 - _ABOVE_M / pose.height_m, 0.55)
    farthest = min(1 + _BELOW_M / pose.height_m, 1.3)
    steps = int(0.4 * (1 / nearest - 1 / farthest) * pose.height_m / wander_m(pose))
    depths = 1 / np.linspace(1 / farthest, 1 / nearest, min(max(steps, 8), 96))
    return np.asarray(pose.elevation_m - pose.height_m * depths, np.float32)
