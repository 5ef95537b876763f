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

from paddycount.field.pose import Plane, Pose

Grid = NDArray[np.float32]

_BOX_ERROR_M = 0.01  # of a panicle's centre between two photos, beyond what tie points show
_FOUND_AGAIN = 0.7  # the chance that a neighbour which sees the place has the panicle too
_BELOW_M, _ABOVE_M = 0.6, 1.4  # the tie points may be on leaf tips, or on the soil
_PATCH_M = 0.2  # over which the crop's height changes little
_FEWEST_VOTES = 15
_LEAST_LOG_ODDS = 15  # that the votes favour some heights over others by more than chance


def wander_m(pose: Pose) -> float:
    """The standard deviation of one panicle's place, as two photos see it."""
    return math.hypot(_BOX_ERROR_M, max(pose.misfit, 0.002) * pose.height_m)


class Evidence:
    """For each direction from one camera, the log odds that a detection there is no chance hit."""

    def __init__(self, pose: Pose, seen: Plane) -> None:
        self.pose = pose
        self._cell = wander_m(pose) / pose.height_m / 1.5
        border = pose.offsets(pose.camera.border_px())
        self._corner = complex(border.real.min(), border.imag.min()) - 2 * self._cell * (1 + 1j)
        outline = (border - self._corner) / self._cell
        inside = np.zeros((int(outline.imag.max()) + 3, int(outline.real.max()) + 3), np.float32)
        cv2.fillPoly(inside, [np.column_stack([outline.real, outline.imag]).astype(np.int32)], (1,))
        hits = np.zeros_like(inside)
        self._shape = hits.shape
        np.add.at(hits, self._cells(seen.real, seen.imag), 1)
        patch = (2 * int(_PATCH_M / pose.height_m / self._cell) + 9,) * 2
        chance = (cv2.blur(hits, patch) + 1e-3) / (cv2.blur(inside, patch) + 1e-3)
        odds = cv2.GaussianBlur(hits, (0, 0), 1.5) / chance
        self._log_odds = inside * np.log(1 - _FOUND_AGAIN + _FOUND_AGAIN * odds)

    def along(self, pose: Pose, seen: Plane, heights_m: Grid) -> Grid:
        """(detections, heights): the log odds along the rays of another photo's detections."""
        depth = np.maximum(self.pose.height_m - heights_m, 0.01)
        base = (pose.nadir - self.pose.nadir) / depth
        stretch = (pose.height_m - heights_m) / depth
        rays = seen.astype(np.complex64)[:, None]
        cells = self._cells(base.real + rays.real * stretch, base.imag + rays.imag * stretch)
        return np.asarray(self._log_odds[cells])

    def _cells(
        self, east: NDArray[np.floating], north: NDArray[np.floating]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        rows = ((north - self._corner.imag) / self._cell).clip(0, self._shape[0] - 1)
        columns = ((east - self._corner.real) / self._cell).clip(0, self._shape[1] - 1)
        return rows.astype(np.intp), columns.astype(np.intp)


def panicle_heights(pose: Pose, seen: Plane, neighbours: Sequence[Evidence]) -> Grid | None:
    """Of a photo's detections, above the plane of its pose. None if the views do not tell."""
    if len(seen) < _FEWEST_VOTES or not neighbours:
        return None
    heights_m = _sweep(pose)
    log_odds = np.sum([other.along(pose, seen, heights_m) for other in neighbours], axis=0)
    votes = np.count_nonzero(log_odds, axis=1) > len(heights_m) / 2
    if np.count_nonzero(votes) < _FEWEST_VOTES:
        return None
    odds = np.exp(log_odds)

    # Expectation-maximisation of the spread of heights: over the photo, then patch by patch.
    overall, voters = np.ones_like(heights_m), odds[votes]
    for _ in range(12):
        overall = overall * ((1 / (voters @ overall)) @ voters) / len(voters)
    if np.log((voters @ overall) / voters.mean(axis=1)).sum() < _LEAST_LOG_ODDS:
        return None
    place = seen * pose.height_m / max(_PATCH_M, 4 * wander_m(pose))
    row, column = ((part - part.min()).astype(int) for part in (place.imag, place.real))
    patch = row * (column.max() + 1) + column
    cells = (patch[votes, None] * len(heights_m) + np.arange(len(heights_m))).ravel()
    shape = (row.max() + 1, column.max() + 1, len(heights_m))
    belief = _normalised(odds * overall)
    for _ in range(3):
        local = np.bincount(cells, belief[votes].ravel(), math.prod(shape)).reshape(shape)
        local = cv2.GaussianBlur(local.astype(np.float32), (3, 3), 0).reshape(shape)
        belief = _normalised(odds * (local[row, column] + 0.3 * overall))
    return np.asarray(heights_m[(belief.cumsum(axis=1) > 0.5).argmax(axis=1)])


def _sweep(pose: Pose) -> Grid:
    """Heights in even steps of parallax, each too small to pass over a detection."""
    nearest = max(1 - _ABOVE_M / pose.height_m, 0.55)
    farthest = min(1 + _BELOW_M / pose.height_m, 1.3)
    steps = int(0.4 * (1 / nearest - 1 / farthest) * pose.height_m / wander_m(pose))
    depths = 1 / np.linspace(1 / farthest, 1 / nearest, min(max(steps, 8), 96))
    return np.asarray(pose.height_m * (1 - depths), np.float32)


def _normalised(weights: Grid) -> Grid:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
