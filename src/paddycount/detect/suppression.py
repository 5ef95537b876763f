"""Non-maximum suppression with no cap on boxes, in time that grows with their number."""

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Boxes, Detections, iou

Indices = NDArray[np.intp]
_ALIKE_IOU = 0.7
_VOTING_IOU = 0.55


def overlapping_pairs(boxes: Boxes, least_iou: float) -> tuple[Indices, Indices]:
    """Every (i, j), i ≠ j, whose IoU is over `least_iou`, once.

    Along each axis, such boxes' centres are within r = side · (1 − t) / 2t of each other, for
    either box's side. Centres are sorted into horizontal bands, and each box searches the runs
    of its own and of lower bands that lie within r.
    """
    # Column by column and in sorted order, which NumPy indexes and searches several times faster.
    left, top, right, bottom = boxes.T.astype(np.float64, order="C")
    x, y, share = (left + right) / 2, (top + bottom) / 2, (1 - least_iou) / (2 * least_iou)
    x, y = x - x.min(), y - y.min()
    reach_x, reach_y = (right - left) * share, (bottom - top) * share
    band_px = max(1.0, float(reach_y.mean()))
    pitch = x.max() + 2 * reach_x.max() + 1
    band = np.floor(y / band_px)
    keys = band * pitch + x
    order = keys.argsort()
    keys, reach_x = keys[order], reach_x[order]
    bands_below = (np.floor((y + reach_y) / band_px) - band).astype(np.intp)[order]

    own = np.arange(len(keys))
    lower, down = _ranges(np.ones_like(own), bands_below + 1)
    middle, reach = keys[lower] + down * pitch, reach_x[lower]
    first = np.concatenate([own + 1, np.searchsorted(keys, middle - reach)])
    last = np.searchsorted(keys, np.concatenate([keys + reach_x, middle + reach]), "right")
    search, found = _ranges(first, last)
    i, j = order[np.concatenate([own, lower])][search], order[found]
    close = np.flatnonzero(iou(boxes.take(i, 0), boxes.take(j, 0)) > least_iou)
    return i[close], j[close]


def _ranges(starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    """All the ranges laid end to end: which range each element is from, and its value."""
    lengths = stops - starts
    which = np.repeat(np.arange(len(starts)), lengths)
    return which, np.arange(len(which)) + (stops - lengths.cumsum())[which]


def suppress(found: Detections, least_iou: float) -> Detections:
    """Greedy suppression, best score first. A box that stays moves to the mean of its near twins.

    Only IoU decides, so a small panicle inside a large one's box stays.
    """
    if len(found) < 2:
        return found
    found = found[np.argsort(-found.scores, kind="stable")]
    better, worse = _rivals(found.boxes, least_iou)
    voted = Detections(_voted(found, better, worse), found.scores)
    return voted[_winners(len(found), better, worse)]


def _rivals(best_first: Boxes, least_iou: float) -> tuple[Indices, Indices]:
    i, j = overlapping_pairs(best_first, least_iou)
    return np.minimum(i, j), np.maximum(i, j)


def _winners(count: int, better: Indices, worse: Indices) -> NDArray[np.bool_]:
    kept = np.ones(count, np.bool_)
    while len(better):
        # A box with no better rival left is settled, and removes its own rivals.
        contested = np.zeros_like(kept)
        contested[worse] = True
        kept[worse.compress(~contested[better])] = False
        both_left = np.flatnonzero(kept[better] & kept[worse])
        better, worse = better[both_left], worse[both_left]
    return kept


def _voted(found: Detections, better: Indices, worse: Indices) -> Boxes:
    """Each box averaged, by score, with the worse ones that overlap it closely."""
    own, other = found.boxes.take(better, 0), found.boxes.take(worse, 0)
    votes = found.scores[worse] * (iou(own, other) > _VOTING_IOU)
    totals = found.scores + np.bincount(better, votes, len(found))
    pulls = [np.bincount(better, votes * gap, len(found)) / totals for gap in (other - own).T]
    return found.boxes + np.column_stack(pulls).astype(np.float32)


def thin_runs(found: Detections) -> Detections:
    """Drop each box that nearly equals a better one just before or after it.

    A row of anchors across a panicle gives much the same box. Suppression would drop those too,
    but only after comparing them all in pairs.
    """
    alike = iou(found.boxes[:-1], found.boxes[1:]) > _ALIKE_IOU
    rising = found.scores[:-1] < found.scores[1:]
    kept = np.ones(len(found), np.bool_)
    kept[:-1] &= ~(alike & rising)
    kept[1:] &= ~(alike & ~rising)
    return found[kept]
