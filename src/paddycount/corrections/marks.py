"""A user's marks on one image, and how they lie over any model's boxes.

Marks are places, not references to a model's boxes, so they outlive the model.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Boxes, Detections, centres, iou, sides
from paddycount.detect.suppression import Indices, overlapping_pairs
from paddycount.imagery.raster import Window

# A panicle that the user drew; a model's that the user let stand; no panicle; a checked window.
Kind = Literal["added", "confirmed", "removed", "checked"]
PANICLES: tuple[Kind, ...] = ("added", "confirmed")
USER_SCORE = 1.0
# Near-identical boxes pair first, so that a mark never takes the neighbour of its own box.
_TWIN_IOUS = (0.75, 0.25)
# A deleted box often lies on a true panicle's edge, so only a close likeness is the same mistake.
_SAME_MISTAKE_IOU = 0.4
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
    gives_way = _twins(nearby, *_claims(marks)) >= 0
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
    places, claimants, least_ious = _claims(marks)
    of_own = claimants < len(own)
    agreed = int((_twins(hidden, places[of_own], claimants[of_own], least_ious[of_own]) >= 0).sum())
    return len(own) - agreed, len(hidden) - agreed


def _claims(marks: Sequence[Mark]) -> tuple[Boxes, Indices, NDArray[np.float64]]:
    """Each marked place, the number of the claim that it is part of, and the overlap that it needs.

    A box deleted under one that the user drew is where that one was before it was moved or
    resized. The two are one panicle, and so one claim. Panicles have the first numbers.
    """
    added, confirmed, removed = (boxes_of(marks, kind) for kind in (*PANICLES, "removed"))
    places, panicles = np.concatenate([added, confirmed, removed]), len(added) + len(confirmed)
    claimants, least_ious = np.arange(len(places)), np.zeros(len(places))
    alike = Detections(removed, np.ones(len(removed), np.float32))
    redrawn_as = _twins(alike, added, claimants[: len(added)], least_ious[: len(added)])
    claimants[panicles:] = np.where(redrawn_as < 0, claimants[panicles:], redrawn_as)
    least_ious[claimants >= panicles] = _SAME_MISTAKE_IOU
    return places, claimants, least_ious


def _twins(
    found: Detections, places: Boxes, claimants: Indices, least_ious: NDArray[np.float64]
) -> Indices:
    """The claim that takes each box, or -1. One to one, since panicles overlap."""
    taken_by, has_taken = np.full(len(found), -1), set()
    if not len(found) or not len(places):
        return taken_by
    both = np.concatenate([found.boxes, places])
    box, place = np.sort(overlapping_pairs(both, _TWIN_IOUS[-1]), axis=0)
    across = (box < len(found)) & (place >= len(found))
    box, place = box[across], place[across] - len(found)
    overlap = iou(found.boxes[box], places[place])
    order = np.lexsort((-overlap, -found.scores[box]))
    for least in _TWIN_IOUS:
        for pair in order[(overlap > np.maximum(least, least_ious[place]))[order]]:
            claimant = claimants[place[pair]]
            if taken_by[box[pair]] < 0 and claimant not in has_taken:
                taken_by[box[pair]] = claimant
                has_taken.add(claimant)
    return taken_by


def _near(boxes: Boxes, marked: Boxes) -> NDArray[np.intp]:
    """A quick first sieve, so that a few marks on a mosaic of millions of boxes cost little."""
    cells = (centres(boxes) / _CELL_PX).astype(np.intp)
    is_near = np.zeros((cells[:, 1].max() + 1, cells[:, 0].max() + 1), np.bool_)
    reach = np.hstack([marked[:, :2] - sides(marked), marked[:, 2:] + sides(marked)])
    for left, top, right, bottom in (reach.clip(0) / _CELL_PX).astype(np.intp):
        is_near[top : bottom + 1, left : right + 1] = True
    return np.flatnonzero(is_near[cells[:, 1], cells[:, 0]])
