"""Panicle density along a line through plots, and the crop's edges in it.

Plots are laid over each other by their centres. The alleys then add up to troughs, while failed
plots and chance gaps average out. Positions are metres from a plot's centre along the line.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

Floats = NDArray[np.float64]

_LEAST_PER_M2 = 3.0  # a crop has not headed below this, and its boxes are mostly mistakes
_LEAST_PANICLES = 60  # across a plot's width, all plots together
# Densities, as shares of the crop's.
_FULL = 0.62  # towards both of its ends
_EDGE = 0.5
_ALLEY = 0.35  # an alley falls to this, though panicles hang into it
_BARE = 0.25  # low enough that a thin plot at the trial's end is still crop
_WIDEST_ROW_GAP_M = 0.24  # between the panicles of rows 0.3 m apart
_LEAST_MARGIN_M = 0.12  # of bare ground in view, to tell the crop's end from the imagery's


class Span(NamedTuple):
    start: float
    stop: float

    @property
    def width(self) -> float:
        return self.stop - self.start

    @property
    def middle(self) -> float:
        return (self.start + self.stop) / 2


@dataclass(frozen=True)
class Profile:
    """Bins of `bin_m`, with the plots' centres in the middle."""

    panicles: Floats
    seen_m2: Floats
    bin_m: float
    plot_m: float  # the outlines' length along the line
    pitch_m: float  # from one plot's centre to the next

    @cached_property
    def crop_per_m2(self) -> float | None:
        """The density of the crop nearest to the plots' centres, if there is enough to go by."""
        bins = max(1, round(0.6 * self.plot_m / self.bin_m))
        panicles, seen_m2 = (uniform_filter1d(row, bins) for row in (self.panicles, self.seen_m2))
        near = (abs(self._places) < 0.6 * self.pitch_m) & (seen_m2 > 0.3 * self.seen_m2.max())
        if not near.any() or panicles[near].max() * self.plot_m / self.bin_m < _LEAST_PANICLES:
            return None
        per_m2 = float((panicles[near] / seen_m2[near]).max())
        return per_m2 if per_m2 >= _LEAST_PER_M2 else None

    def crop_between_alleys(self) -> Span | None:
        """The plot-sized stretch of crop nearest to the centre that has an alley on each side."""
        if (crop_per_m2 := self.crop_per_m2) is None:
            return None
        shares = self._shares(crop_per_m2)
        is_gap = (shares < _EDGE) & (abs(self._places) < 1.5 * self.pitch_m)
        runs = _runs(is_gap)
        gaps = [self._span(run) for run in runs]
        alleys = [at for at, run in enumerate(runs) if shares[run].min() < _ALLEY]
        found = []
        for before, after in combinations(alleys, 2):
            crop = Span(gaps[before].stop, gaps[after].start)
            if abs(crop.middle) > 0.6 * self.pitch_m or not self._is_plot_sized(crop.width):
                continue
            alley_m = min(gaps[before].width, gaps[after].width)
            # A gap between rows is no alley: it has others like it, much less than a pitch away.
            inner_m = max((gap.width for gap in gaps[before + 1 : after]), default=0)
            is_wide = alley_m > _WIDEST_ROW_GAP_M or crop.width > 0.75 * self.pitch_m
            first, _, last = np.array_split(shares[runs[before].stop : runs[after].start], 3)
            is_full = min(np.nan_to_num(third, nan=1).mean() for third in (first, last)) > _FULL
            is_bare = all(map(self._is_bare, (shares[runs[before]][::-1], shares[runs[after]])))
            if is_wide and is_full and is_bare and alley_m > 1.5 * inner_m:
                found.append(crop)
        return min(found, key=lambda crop: abs(crop.middle), default=None)

    def crop_start(self, crop_per_m2: float) -> float | None:
        """Where the crop begins after open ground, if the imagery shows that."""
        shares = self._shares(crop_per_m2)
        margin = round(_LEAST_MARGIN_M / self.bin_m) + 1
        runs = [run for run in _runs(~(shares >= _BARE)) if run.stop < len(shares)]
        widest = max(runs, key=lambda run: run.stop - run.start, default=None)
        if widest is None or self._span(widest).width < 0.6 * self.pitch_m:
            return None
        return None if np.isnan(shares[widest][-margin:]).any() else self._span(widest).stop

    def has_crop(self, middle_m: float, crop_per_m2: float) -> bool:
        """Whether a plot centred there would be in view and hold crop."""
        inside = abs(self._places - middle_m) < self.plot_m / 2
        return bool(np.nan_to_num(self._shares(crop_per_m2)[inside]).mean() > _BARE)

    @cached_property
    def _places(self) -> Floats:
        return (np.arange(len(self.panicles)) + 0.5 - len(self.panicles) / 2) * self.bin_m

    def _span(self, run: slice) -> Span:
        return Span(*((end - len(self.panicles) / 2) * self.bin_m for end in (run.start, run.stop)))

    def _is_bare(self, gap: Floats) -> bool:
        """A gap's shares, from the crop outwards. In a wide alley, no panicle hangs far out."""
        near, far = (round(metres / self.bin_m) for metres in (0.1, 0.4))
        return len(gap) < 1.5 * far or bool(gap[near : far + 1].mean() < _BARE)

    def _is_plot_sized(self, crop_m: float) -> bool:
        """Weeds in the alleys are narrower; outlines over inner rows leave the crop wider."""
        least_m = max(0.5 * self.plot_m, min(0.85 * self.plot_m, 0.4 * self.pitch_m))
        return least_m <= crop_m <= 1.05 * self.pitch_m

    def _shares(self, crop_per_m2: float) -> Floats:
        """Smoothed over some 30 panicles, as a share of the crop's density. NaN out of view."""
        most_m2 = self.seen_m2.max()
        if not most_m2:
            return np.full(len(self.panicles), np.nan)
        sigma = min(max(0.03 / self.bin_m, 8 / (crop_per_m2 * most_m2)), len(self.panicles) / 20)
        panicles, seen_m2 = gaussian_filter1d([self.panicles, self.seen_m2], sigma, axis=1)
        is_seen = self.seen_m2 > 0.2 * most_m2
        return np.where(is_seen, panicles / seen_m2.clip(1e-12) / crop_per_m2, np.nan)


def _runs(mask: NDArray[np.bool_]) -> list[slice]:
    ends = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(map(slice, ends[::2], ends[1::2]))
