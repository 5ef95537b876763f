"""Yield and season as tables, and as pages that work offline."""

from collections.abc import Iterator
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from paddycount.agronomy.season import PlotSeason, Season
from paddycount.agronomy.yields import PlotYield, YieldEstimate
from paddycount.report.rendering import make_way, write_page
from paddycount.tables import Cell, write_csv

_YIELD_COLUMNS = [field.name for field in fields(PlotYield)]
_CURVE_COLUMNS = ["plot", "date", "count", "density_per_m2", "fitted"]
_HEADING_COLUMNS = [
    *("plot", "heading_date", "heading_day_of_year"),
    *("plateau", "measure", "flights", "status"),
]


def write_yield(estimate: YieldEstimate, out: Path | str) -> None:
    """Write yield.csv and yield.html into the folder `out`."""
    table, page = Path(out, "yield.csv"), Path(out, "yield.html")
    make_way(page, {table: _YIELD_COLUMNS})
    write_csv(table, _YIELD_COLUMNS, map(astuple, estimate.plots))
    write_page(page, "agronomy/yield.html", estimate=estimate)


def write_season(season: Season, out: Path | str) -> None:
    """Write heading.csv, season.csv and season.html into the folder `out`."""
    headings, curves, page = (Path(out, n) for n in ("heading.csv", "season.csv", "season.html"))
    make_way(page, {headings: _HEADING_COLUMNS, curves: _CURVE_COLUMNS})
    write_csv(headings, _HEADING_COLUMNS, map(_heading_row, season.plots))
    write_csv(curves, _CURVE_COLUMNS, (row for plot in season.plots for row in _curve_rows(plot)))
    days = sorted({day for plot in season.plots for day in plot.flights})
    write_page(page, "agronomy/season.html", season=season, days=days, fitted_points=_fitted_points)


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


def _fitted_points(plot: PlotSeason) -> list[tuple[float, float]]:
    if plot.rise is None:
        return []
    days = np.linspace(min(plot.curve).toordinal(), plot.rise.last_day, 40)
    return list(zip(days, plot.rise.plateau * plot.rise.share_at(days), strict=True))
