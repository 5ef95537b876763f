"""Heading dates: when a plot's curve of visible panicles reaches half its plateau."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log, tanh
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MIN_FLIGHTS = 4
MIN_PANICLES = 10  # at the plateau; fewer are stray boxes, not a crop
NEAR_TOP = 0.85  # of the top: later flights that stay below are left out of the fit
PLATEAU_DAYS = 4  # flights must go on this long after the rise reaches 90%
TOO_FEW_PANICLES = "too few panicles"
MISSED_PLATEAU = "the flights miss the plateau"
_MISSED_RISE = "the flights miss the rise"
_BEFORE_RISE = 0.4  # of the plateau: the first flight must be below
_MAX_GAP_DAYS = 10  # between the flights around the date; twice that if one is on the rise
_USUAL_WIDTH_DAYS = 2.0  # 10% to 90% in nine days; it decides only where no flight is on the rise
_WIDTH_PULL = 0.02  # of the top: the misfit that a width e times the usual one counts as
_STRAY = 0.1  # of the top: a flight much further off the curve has next to no pull on it
_MAX_STEPS = 200


class Curve(NamedTuple):
    days: Sequence[float]  # increasing
    values: Sequence[float]  # densities, or counts
    counts: Sequence[float]  # the panicles that stand behind the values


@dataclass(frozen=True)
class Rise:
    """plateau / (1 + exp((half_day − day) / width_days)), fitted to flights up to `last_day`."""

    plateau: float
    half_day: float
    width_days: float
    last_day: float

    def share_at(self, day: float) -> float:
        return (1 + tanh((day - self.half_day) / self.width_days / 2)) / 2


def find_rises(curves: Sequence[Curve]) -> list[Rise | str]:
    """For each curve, the fitted rise, or why the flights do not show one."""
    found: dict[int, Rise | str] = {}
    rising: dict[int, Curve] = {}
    for index, curve in enumerate(curves):
        if isinstance(part := _before_decline(curve), str):
            found[index] = part
        else:
            rising[index] = part
    for (index, part), rise in zip(rising.items(), _fit(list(rising.values())), strict=True):
        # One low flight at the end may be a bad day, and proves no plateau.
        judged = part if len(part.days) == len(curves[index].days) - 1 else curves[index]
        found[index] = _missed(rise, judged) or rise
    return [found[index] for index in range(len(curves))]


def running_median(days: Sequence[float], values: Sequence[float]) -> list[float]:
    """Drops single bad flights, and pairs of them when flights are near daily; keeps any rise."""
    reach = 2 if median(later - day for day, later in pairwise(days)) <= 2 else 1
    padded = [values[0]] * reach + list(values) + [values[-1]] * reach
    smooth = [sorted(padded[at : at + 2 * reach + 1])[reach] for at in range(len(values))]
    smooth[-1] = min(smooth[-1], 2 * smooth[-2])  # the last flight has no later one to check it
    return smooth


def _before_decline(curve: Curve) -> Curve | str:
    days, values, counts = curve
    if len(days) < MIN_FLIGHTS:
        return f"fewer than {MIN_FLIGHTS} flights show the plot"
    top = max(smooth := running_median(days, values))
    if max(running_median(days, counts)) < MIN_PANICLES or top <= 0:
        return TOO_FEW_PANICLES
    end = max(at for at, value in enumerate(smooth) if value >= NEAR_TOP * top) + 1
    if values[0] > _BEFORE_RISE * max(values[:end]):
        return _MISSED_RISE
    return Curve(days[:end], values[:end], counts[:end])


def _fit(curves: Sequence[Curve]) -> list[Rise]:
    """Levenberg-Marquardt under Cauchy's loss, on all curves at once.

    SciPy's solver takes one curve at a time, and several seconds for a trial of a thousand.
    """
    if not curves:
        return []
    days, values, is_flown = np.zeros((3, len(curves), max(len(curve.days) for curve in curves)))
    tops, guess = [], np.ones((len(curves), 3))  # plateau over top, half day, log of the width
    for row, curve in enumerate(curves):
        top = max(smooth := running_median(curve.days, curve.values)) or max(curve.values)
        above = max(next((at for at, value in enumerate(smooth) if value >= top / 2), 1), 1)
        flights = row, slice(len(curve.days))
        days[flights], values[flights], is_flown[flights] = curve.days, curve.values, 1
        guess[row, 1:] = sum(curve.days[above - 1 : above + 1]) / 2, log(_USUAL_WIDTH_DAYS)
        tops.append(top)
    values /= np.array(tops)[:, None]
    lowest = np.array([(0.1, curve.days[0] - 30, -1.5) for curve in curves])
    highest = np.array([(10.0, curve.days[-1] + 30, 3.0) for curve in curves])

    def misfit(guess: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(curves, flights + 1) misfits, and their slopes along the three unknowns."""
        plateau, half_day, log_width = guess.T[..., None]
        along = (days - half_day) / np.exp(log_width)
        share = (1 + np.tanh(along / 2)) / 2 * is_flown
        steepness = -plateau * share * (1 - share)
        slopes = np.stack([share, steepness / np.exp(log_width), steepness * along], axis=-1)
        pull = _WIDTH_PULL * (log_width - log(_USUAL_WIDTH_DAYS))
        pull_slopes = np.broadcast_to([0, 0, _WIDTH_PULL], (len(guess), 1, 3))
        return np.hstack([plateau * share - values, pull]), np.hstack([slopes, pull_slopes])

    damping = np.full(len(curves), 0.1)
    for _ in range(_MAX_STEPS):
        off, slopes = misfit(guess)
        weighted = (slopes / (1 + (off / _STRAY) ** 2)[..., None]).transpose(0, 2, 1)
        normal = weighted @ slopes
        normal += np.eye(3) * (normal + 1e-6) * damping[:, None, None]
        step = np.linalg.solve(normal, weighted @ off[..., None])[..., 0]
        tried = (guess - step).clip(lowest, highest)
        before, after = (np.log1p((o / _STRAY) ** 2).sum(axis=1) for o in (off, misfit(tried)[0]))
        guess = np.where((after <= before)[:, None], tried, guess)
        damping = np.where(after <= before, damping / 2, damping * 4).clip(1e-6, 1e9)
        if np.abs(step).max() < 1e-5:
            break
    return [
        Rise(plateau * top, half_day, float(np.exp(log_width)), curve.days[-1])
        for (plateau, half_day, log_width), top, curve in zip(
            guess.tolist(), tops, curves, strict=True
        )
    ]


def _missed(rise: Rise, curve: Curve) -> str | None:
    days, values, _ = curve
    shares = [rise.share_at(day) for day in days]
    if sum(share >= 0.8 for share in shares) < 2 or rise.share_at(days[-1] - PLATEAU_DAYS) < 0.9:
        return MISSED_PLATEAU
    if max(shares[0], values[0] / rise.plateau) > _BEFORE_RISE:
        return _MISSED_RISE
    after = sum(day < rise.half_day for day in days)
    gap_days = days[after] - days[after - 1]
    on_rise = any(abs(value / rise.plateau - 0.5) < 0.3 for value in values[after - 1 : after + 1])
    if gap_days > _MAX_GAP_DAYS * (2 if on_rise else 1):
        return f"{_MISSED_RISE}, in a gap of {gap_days:.0f} days"
    return None
