"""The heading date of one plot: when its curve of visible panicles reaches half its plateau."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import least_squares
from scipy.special import expit

Series = NDArray[np.float64]

MIN_FLIGHTS = 4
MIN_PANICLES = 10  # at the plateau; fewer are stray boxes, not a crop
_DECLINED = 0.85  # of the top: later flights that stay below are left out of the fit
_BEFORE_RISE = 0.4  # of the plateau: the first flight must be below
_PLATEAU_DAYS = 4  # flights must go on this long after the rise reaches 90%
_MAX_GAP_DAYS = 10  # between the flights around the date; twice that if one is on the rise
_USUAL_WIDTH_DAYS = 2.0  # 10% to 90% in nine days; it decides only where no flight is on the rise


@dataclass(frozen=True)
class Rise:
    """plateau / (1 + exp((half_day − day) / width_days)), fitted to flights up to `last_day`."""

    plateau: float
    half_day: float
    width_days: float
    last_day: float

    def share_at(self, days: ArrayLike) -> Series:
        return np.asarray(expit((np.asarray(days) - self.half_day) / self.width_days))


def find_rise(days: Series, values: Series, counts: Series) -> Rise | str:
    """The fitted rise, or why the flights do not show one. `days` increase.

    `values` are densities or counts; `counts` tell how many panicles stand behind them.
    """
    if len(days) < MIN_FLIGHTS:
        return f"fewer than {MIN_FLIGHTS} flights show the plot"
    smooth = _running_median(days, values)
    if _running_median(days, counts).max() < MIN_PANICLES or smooth.max() <= 0:
        return "too few panicles"
    end = int(np.flatnonzero(smooth >= _DECLINED * smooth.max())[-1]) + 1
    if values[0] > _BEFORE_RISE * values[:end].max():
        return "the flights miss the rise"
    rise = _fit(days[:end], values[:end], smooth[:end])
    if end == len(days) - 1:  # one low flight at the end may be a bad day, and proves no plateau
        days, values = days[:end], values[:end]
    return _missed(rise, days, values) or rise


def _running_median(days: Series, values: Series) -> Series:
    """Drops single bad flights, and pairs of them when flights are near daily; keeps any rise."""
    reach = 2 if np.median(np.diff(days)) <= 2 else 1
    windows = sliding_window_view(np.pad(values, reach, mode="edge"), 2 * reach + 1)
    smooth = np.median(windows, axis=1)
    smooth[-1] = min(smooth[-1], 2 * smooth[-2])  # the last flight has no later one to check it
    return np.asarray(smooth)


def _fit(days: Series, values: Series, smooth: Series) -> Rise:
    top = smooth.max()
    above = max(int(np.argmax(smooth >= top / 2)), 1)

    def rise_of(guess: NDArray[Any]) -> Rise:
        return Rise(float(guess[0] * top), float(guess[1]), float(np.exp(guess[2])), days[-1])

    def misfit(guess: NDArray[Any]) -> Series:
        off = guess[0] * rise_of(guess).share_at(days) - values / top
        return np.append(off, 0.02 * (guess[2] - np.log(_USUAL_WIDTH_DAYS)))

    start = [1.0, days[above - 1 : above + 1].mean(), np.log(_USUAL_WIDTH_DAYS)]
    limits = [0.1, days[0] - 30, -1.5], [10.0, days[-1] + 30, 3.0]
    # Under Cauchy's loss, a flight far off the curve (glare, wind, blur) has next to no pull.
    return rise_of(least_squares(misfit, start, bounds=limits, loss="cauchy", f_scale=0.1).x)


def _missed(rise: Rise, days: Series, values: Series) -> str | None:
    shares = rise.share_at(days)
    if max(shares[0], values[0] / rise.plateau) > _BEFORE_RISE:
        return "the flights miss the rise"
    if (shares >= 0.8).sum() < 2 or rise.share_at(days[-1] - _PLATEAU_DAYS) < 0.9:
        return "the flights miss the plateau"
    after = int(np.searchsorted(days, rise.half_day))
    gap_days = days[after] - days[after - 1]
    on_rise = (np.abs(values[after - 1 : after + 1] / rise.plateau - 0.5) < 0.3).any()
    if gap_days > _MAX_GAP_DAYS * (2 if on_rise else 1):
        return f"the flights miss the rise, in a gap of {gap_days:.0f} days"
    return None
