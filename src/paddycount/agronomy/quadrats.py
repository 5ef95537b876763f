"""Counts made on the ground, read from a sheet and checked against what the camera saw."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import isclose, sqrt
from statistics import median
from typing import NamedTuple

from paddycount.agronomy.visible_share import MIN_PLOTS, ShareFit, fit_visible_share
from paddycount.errors import InputError, UsageError
from paddycount.tables import Sheet
from paddycount.tables.ids import columns_named

_DENSITY_COLUMNS = ("panicles_per_m2", "panicles_m2", "density_per_m2", "density")
_COUNT_COLUMNS = ("panicles", "count", "panicle_count", "quadrat_count", "manual_count")
_AREA_COLUMNS = ("area_m2", "quadrat_area_m2", "quadrat_m2", "quadrat_area", "area")
_OUTLIER_TIMES = 2.5  # varieties differ less in what they hide; a slip of the keyboard is more
_OUTLIER_DEVIATIONS = 4  # of a Poisson count, since a small quadrat may be far off by chance


class _Quadrat(NamedTuple):
    plot: str
    panicles: float
    area_m2: float

    @property
    def per_m2(self) -> float:
        return self.panicles / self.area_m2


def fit_quadrats(
    sheet: Sheet,
    plots: Sequence[str | None],
    area_m2: float | None,
    visible_per_m2: Mapping[str, float],
) -> ShareFit:
    """`plots` has each row's plot, and `area_m2` is of the quadrats whose rows give none."""
    column, read = _read(sheet, plots, area_m2)
    quadrats = {row: one for row, one in read.items() if one.plot in visible_per_m2}
    _refuse_outliers(sheet, column, quadrats, visible_per_m2)
    by_plot = defaultdict(list)
    for one in quadrats.values():
        by_plot[one.plot].append(one)
    true_per_m2 = {
        plot: sum(one.panicles for one in own) / sum(one.area_m2 for one in own)
        for plot, own in by_plot.items()
    }
    try:
        fit = fit_visible_share(true_per_m2, visible_per_m2)
    except InputError as error:
        raise InputError(f"{sheet.path}: {error}") from None
    if all(isclose(true_per_m2[plot], visible_per_m2[plot], rel_tol=1e-3) for plot in fit.plots):
        raise InputError(
            f"{sheet.path}: its column '{column}' holds the camera's own figures. Name the column "
            f"of counts on the ground 'panicles'; the sheet has {', '.join(sheet.columns)}"
        )
    return fit


def _read(
    sheet: Sheet, plots: Sequence[str | None], area_m2: float | None
) -> tuple[str, dict[int, _Quadrat]]:
    """The column of counts, and each row's quadrat. Several such columns must say the same."""
    columns = columns_named(sheet.columns, [*_COUNT_COLUMNS, *_DENSITY_COLUMNS])
    first, *others = columns or [sheet.require(*_COUNT_COLUMNS)]
    area_column = sheet.find(*_AREA_COLUMNS)
    typed = sheet.numbers(area_column) if area_column else [None] * len(plots)
    areas = [area_m2 if cell is None else cell for cell in typed]
    several = sheet.several(columns or [first], "the count on the ground")
    if columns_named([first], _COUNT_COLUMNS) and not (area_column or area_m2):
        raise UsageError(f"{sheet.path}: add a column 'area_m2', or give --quadrat-area")

    def quadrats(column: str) -> dict[int, _Quadrat]:
        is_density = bool(columns_named([column], _DENSITY_COLUMNS))
        found = {}
        for row, (plot, count) in enumerate(zip(plots, sheet.numbers(column), strict=True)):
            if plot is None or count is None:
                continue
            if count < 0:
                raise sheet.error(row, column, "is negative")
            if not ((area := 1.0 if is_density else areas[row]) and area > 0):
                raise sheet.error(row, area_column or column, "is not the quadrat's area in m²")
            found[row] = _Quadrat(plot, count, area)
        return found

    found = quadrats(first)
    for other in map(quadrats, others):
        if other.keys() != found.keys() or any(
            abs(other[row].per_m2 - one.per_m2) > 1 for row, one in found.items()
        ):
            raise several
    if area_m2 and columns_named([first], _DENSITY_COLUMNS):
        raise UsageError(
            f"{sheet.path}: '{first}' is per m², so --quadrat-area would go unused. Name the "
            f"column of counts 'panicles', or leave the option out"
        )
    if area_m2 and area_m2 not in (areas[row] for row in found) and found:
        raise UsageError(
            f"{sheet.path}: its column '{area_column}' and --quadrat-area {area_m2:g} give "
            "different areas; keep one"
        )
    return first, found


def _refuse_outliers(
    sheet: Sheet, column: str, quadrats: Mapping[int, _Quadrat], visible_per_m2: Mapping[str, float]
) -> None:
    seen = [one for one in quadrats.values() if visible_per_m2[one.plot]]
    if len(seen) < MIN_PLOTS:
        return
    usual = median(one.per_m2 / visible_per_m2[one.plot] for one in seen)
    for row, one in quadrats.items():
        expected = usual * visible_per_m2[one.plot] * one.area_m2
        least, most = sorted([one.panicles, expected])
        if most > _OUTLIER_TIMES * least and most - least > _OUTLIER_DEVIATIONS * sqrt(most):
            raise sheet.error(
                row,
                column,
                f"is an outlier: the other quadrats suggest about {expected:.0f} for plot "
                f"{one.plot}. Correct it, or delete the row",
            )
