"""Fitting a grid of plots to the crop, where a flight's positions are off.

A grid is off only if the crop ends inside the outlines on one side and beyond them on the other.
So outlines over inner rows, outlines that take in the alleys, and failed plots are no reason to
move it. Points are complex, east + north·i, and are turned so that the ranges run along an axis.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from paddycount.mapping.pose import Plane, columns
from paddycount.plots.profiles import Floats, Profile, Span

Outlines = NDArray[Any]  # of shapely geometries
Indices = NDArray[np.intp]

_FEWEST_PLOTS = 3
_MOST_PLOTS = 300  # of more, an even sample
_MOST_PANICLES = 1_500_000
_REACH_PITCHES = 4.5  # how far from the grid's ends the trial's are looked for
_USUAL_ALLEY_M = 0.5  # beside a single range, which has no pitch of its own
_GROUP_PANICLES = 250  # enough to find the alleys round a few plots
# Shares of the pitch. Near one half, a shift the other way explains the alleys as well.
_SURE_SHIFT, _LARGEST_SHIFT = 0.4, 0.48
_ADVICE = "Move the plots with `paddycount plots`, or count with --no-align if they are right."


@dataclass(frozen=True)
class GridFit:
    """A point p of the given grid belongs at `turn` × p + `shift`."""

    shift: complex = 0j
    turn: complex = 1 + 0j
    refusal: str | None = None  # why no plot can be given a density

    @property
    def moves(self) -> bool:
        return bool(self.shift) or self.turn != 1

    def place(self, points: Plane) -> Plane:
        return self.turn * points + self.shift

    def apply(self, outlines: Outlines) -> Outlines:
        return np.asarray(shapely.transform(outlines, lambda xy: columns(self.place(xy @ (1, 1j)))))

    def describe(self, outlines: Outlines) -> str | None:
        """What was done to these outlines, or why they have no densities."""
        if not self.moves:
            return self.refusal and "The plot grid misses the crop, so no plot has a density."
        points = shapely.get_coordinates(outlines) @ (1, 1j)
        moved = complex((self.place(points) - points).mean())
        steps = [
            f"{abs(metres):.2f} m {ways[metres < 0]}"
            for metres, ways in ((moved.real, ("east", "west")), (moved.imag, ("north", "south")))
            if abs(metres) >= 0.005
        ]
        done = f"moved {abs(moved):.2f} m" + (f" ({', '.join(steps)})" if steps else "")
        if self.turn != 1:
            degrees = np.angle(self.turn, deg=True)
            done += f", turned {abs(degrees):.1f}° {'anti' * int(degrees > 0)}clockwise"
            done += f" and scaled by {abs(self.turn):.3f}"
        return f"The plot grid missed the crop, so it was {done} to fit. --no-align turns this off."


class _AmbiguousError(Exception):
    """The grid is off, and the crop does not show where it belongs."""


@dataclass(frozen=True)
class _Axis:
    """The grid along its ranges, or along its columns."""

    direction: complex
    plot_m: float
    pitch_m: float
    band_m: float  # the pitch the other way: a band so wide holds crop however the grid is off
    is_first: NDArray[np.bool_]  # of each plot: no other lies before it in its line
    is_last: NDArray[np.bool_]


def fit_grid(outlines: Outlines, panicles: Floats, covered: shapely.Geometry) -> GridFit:
    """How to move the outlines onto the crop, if they clearly miss it. All are in metres."""
    found = _grid(outlines[shapely.area(outlines) > 0])
    if found is None or not len(panicles):
        return GridFit()
    centres, axes = found
    crop = _Crop(panicles, covered)
    try:
        fit = _fit(crop, centres, axes)
        moved = fit.place(centres) - centres
        for axis in axes:
            if abs((moved / axis.direction).real).max() > _LARGEST_SHIFT * axis.pitch_m:
                raise _AmbiguousError(f"by up to {abs(moved).max():.1f} m, half a plot's pitch")
    except _AmbiguousError as how:
        reason = f"The plot grid misses the crop {how}, so which plot is which is not sure."
        return GridFit(refusal=f"{reason} {_ADVICE}")
    return fit


def _fit(crop: "_Crop", centres: Plane, axes: list[_Axis]) -> GridFit:
    """Shift the whole grid; turn it if its parts are still off; then check them again."""
    fit = GridFit()

    def look() -> list[_Lines]:
        turned = [
            replace(axis, direction=axis.direction * fit.turn / abs(fit.turn)) for axis in axes
        ]
        return [_Lines(crop, fit.place(centres), axis) for axis in turned]

    lines = look()
    for may_turn in (True, False):
        if shift := sum(line.shift_m() * line.axis.direction for line in lines):
            fit = replace(fit, shift=fit.shift + shift)
            lines = look()
        parts = [part for line in lines for part in line.parts()]
        if not (may_turn and (turned := _turn(parts))):
            break
        fit = GridFit(turned.turn * fit.shift + turned.shift, turned.turn)
        lines = look()
    for line in lines:
        own = [part for part in parts if part.axis is line.axis]
        far = [part for part in own if _is_off(part.crop, line.axis.plot_m, 0.2, 0.15)]
        if len(far) >= max(3, 0.2 * len(line.groups)):
            raise _AmbiguousError("by different amounts in different parts of the trial")
    return fit


@dataclass(frozen=True)
class _Part:
    """A few neighbouring plots, and where their crop lies along one axis."""

    centre: complex
    axis: _Axis
    crop: Span


def _turn(parts: list[_Part]) -> GridFit | None:
    """The turn and scale that put the parts on their crop, if they are off and one does."""
    off = sum(_is_off(part.crop, part.axis.plot_m, 0.1, 0.04) for part in parts)
    if len(parts) < 8 or off < 0.1 * len(parts):
        return None
    places = np.array([part.centre for part in parts])
    back = np.conj([part.axis.direction for part in parts])
    arms = (places - places.mean()) * back
    # Along its axis, a part moves by the real part of (shift + (turn − 1) × arm) ÷ direction.
    terms = np.column_stack([back.real, -back.imag, arms.real, -arms.imag])
    offsets_m = np.array([part.crop.middle for part in parts])
    solution = np.linalg.lstsq(terms, offsets_m, rcond=1e-4)[0]
    if np.std(offsets_m - terms @ solution) > 0.5 * np.std(offsets_m):
        return None
    shift, growth = complex(*solution[:2]), complex(*solution[2:])
    return GridFit(shift - growth * complex(places.mean()), 1 + growth)


def _is_off(crop: Span, plot_m: float, least_m: float, least_share: float) -> bool:
    """Whether both of the crop's edges lie well to the same side of the outline's."""
    return abs(crop.middle) - abs(crop.width - plot_m) / 2 > max(least_m, least_share * plot_m)


class _Crop:
    def __init__(self, panicles: Floats, covered: shapely.Geometry) -> None:
        self.kept = min(1.0, _MOST_PANICLES / len(panicles))
        # Thinned by place and not by order, so that a correction changes no other panicle's lot.
        self.points = panicles[(panicles @ (7919.3, 6007.7)) % 1 < self.kept] @ (1, 1j)
        self.covered = covered
        shapely.prepare(covered)


class _Lines:
    """A profile through each plot along one axis."""

    def __init__(self, crop: _Crop, centres: Plane, axis: _Axis) -> None:
        self.centres, self.axis = centres, axis
        self._bin_m = bin_m = max(0.02, axis.pitch_m / 400)
        bins = 8 * int(_REACH_PITCHES * axis.pitch_m / bin_m / 4)
        reach_m, half_band_m = bins * bin_m / 2, axis.band_m / 2

        points = crop.points / axis.direction
        points = points[np.argsort(points.imag)]
        along, across = points.real.copy(), points.imag.copy()
        self._panicles = np.zeros((len(centres), bins))
        for row, centre in zip(self._panicles, centres / axis.direction, strict=True):
            band = slice(*across.searchsorted(centre.imag + np.array([-half_band_m, half_band_m])))
            places = along[band] - centre.real + reach_m
            places = places[(places >= 0) & (places < 2 * reach_m - 1e-9)]
            row += np.bincount((places / bin_m).astype(int), minlength=bins)

        probes = (np.arange(2, bins, 4) * bin_m - reach_m)[:, None] + axis.band_m * np.array(
            [-1j / 3, 0, 1j / 3]
        )
        probes = centres[:, None, None] + axis.direction * probes
        seen = shapely.contains_xy(crop.covered, probes.real, probes.imag).mean(axis=2)
        self._seen_m2 = np.repeat(seen, 4, axis=1) * bin_m * axis.band_m * crop.kept

    def profile(self, plots: Indices | NDArray[np.bool_] | slice, way: int = 1) -> Profile:
        panicles, seen_m2 = (rows[plots, ::way].sum(0) for rows in (self._panicles, self._seen_m2))
        return Profile(panicles, seen_m2, self._bin_m, self.axis.plot_m, self.axis.pitch_m)

    def shift_m(self) -> float:
        """The alleys tell it but for whole pitches, and the trial's two ends tell those."""
        axis, whole = self.axis, self.profile(slice(None))
        if (per_m2 := whole.crop_per_m2) is None:
            return 0.0
        crop = whole.crop_between_alleys()
        first, last = self.profile(axis.is_first), self.profile(axis.is_last, -1)
        by_ends_m = self._shift_of_ends(first, last, per_m2, crop.width if crop else axis.plot_m)
        if by_ends_m and abs(by_ends_m) > (0.6 if crop else _LARGEST_SHIFT) * axis.pitch_m:
            raise _AmbiguousError(f"by about {abs(by_ends_m):.1f} m, over half a plot's pitch")
        if crop is None:
            return by_ends_m or 0.0
        if not _is_off(crop, axis.plot_m, 0.06, 0.02):
            return 0.0

        def ends_with_crop(shift_m: float) -> int:
            return first.has_crop(shift_m, per_m2) + last.has_crop(-shift_m, per_m2)

        other_m = crop.middle - np.sign(crop.middle) * axis.pitch_m
        farther_m = 2 * crop.middle - other_m
        for rival_m in (other_m, farther_m):
            lead = ends_with_crop(crop.middle) - ends_with_crop(rival_m)
            is_close = rival_m == other_m and abs(crop.middle) > _SURE_SHIFT * axis.pitch_m
            if lead < 0 or (lead == 0 and is_close):
                raise _AmbiguousError(f"by {abs(crop.middle):.1f} m or by {abs(rival_m):.1f} m")
        return crop.middle

    def _shift_of_ends(
        self, first: Profile, last: Profile, per_m2: float, crop_m: float
    ) -> float | None:
        """Only where both ends agree: a failed range or a guard row moves one of them."""
        start, stop = first.crop_start(per_m2), last.crop_start(per_m2)
        if start is None or stop is None:
            return None
        ends = Span(start, -stop)
        slack_m = min(max(0.2, 0.4 * abs(ends.middle)), 0.35 * self.axis.pitch_m)
        agree = abs(ends.width - crop_m) < slack_m
        return ends.middle if agree and _is_off(ends, self.axis.plot_m, 0.1, 0.03) else None

    def parts(self) -> Iterator[_Part]:
        """The groups whose alleys show."""
        for group in self.groups:
            if crop := self.profile(group).crop_between_alleys():
                yield _Part(complex(self.centres[group].mean()), self.axis, crop)

    @cached_property
    def groups(self) -> list[Indices]:
        """The plots, halved for as long as each half has panicles enough."""
        bins, pitch = self._panicles.shape[1], round(self.axis.pitch_m / self._bin_m)
        own = self._panicles[:, (bins - pitch) // 2 : (bins + pitch) // 2].sum(axis=1)
        groups, pending = [], [np.flatnonzero(own)]
        while pending:
            group = pending.pop()
            if own[group].sum() >= 2 * _GROUP_PANICLES and len(group) > 1:
                places = columns(self.centres[group] / self.axis.direction)
                order = np.argsort(places[:, np.ptp(places, axis=0).argmax()], kind="stable")
                pending += np.array_split(group[order], 2)
            else:
                groups.append(group)
        return groups


def _grid(outlines: Outlines) -> tuple[Plane, list[_Axis]] | None:
    """The centres and axes of the plots of the usual shape, if enough are alike."""
    if len(outlines) < _FEWEST_PLOTS:
        return None
    corners = shapely.get_coordinates(shapely.oriented_envelope(outlines)).reshape(-1, 5, 2)
    corners = corners[:, :4] @ (1, 1j)
    sides = corners[:, 1] - corners[:, 0]
    bearings = (sides / abs(sides)) ** 4  # in which a quarter turn makes no difference
    usual = bearings[np.argmax((bearings / bearings.sum()).real)] if bearings.sum() else 1
    direction = complex(bearings[abs(bearings - usual) < 0.4].sum() ** 0.25)
    direction /= abs(direction)
    sizes = np.ptp(columns(corners / direction), axis=1)
    size = sizes[np.argsort(sizes.prod(axis=1))[len(sizes) // 2]]
    is_usual = (abs(sizes / size - 1) < 0.15).all(axis=1)
    is_usual &= shapely.area(outlines) > 0.7 * sizes.prod(axis=1)
    if is_usual.sum() < _FEWEST_PLOTS:
        return None
    size = np.median(sizes[is_usual], axis=0)
    centres, directions = corners.mean(axis=1), (direction, 1j * direction)
    steps = [_steps_m(centres / directions[n], size[1 - n])[:, is_usual] for n in (0, 1)]
    nearest = [step.min(axis=0)[np.isfinite(step.min(axis=0))] for step in steps]
    pitches = [
        max(float(np.median(found)), plot_m) if len(found) else plot_m + _USUAL_ALLEY_M
        for found, plot_m in zip(nearest, size.tolist(), strict=True)
    ]
    ends = np.concatenate([step > 2.5 * pitch for step, pitch in zip(steps, pitches, strict=True)])

    rng = np.random.default_rng(0)
    groups = [(np.arange(is_usual.sum()), _MOST_PLOTS), *((np.flatnonzero(e), 20) for e in ends)]
    sample = np.unique(np.concatenate([rng.permutation(group)[:most] for group, most in groups]))
    axes = [
        _Axis(directions[n], size[n], pitches[n], pitches[1 - n], *ends[2 * n : 2 * n + 2, sample])
        for n in (0, 1)
    ]
    return centres[is_usual][sample], axes


def _steps_m(centres: Plane, width_m: float) -> Floats:
    """Rows: from each plot back to the one before it in its line, and on to the next; or inf."""
    squeezed = columns(centres) * (1, 10)  # so that the nearest plots are those of the same line
    _, nearest = KDTree(squeezed).query(squeezed, min(9, len(centres)))
    away = centres[nearest] - centres[:, None]
    along = np.where(abs(away.imag) < width_m / 2, away.real, 0)
    return np.array([np.where(way * along > 0.05, abs(along), np.inf).min(1) for way in (-1, 1)])
