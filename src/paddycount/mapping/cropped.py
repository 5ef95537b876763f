"""How much of the ground bears the crop, told from where the panicles stand."""

import numpy as np
from numpy.typing import NDArray

_CELL_M = 0.05
_MAX_CELLS = 16_000_000  # four hectares; the cells of a larger field grow
_MIN_GAP_M = 0.35  # wider than the gaps between hills, and narrower than an alley
_PANICLES_IN_GAP = 12  # a square that should hold this many is all but never empty by chance
_MIN_PER_M2 = 20  # a thinner stand cannot be told from stray boxes on bare ground


def cropped_share(points: NDArray[np.float64], area_m2: float) -> float | None:
    """The share of `area_m2` that is not alley, bund or road; None where too few panicles tell.

    `points` are the panicles on that ground, in metres. The crop's density is measured away from
    its edges, since an outline drawn through the outermost panicles would be too tight.
    """
    import cv2

    if len(points) < _MIN_PER_M2 or not area_m2:
        return None
    points = points - points.min(axis=0)
    squares = np.unique(points.astype(np.int64) @ [1 << 32, 1], return_counts=True)[1]
    around_per_m2 = (squares**2).sum() / len(points)  # as the average panicle finds it
    if around_per_m2 < _MIN_PER_M2:
        return None
    cell_m = max(_CELL_M, float(np.sqrt((points.max(axis=0) + 1).prod() / _MAX_CELLS)))
    gap_m = max(_MIN_GAP_M, np.sqrt(_PANICLES_IN_GAP / around_per_m2))
    side = round(gap_m / cell_m) | 1
    columns, rows = (points / cell_m).astype(np.intp).T + side
    stands = np.zeros((rows.max() + side + 1, columns.max() + side + 1), np.uint8)
    stands[rows, columns] = 1
    square = np.ones((side, side), np.uint8)
    crop = cv2.morphologyEx(stands, cv2.MORPH_CLOSE, square)
    # The weight grows inwards: a sharp inner edge could run along a row of hills, or between two.
    depth = cv2.distanceTransform(crop, cv2.DIST_C, 3)
    weights = (depth / side - 0.2).clip(0, 1)
    if (inner_count := weights[rows, columns].sum()) < _MIN_PER_M2:
        return None
    per_m2 = inner_count / (weights.sum() * cell_m**2)
    return min(float(len(points) / per_m2 / area_m2), 1.0)
