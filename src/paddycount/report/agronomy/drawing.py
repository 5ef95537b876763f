"""The geometry of the season's charts. They are drawn as wide as a phone, so text never shrinks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from paddycount.agronomy.counted import Outline
from paddycount.agronomy.curves import PlotSeason
from paddycount.report.classes import Classes, round_step_above

Scale = Callable[[float], float]

MAP_WIDTH = 320
_MAP_TALLEST = 420
_LETTER_WIDTH, _LETTER_HEIGHT = 7, 13  # of a label on the map
_MOST_CLASSES = 8
_MOST_DATE_TICKS = 5
_RISE_WIDTHS = (-6, -4, -3, -2, -1.4, -0.7, 0, 0.7, 1.4, 2, 3, 4, 6)  # where the curve bends


class PlotShape(NamedTuple):
    row: int  # of the design
    path: str
    label_at: tuple[float, float] | None  # None where the IDs do not fit


@dataclass(frozen=True)
class TrialMap:
    shapes: list[PlotShape]
    height: float


def trial_map(plots: Sequence[str], outlines: Mapping[str, Outline]) -> TrialMap | None:
    """North is up."""
    if not outlines:
        return None
    corners = np.array([corner for outline in outlines.values() for corner in outline])
    (west, south), (east, north) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    scale = min(MAP_WIDTH / (east - west or 1), _MAP_TALLEST / (north - south or 1))
    margin = (MAP_WIDTH - (east - west) * scale) / 2
    shapes, labels_fit = [], True
    for row, plot in enumerate(plots):
        if outline := outlines.get(plot):
            xs = [margin + (x - west) * scale for x, _ in outline]
            ys = [(north - y) * scale for _, y in outline]
            path = " ".join(f"{x:.1f} {y:.1f}" for x, y in zip(xs, ys, strict=True))
            middle = round((min(xs) + max(xs)) / 2, 1), round((min(ys) + max(ys)) / 2, 1)
            shapes.append(PlotShape(row, f"M{path}Z", middle))
            labels_fit &= max(xs) - min(xs) > _LETTER_WIDTH * len(plot)
            labels_fit &= max(ys) - min(ys) > _LETTER_HEIGHT
    if not labels_fit:
        shapes = [shape._replace(label_at=None) for shape in shapes]
    return TrialMap(shapes, round((north - south) * scale, 1))


def colour_classes(
    values: Sequence[float | None], decimals: int
) -> tuple[Classes, list[int | None]]:
    """Round classes over a trait's values, and each value's class."""
    known = [value for value in values if value is not None]
    low, high = min(known), max(known)
    least_step = 0.1 if decimals > 1 else 1
    step = round_step_above(max((high - low) / (_MOST_CLASSES - 1), least_step))
    classes = Classes([step * n for n in range(floor(low / step), floor(high / step) + 2)])
    found = iter(classes.index(known).tolist())
    return classes, [None if value is None else next(found) for value in values]


def date_ticks(days: Sequence[date]) -> list[date]:
    """From the first flight, a whole number of weeks apart where the season is long enough."""
    span = (days[-1] - days[0]).days
    step = span // _MOST_DATE_TICKS + 1
    step = 7 * ceil(step / 7) if step > 4 else step
    return [days[0] + timedelta(offset) for offset in range(0, span + 1, step)]


def fitted_points(plot: PlotSeason) -> Iterator[tuple[float, float]]:
    if rise := plot.rise:
        first = min(plot.curve).toordinal()
        bends = (rise.half_day + widths * rise.width_days for widths in _RISE_WIDTHS)
        for day in (first, *(d for d in bends if first < d < rise.last_day), rise.last_day):
            yield day, rise.plateau * rise.share_at(day)


def flown_points(plot: PlotSeason) -> Iterator[tuple[float, float]]:
    return ((day.toordinal(), value) for day, value in plot.curve.items())


def path(points: Iterable[tuple[float, float]], x: Scale, y: Scale, between: str) -> str:
    """A template's own loop takes a second over a large trial's points."""
    return between.join(f"{x(across)} {y(up)}" for across, up in points)
