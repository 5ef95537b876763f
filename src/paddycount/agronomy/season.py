"""Repeated flights: each plot's curve of visible panicles, and its heading date."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from statistics import median_low
from typing import Literal, NoReturn

import numpy as np

from paddycount.agronomy.heading import Rise, find_rise
from paddycount.agronomy.observations import (
    IMAGE_COLUMNS,
    Observation,
    PathMatcher,
    observations,
    pooled,
    read_table,
)
from paddycount.errors import InputError, UsageError
from paddycount.tables import Sheet, read_sheet
from paddycount.tables.ids import PLOT_COLUMNS, repeated, some

_RUN_COLUMNS = ("run", "folder", "flight")
_DATE_COLUMNS = ("date", "flight_date", "taken")
_WHOLE_FIELD = "all"
_MAX_RUN_DAYS = 2  # a flight may go on the next day; a longer span is several flights

Sighting = tuple[str, date, Observation]  # of a plot, on a day


@dataclass(frozen=True)
class PlotSeason:
    plot: str
    flights: dict[date, Observation]  # in order of date
    measure: Literal["density_per_m2", "count"]  # the field of `flights` that makes the curve
    curve: dict[date, float]
    rise: Rise | None  # in days of `date.toordinal`
    status: str  # "ok", or why there is no heading date

    @property
    def heading_date(self) -> date | None:
        return date.fromordinal(round(self.rise.half_day)) if self.rise else None


@dataclass(frozen=True)
class Season:
    plots: list[PlotSeason]
    notes: list[str]


def track_season(runs: Iterable[Path | str], *, sheet: Path | str | None = None) -> Season:
    """Curves and heading dates from folders written by `count`.

    Dates come from the photos' EXIF, or from `sheet` (columns `run` and `date`). Plots come from
    each run's plots.csv, or from `sheet` (columns `image` and `plot`, and optionally `date`).
    """
    folders = [Path(run) for run in runs]
    if not folders:
        raise UsageError("give at least one run")
    if twice := repeated(str(folder.resolve()) for folder in folders):
        raise UsageError(f"given twice: {some(twice)}")
    table = read_sheet(sheet, [*_RUN_COLUMNS, *IMAGE_COLUMNS, *_DATE_COLUMNS]) if sheet else None
    notes: list[str] = []
    if table and table.find(*IMAGE_COLUMNS) and table.find(*PLOT_COLUMNS):
        sightings, has_plot_file = list(_sheet_images(folders, table, notes)), False
    else:
        with_plots = [folder for folder in folders if (folder / "plots.csv").exists()]
        has_plot_file = bool(with_plots)
        if not has_plot_file:
            notes.append(f"with no plot file or sheet of plots, all images are '{_WHOLE_FIELD}'")
        days = _sheet_days(folders, table) if table else {}
        sightings = [s for f in folders for s in _run(f, days.get(f), has_plot_file)]

    if not sightings:
        raise InputError(f"{some(map(str, folders))}: no image has a count")
    by_plot: dict[str, dict[date, list[Observation]]] = defaultdict(lambda: defaultdict(list))
    for plot, day, seen in sightings:
        by_plot[plot][day].append(seen)
    plots = [_plot_season(plot, days_, has_plot_file) for plot, days_ in by_plot.items()]
    if by_count := [plot.plot for plot in plots if plot.measure == "count"]:
        notes.append(
            f"curves of {some(by_count)} are counts per image, for want of a density: "
            "they hold only if a plot's images all cover the same area"
        )
    return Season(plots, notes)


def _plot_season(plot: str, seen: dict[date, list[Observation]], has_plot_file: bool) -> PlotSeason:
    flights = {day: pooled(plot, seen[day]) for day in sorted(seen)}
    counts = {day: f.count for day, f in flights.items() if f.count is not None}
    densities = {d: f.density_per_m2 for d, f in flights.items() if f.density_per_m2 is not None}
    # A plot's count from a plot file is of whatever part was covered, so it makes no curve.
    by_density = has_plot_file or 2 * len(densities) >= len(counts)
    curve = densities if by_density else counts
    found = find_rise(
        np.array([day.toordinal() for day in curve], float),
        np.array(list(curve.values())),
        np.array([counts.get(day, 0) for day in curve]),
    )
    rise, status = (None, found) if isinstance(found, str) else (found, "ok")
    measure: Literal["density_per_m2", "count"] = "density_per_m2" if by_density else "count"
    return PlotSeason(plot, flights, measure, curve, rise, status)


def _run(folder: Path, day: date | None, has_plot_file: bool) -> list[Sighting]:
    """A run's plots, or its images as the whole field, on the sheet's day or their own."""
    if has_plot_file:
        if folder.is_dir() and not (folder / "plots.csv").exists():
            raise InputError(
                f"{folder}: has no plots.csv, unlike other runs; count it with --plots"
            )
        plots = observations(read_table(folder, "plots.csv"), "plot")
        day = day or _flight_day(folder)
        return [(seen.name, day, seen) for seen in plots]
    counts = read_table(folder, "counts.csv")
    images = zip(_taken(counts), observations(counts, "image"), strict=True)
    return [
        (_WHOLE_FIELD, day or taken or _no_date(folder, image.name), image)
        for taken, image in images
        if image.count is not None
    ]


def _taken(counts: Sheet) -> Sequence[date | None]:
    return counts.dates("taken") if "taken" in counts.columns else [None] * len(counts.lines)


def _flight_day(folder: Path) -> date:
    days = [day for day in _taken(read_table(folder, "counts.csv")) if day]
    if not days:
        _no_date(folder, "its imagery")
    if (max(days) - min(days)).days > _MAX_RUN_DAYS:
        raise InputError(
            f"{folder}: its photos date from {min(days)} to {max(days)}; count each flight into "
            "its own folder, or give the run's date in --sheet"
        )
    return median_low(days)


def _no_date(folder: Path, what: str) -> NoReturn:
    raise InputError(
        f"{folder}: {what} has no date in EXIF; give --sheet with the columns run and date, "
        "or image, plot and date"
    )


def _sheet_days(folders: list[Path], sheet: Sheet) -> dict[Path, date]:
    date_column = sheet.require(*_DATE_COLUMNS)
    days: dict[Path, date] = {}
    for row, (named, day) in enumerate(
        zip(_sheet_runs(folders, sheet), sheet.dates(date_column), strict=True)
    ):
        if named and day and days.setdefault(named, day) != day:
            raise sheet.error(row, date_column, f"is a second date for {named}")
    if not days:
        raise InputError(f"{sheet.path}: dates none of the runs {some(map(str, folders))}")
    return days


def _sheet_runs(folders: list[Path], sheet: Sheet) -> Iterator[Path | None]:
    column = sheet.require(*_RUN_COLUMNS)
    # The added suffix keeps `2024.08.22` from matching as `2024.08` with an extension.
    by_end = PathMatcher(f"{folder.absolute()}.run" for folder in folders)
    for row, cell in enumerate(sheet.columns[column]):
        found = by_end(cell.rstrip("/\\") + ".run")
        if len(found) > 1:
            raise sheet.error(row, column, "could be several runs; add its parent folder")
        yield folders[found[0]] if found else None


def _sheet_images(folders: list[Path], sheet: Sheet, notes: list[str]) -> Iterator[Sighting]:
    """Each image that the sheet gives a plot, on the sheet's date or its own."""
    image_column, date_column = sheet.require(*IMAGE_COLUMNS), sheet.find(*_DATE_COLUMNS)
    plots = sheet.columns[sheet.require(*PLOT_COLUMNS)]
    days = sheet.dates(date_column) if date_column else [None] * len(plots)
    runs = list(_sheet_runs(folders, sheet)) if sheet.find(*_RUN_COLUMNS) else None
    images: list[tuple[Path, date | None, Observation]] = []
    for folder in folders:
        counts = read_table(folder, "counts.csv")
        pairs = zip(_taken(counts), observations(counts, "image"), strict=True)
        images += [(folder, taken, image) for taken, image in pairs]

    find = PathMatcher(image.name for _, _, image in images)
    rows: dict[int, int] = {}
    matches: list[str | None] = []
    for row, cell in enumerate(sheet.columns[image_column]):
        found = [i for i in find(cell) if plots[row] and (not runs or images[i][0] == runs[row])]
        # With no date, one name may stand for that photo of every flight.
        if len(found) > 1 and (days[row] or repeated(str(images[i][:2]) for i in found)):
            fault = f"fits {len(found)} images; add its folder, or a column 'run'"
            raise sheet.error(row, image_column, fault)
        matches.append(plots[row] if found else None)
        for index in found:
            folder, taken, image = images[index]
            if rows.setdefault(index, row) != row:
                raise sheet.error(row, image_column, f"repeats line {sheet.lines[rows[index]]}")
            if image.count is not None:
                yield plots[row], days[row] or taken or _no_date(folder, image.name), image

    unnamed = [image.name for index, (_, _, image) in enumerate(images) if index not in rows]
    if not rows:
        raise InputError(
            f"{sheet.path}: names none of the runs' images, such as {some(unnamed, 3)}"
        )
    notes += sheet.unmatched_note(image_column, matches)
    if unnamed:
        notes.append(f"{sheet.path.name}: gives no plot for {some(unnamed)}")
