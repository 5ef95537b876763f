"""A flight's own counting error, from windows that were drawn at random and then checked."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Detections
from paddycount.corrections.marks import PANICLES, boxes_of, centred_in
from paddycount.corrections.store import Corrections

FEWEST_WINDOWS = 5


@dataclass(frozen=True)
class Estimate:
    """A share, and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Trust:
    """The model against the review, in windows that were drawn at random."""

    windows: int
    windows_needed: int
    skipped: int
    learnt_from: int  # checked too, but left out
    counted: int
    true: int
    error: Estimate | None  # None with too few windows
    bias: Estimate | None
    is_cross_validated: bool = False  # the threshold was fitted to some of these windows


def measure_trust(
    corrections: Corrections,
    model: str,
    threshold: float,
    images: Container[str],
    found: Callable[[str], Detections],
) -> Trust:
    """`found` gives the model's own boxes in one of `images`.

    Windows that shaped an adapted model would flatter it, and are left out. One that the
    threshold was fitted to has the count that a fit to the other windows gave it.
    """
    drawn = [place for place in corrections.draws if place.image in images]
    checked = [place for place in drawn if corrections.is_checked(place)]
    fair = [place for place in checked if place not in corrections.windows_used.get(model, {})]
    fitted = fit.counts if (fit := corrections.fit_at(model, threshold)) else {}
    pairs: list[tuple[int, int]] = []
    for image in dict.fromkeys(place.image for place in fair):
        counted = found(image).above(threshold).boxes
        own = boxes_of(corrections.marks(image), *PANICLES)
        for place in (place for place in fair if place.image == image):
            count, true = (int(centred_in(boxes, place.window).sum()) for boxes in (counted, own))
            pairs.append((fitted.get(place, count), true))
    error, bias = error_and_bias(pairs)
    return Trust(
        windows=len(fair),
        windows_needed=FEWEST_WINDOWS,
        skipped=sum(corrections.draws[place] for place in set(drawn) - set(checked)),
        learnt_from=len(checked) - len(fair),
        counted=sum(count for count, _ in pairs),
        true=sum(true for _, true in pairs),
        error=error,
        bias=bias,
        is_cross_validated=not fitted.keys().isdisjoint(fair),
    )


def error_and_bias(pairs: Sequence[tuple[int, int]]) -> tuple[Estimate | None, Estimate | None]:
    """Σ|counted − true| / Σtrue and Σ(counted − true) / Σtrue, from (counted, true) by window."""
    counted, true = np.array(pairs, np.float64).reshape(-1, 2).T
    if len(pairs) < FEWEST_WINDOWS or np.count_nonzero(true) < 2:
        return None, None
    return _ratio(np.abs(counted - true), true, least=0), _ratio(counted - true, true, least=-1)


def _ratio(parts: NDArray[np.float64], wholes: NDArray[np.float64], least: float) -> Estimate:
    """The ratio estimator, with a 95% interval from its jackknife error and Student's t."""
    from scipy.special import stdtrit

    count, value = len(parts), parts.sum() / wholes.sum()
    without_each = (parts.sum() - parts) / (wholes.sum() - wholes)
    # A few windows that happen to agree prove no perfect model: allow for one panicle at least.
    error = max(np.sqrt((count - 1) * without_each.var()), 1 / wholes.sum())
    reach = stdtrit(count - 1, 0.975) * error
    return Estimate(float(value), float(max(least, value - reach)), float(value + reach))
