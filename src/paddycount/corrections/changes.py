"""What a review changed, in one image and in a whole run."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from paddycount.boxes import Detections
from paddycount.corrections.marks import Mark, checked_windows, differences
from paddycount.corrections.store import Corrections
from paddycount.corrections.trust import Trust, measure_trust


class Changes(NamedTuple):
    """What a review did: the count is the model's, plus `added`, less `removed`."""

    added: int
    removed: int
    checked_windows: int


@dataclass(frozen=True)
class Review:
    images: int  # that have corrections
    changes: Changes
    threshold: float | None  # if one was chosen
    trust: Trust


def changes_in(found: Detections, marks: Sequence[Mark], threshold: float) -> Changes:
    return Changes(*differences(found, marks, threshold), len(checked_windows(marks)))


def describe_review(
    corrections: Corrections,
    model: str,
    threshold: float,
    images: Collection[str],
    found: Callable[[str], Detections],
) -> Review | None:
    """`found` gives the model's boxes in one of `images`. None if there has been no review."""
    marked = [image for image in images if corrections.marks(image)]
    if not marked and model not in corrections.thresholds:
        return None
    changes = [changes_in(found(image), corrections.marks(image), threshold) for image in marked]
    return Review(
        images=len(changes),
        changes=Changes(*map(sum, zip(Changes(0, 0, 0), *changes, strict=True))),
        threshold=corrections.thresholds.get(model),
        trust=measure_trust(corrections, model, threshold, images, found),
    )
