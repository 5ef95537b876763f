"""Yield and season as tables, and as pages that work offline."""

import math
from collections.abc import Iterator
from dataclasses import astuple, fields
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from paddycount.errors import UsageError
from paddycount.field.season import PlotSeason, Season
from paddycount.field.yields import PlotYield, YieldEstimate
from paddycount.files import replacing
from paddycount.tables import Cell, write_csv

_PAGE_START = '<!doctype html>\n<html lang="en" data-generator="paddycount">'
_YIELD_COLUMNS = [field.name for field in fields(PlotYield)]
_CURVE_COLUMNS = ["plot", "date", "count", "density_per_m2", "fitted"]
_HEADING_COLUMNS = [
    *("plot", "heading_date", "heading_day_of_year"),
    *("plateau", "measure", "flights", "status"),
]


class Axis(NamedTuple):
    """Maps values from `low` to `high` onto a chart's units from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


def write_yield(estimate: YieldEstimate, out: Path | str) -> None:
    """Write yield.csv and yield.html into the folder `out`."""
    table, page = Path(out, "yield.csv"), Path(out, "yield.html")
    _prepare(page, {table: _YIELD_COLUMNS})
    write_csv(table, _YIELD_COLUMNS, map(astuple, estimate.plots))
    _render(page, estimate=estimate)


def write_season(season: Season, out: Path | str) -> None:
    """Write heading.csv, season.csv and season.html into the folder `out`."""
    headings, curves, page = (Path(out, n) for n in ("heading.csv", "season.csv", "season.html"))
    _prepare(page, {headings: _HEADING_COLUMNS, curves: _CURVE_COLUMNS})
    write_csv(headings, _HEADING_COLUMNS, map(_heading_row, season.plots))
    write_csv(curves, _CURVE_COLUMNS, (row for plot in season.plots for row in _curve_rows(plot)))
    _render(page, season=season, days=sorted({d for plot in season.plots for d in plot.flights}))


def _heading_row(plot: PlotSeason) -> list[Cell]:
    day = plot.heading_date
    day_of_year = day and day.timetuple().tm_yday
    plateau = round(plot.rise.plateau, 1) if plot.rise else None
    return [plot.plot, day, day_of_year, plateau, plot.measure, len(plot.curve), plot.status]


def _curve_rows(plot: PlotSeason) -> Iterator[list[Cell]]:
    for day, seen in plot.flights.items():
        fitted = None
        if plot.rise and day.toordinal() <= plot.rise.last_day:
            fitted = float(plot.rise.plateau * plot.rise.share_at(day.toordinal()))
        figures = seen.count, seen.density_per_m2, fitted
        yield [plot.plot, day, *(None if f is None else f"{f:.6g}" for f in figures)]


def _prepare(page: Path, tables: dict[Path, list[str]]) -> None:
    """Earlier results are replaced. A user's own `yield.csv`, or ours with more columns, is not."""
    starts = {path: ",".join(columns) + "\n" for path, columns in tables.items()}
    for path, start in (starts | {page: _PAGE_START}).items():
        if path.exists() and not path.read_text("utf-8", errors="replace").startswith(start):
            raise UsageError(f"{path} is not as paddycount wrote it; move it, or change --out")
    page.parent.mkdir(parents=True, exist_ok=True)


def _ticks(largest: float) -> list[float]:
    """Round values from 0 that reach `largest` in at most five steps."""
    largest = largest or 1
    power = 10.0 ** math.floor(math.log10(largest / 5))
    step = next(power * times for times in (1, 2, 5, 10) if 5 * power * times >= largest)
    return [step * n for n in range(math.ceil(largest / step) + 1)]


def _fitted_points(plot: PlotSeason) -> list[tuple[float, float]]:
    if plot.rise is None:
        return []
    days = np.linspace(min(plot.curve).toordinal(), plot.rise.last_day, 40)
    return list(zip(days, plot.rise.plateau * plot.rise.share_at(days), strict=True))


def _render(page: Path, **values: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("paddycount.report", "templates/agronomy"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(Axis=Axis, ticks=_ticks, fitted_points=_fitted_points)
    with replacing(page) as partial:
        partial.write_text(environment.get_template(page.name).render(values), "utf-8")
