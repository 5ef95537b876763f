"""A user's marks on one image, and how they lie over any model's boxes.

Marks are places, not references to a model's boxes, so they outlive the model.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Boxes, Detections, centres, iou, sides
from paddycount.detect.suppression import overlapping_pairs
from paddycount.imagery.raster import Window

# A panicle that the user drew; a model's that the user let stand; no panicle; a checked window.
Kind = Literal["added", "confirmed", "removed", "checked"]
PANICLES: tuple[Kind, ...] = ("added", "confirmed")
USER_SCORE = 1.0
# Near-identical boxes pair first, so that a mark never takes the neighbour of its own box.
_TWIN_IOUS = (0.75, 0.25)
_CELL_PX = 128


class Mark(NamedTuple):
    kind: Kind
    box: tuple[float, ...]  # x_min, y_min, x_max, y_max in the upright, full-size image


def boxes_of(marks: Iterable[Mark], *kinds: Kind) -> Boxes:
    return np.array([mark.box for mark in marks if mark.kind in kinds], np.float32).reshape(-1, 4)


def checked_windows(marks: Iterable[Mark]) -> list[Window]:
    return [Window(*map(int, mark.box)) for mark in marks if mark.kind == "checked"]


def centred_in(boxes: Boxes, window: Window) -> NDArray[np.bool_]:
    """The rule for counting: each box belongs to one window of a grid."""
    middles = centres(boxes)
    return np.asarray(((middles >= window[:2]) & (middles < window[2:])).all(1))


def touching(boxes: Boxes, window: Window) -> NDArray[np.bool_]:
    return np.asarray(((boxes[:, 2:] > window[:2]) & (boxes[:, :2] < window[2:])).all(1))


def overruled(found: Detections, marks: Sequence[Mark]) -> NDArray[np.bool_]:
    """Which of a model's boxes give way: each mark's twin, and all in a checked window.

    Better scores pair first, so the answer is the same at every threshold.
    """
    hidden = np.zeros(len(found), np.bool_)
    if not marks or not len(found):
        return hidden
    near = _near(found.boxes, boxes_of(marks, *PANICLES, "removed", "checked"))
    nearby = found[near]
    gives_way = _has_twin(nearby, boxes_of(marks, *PANICLES, "removed"))
    for window in checked_windows(marks):
        gives_way |= centred_in(nearby.boxes, window)
    hidden[near] = gives_way
    return hidden


def corrected(found: Detections, marks: Sequence[Mark]) -> Detections:
    """The model's boxes that stand, then the user's, which pass any threshold."""
    if not marks:
        return found
    own = boxes_of(marks, *PANICLES)
    scores = np.full(len(own), USER_SCORE, np.float32)
    return Detections.join([found[~overruled(found, marks)], Detections(own, scores)])


def differences(found: Detections, marks: Sequence[Mark], threshold: float) -> tuple[int, int]:
    """Panicles added to the model's count, and removed from it. A box resized is neither."""
    own, hidden = boxes_of(marks, *PANICLES), found[overruled(found, marks)].above(threshold)
    agreed = int(_has_twin(hidden, own).sum())
    return len(own) - agreed, len(hidden) - agreed


def _has_twin(found: Detections, marked: Boxes) -> NDArray[np.bool_]:
    """One to one, since panicles overlap: a mark stands for one box."""
    paired, taken = np.zeros(len(found), np.bool_), np.zeros(len(marked), np.bool_)
    if not len(found) or not len(marked):
        return paired
    both = np.concatenate([found.boxes, marked])
    box, mark = np.sort(overlapping_pairs(both, _TWIN_IOUS[-1]), axis=0)
    across = (box < len(found)) & (mark >= len(found))
    box, mark = box[across], mark[across] - len(found)
    overlap = iou(found.boxes[box], marked[mark])
    order = np.lexsort((-overlap, -found.scores[box]))
    for least in _TWIN_IOUS:
        for pair in order[overlap[order] > least]:
            if not paired[box[pair]] and not taken[mark[pair]]:
                paired[box[pair]] = taken[mark[pair]] = True
    return paired


def _near(boxes: Boxes, marked: Boxes) -> NDArray[np.intp]:
    """A quick first sieve, so that a few marks on a mosaic of millions of boxes cost little."""
    cells = (centres(boxes) / _CELL_PX).astype(np.intp)
    is_near = np.zeros((cells[:, 1].max() + 1, cells[:, 0].max() + 1), np.bool_)
    reach = np.hstack([marked[:, :2] - sides(marked), marked[:, 2:] + sides(marked)])
    for left, top, right, bottom in (reach.clip(0) / _CELL_PX).astype(np.intp):
        is_near[top : bottom + 1, left : right + 1] = True
    return np.flatnonzero(is_near[cells[:, 1], cells[:, 0]])
