"""Each plot's sightings by date, gathered from runs and from the sheets that speak of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import Literal

from paddycount.agronomy.counted import Observation, RunCounts, pooled
from paddycount.agronomy.dating import RunFlight, dated, flights_named, flights_of, gives_dates
from paddycount.agronomy.heading import PLATEAU_DAYS
from paddycount.agronomy.options import DATE_COLUMNS, FLIGHT_COLUMNS, IMAGE_COLUMNS, YieldOptions
from paddycount.errors import InputError, UsageError
from paddycount.tables import Sheet
from paddycount.tables.ids import PLOT_COLUMNS, IdMatcher, columns_named, repeated, some
from paddycount.tables.paths import PathMatcher

Unit = Literal["plot", "image", "field"]  # what stands for a plot
Sighting = tuple[str, date | None, Observation]  # of a plot, on a day
SheetPlots = tuple[Sheet, list[str | None]]  # a sheet, and the plot of each of its rows

_HEADED = 0.85  # of the densest flight's density
_SAME_AREA = 0.1
WHOLE_FIELD = "all"
UNDATED = date.min  # the day of a lone flight, whose yield needs none, or of an unreadable image


@dataclass(frozen=True)
class Histories:
    unit: Unit
    from_plot_file: bool
    plots: dict[str, dict[date, Observation]]  # in order of date, with the flights that failed
    design: dict[str, dict[str, str]]  # by plot, then column
    sheets: list[SheetPlots]  # those that speak of plots
    notes: list[str]

    @cached_property
    def days(self) -> list[date]:
        """Those on which any plot was counted."""
        sightings = (pair for flights in self.plots.values() for pair in flights.items())
        return sorted({day for day, seen in sightings if seen.count is not None})

    @property
    def is_one_survey(self) -> bool:
        """A large trial may take a few days to fly once."""
        return (self.days[-1] - self.days[0]).days < PLATEAU_DAYS

    def match(self, sheet: Sheet, id_column: str | None, notes: list[str]) -> list[str | None]:
        """The plot of each of the sheet's rows."""
        if self.unit != "image":
            column, plots = sheet.match(self.plots, sheet.find(id_column) if id_column else None)
        else:
            column = sheet.find(*IMAGE_COLUMNS) or sheet.require(*PLOT_COLUMNS)
            names, plots = list(self.plots), []
            find = PathMatcher(names)
            for row, cell in enumerate(sheet.columns[column]):
                if len(found := [names[index] for index in find(cell)]) > 1:
                    raise sheet.error(row, column, f"could be {some(found)}; add its folder")
                plots.append(found[0] if found else None)
            if not any(plots):
                raise _names_no_image(sheet, names)
        notes += sheet.unmatched_note(column, plots)
        return plots


def gather(runs: Sequence[RunCounts], options: YieldOptions, *, for_season: bool) -> Histories:
    """Plots come from the plot file, or else from a sheet of images, or else are the whole field.

    For a yield, each image is a plot where sheets name images, or where they have no place.
    """
    if not runs:
        raise UsageError("give at least one run")
    if twice := repeated(str(run.folder.resolve()) for run in runs):
        raise UsageError(f"given twice: {some(twice)}")
    flights = flights_of(runs)
    notes: list[str] = []
    has_plots = any(flight.counts.plots for flight in flights)
    id_names = [options.sheet_id] if options.sheet_id else PLOT_COLUMNS
    of_images = None
    if not has_plots:
        fitting = (s for s in options.sheets if s.has(*IMAGE_COLUMNS) and s.has(*id_names))
        of_images = next(fitting, None)
    others = [sheet for sheet in options.sheets if sheet is not of_images]
    for sheet in filter(gives_dates, others):
        flights = dated(flights, sheet, notes)
    of_plots = [sheet for sheet in others if sheet.has(*id_names) or not gives_dates(sheet)]

    unit: Unit = "plot"
    sheets: list[SheetPlots] = []
    if has_plots:
        sightings = list(_plots(flights, notes))
    elif of_images:
        sightings, plots = _images_by_sheet(flights, of_images, of_images.require(*id_names), notes)
        sheets.append((of_images, plots))
    elif for_season or not (of_plots or options.quadrats or _lack_ground(flights)):
        unit, sightings = "field", list(_field(flights, notes))
    else:
        unit = "image"
        images = (image for flight in flights for image in flight.counts.images)
        sightings = [(image.name, None, image) for image in images if not image.copy_of]

    by_plot = _by_plot(sightings, for_season, runs)
    find = IdMatcher(by_plot)
    design: dict[str, dict[str, str]] = {plot: {} for plot in by_plot}
    for run in runs:
        for plot, cells in run.design.items():
            design.get(find(plot) or plot, {}).update(cells)
    histories = Histories(unit, has_plots, by_plot, design, sheets, notes)
    sheets += [(sheet, histories.match(sheet, options.sheet_id, notes)) for sheet in of_plots]
    return histories


def _by_plot(
    sightings: Sequence[Sighting], needs_dates: bool, runs: Sequence[RunCounts]
) -> dict[str, dict[date, Observation]]:
    counted = [sighting for sighting in sightings if sighting[2].count is not None]
    if not counted:
        why = f" ({sightings[0][2].status})" if sightings else ""
        raise InputError(f"{some(str(run.folder) for run in runs)}: nothing has a count{why}")
    undated = [seen.name for _, day, seen in counted if day is None]
    if undated and (needs_dates or len(undated) < len(counted) or repeated(undated)):
        names = [str(flight) for flight in flights_of(runs) if flight.counts.day is None]
        raise InputError(
            f"no date is known for {some(names, 3)}; put it in the file's or folder's name, as "
            "2024-08-22, or give --sheet with the columns flight and date, or image, plot and date"
        )
    gathered: dict[str, dict[date, list[Observation]]] = defaultdict(lambda: defaultdict(list))
    for plot, day, seen in sightings:
        gathered[plot][day or UNDATED].append(seen)
    return {
        plot: {day: pooled(plot, days[day]) for day in sorted(days)}
        for plot, days in gathered.items()
    }


def _plots(flights: Sequence[RunFlight], notes: list[str]) -> Iterator[Sighting]:
    with_plots = {flight.run for flight in flights if flight.counts.plots}
    if bare := [str(flight.run) for flight in flights if flight.run not in with_plots]:
        raise InputError(f"{bare[0]}: has no plots, unlike other runs; count it with --plots")
    names: dict[str, None] = {}
    for _, of_run in groupby(flights, key=lambda flight: flight.run):
        find = IdMatcher(names)  # runs may have plot files that spell the IDs differently
        for flight in of_run:
            for seen in flight.counts.plots:
                names[name := find(seen.name) or seen.name] = None
                yield name, flight.counts.day, seen
    for flight in flights:
        if not flight.counts.plots:
            causes = (image.status for image in flight.counts.images if image.count is None)
            why = next(causes, "its images have no place on the ground")
            notes.append(f"{flight} shows no plot: {why}")
            if day := flight.counts.day:
                yield from ((name, day, Observation(name, None, status=why)) for name in names)


def _lack_ground(flights: Sequence[RunFlight]) -> bool:
    return all(flight.counts.ground is None for flight in flights)


def _field(flights: Sequence[RunFlight], notes: list[str]) -> Iterator[Sighting]:
    """A crop that is still heading is patchy, so the densest flight says how much ground it has."""
    counts = [flight.counts for flight in flights]
    figures = [
        (f.ground.density_per_m2, f.ground.area_m2, f.cropped_share) for f in counts if f.ground
    ]
    top_per_m2, top_m2, usual = max(filter(all, figures), default=(None, None, None))
    over = f", over the {usual:.0%} of their ground that bears the crop" if usual else ""
    notes.append(f"with no plots, the images are taken as one field, '{WHOLE_FIELD}'{over}")
    for flight in counts:
        if ground := flight.ground:
            share, own = usual or 1.0, flight.cropped_share
            if own and top_per_m2 and top_m2 and ground.area_m2 and ground.density_per_m2:
                is_headed = ground.density_per_m2 / own >= _HEADED * top_per_m2 / share
                is_other_ground = abs(ground.area_m2 / top_m2 - 1) > _SAME_AREA
                share = own if is_headed and is_other_ground else share
            cropped = replace(ground, area_m2=ground.area_m2 and ground.area_m2 * share)
            yield WHOLE_FIELD, flight.day, replace(cropped.times(1 / share), name=WHOLE_FIELD)
        elif flight.day or _lack_ground(flights):
            yield from ((WHOLE_FIELD, flight.day, i) for i in flight.images if not i.copy_of)
        else:
            notes.append(f"left out, with no date or place: {some(i.name for i in flight.images)}")


def _images_by_sheet(
    flights: Sequence[RunFlight], sheet: Sheet, plot_column: str, notes: list[str]
) -> tuple[list[Sighting], list[str | None]]:
    """Each image that the sheet gives a plot, on the sheet's date or its own; each row's plot."""
    image_column, date_column = sheet.require(*IMAGE_COLUMNS), sheet.find(*DATE_COLUMNS)
    plots = sheet.names(plot_column)
    days = sheet.dates(date_column) if date_column else [None] * len(plots)
    narrowed = flights_named(flights, sheet, columns_named(sheet.columns, FLIGHT_COLUMNS))
    images = [(at, image) for at, flight in enumerate(flights) for image in flight.counts.images]
    find = PathMatcher(image.name for _, image in images)

    rows: dict[int, int] = {}  # by the image's index
    for row, cell in enumerate(sheet.columns[image_column]):
        found = find(cell) if plots[row] else []
        if len(found) > 1:
            found = [index for index in found if images[index][0] in narrowed[row]] or found
        # With no date, one name may stand for that photo of every flight.
        if len(found) > 1 and (days[row] or len({images[i][0] for i in found}) < len(found)):
            fault = f"fits {len(found)} images; add its folder, or a column 'run'"
            raise sheet.error(row, image_column, fault)
        for index in found:
            if rows.setdefault(index, row) != row:
                raise sheet.error(row, image_column, f"repeats line {sheet.lines[rows[index]]}")
    unnamed = [image.name for index, (_, image) in enumerate(images) if index not in rows]
    if not rows:
        raise _names_no_image(sheet, unnamed)

    used = set(rows.values())
    matched = [plot if row in used else None for row, plot in enumerate(plots)]
    notes += sheet.unmatched_note(image_column, matched)
    if unnamed:
        notes.append(f"{sheet.path.name}: gives no plot for {some(unnamed)}")
    typed = zip(sheet.columns[plot_column], matched, strict=True)
    if respelt := dict.fromkeys(
        f"{cell} as {plot}" for cell, plot in typed if plot and cell != plot
    ):
        notes.append(f"{sheet.path.name}: read plot {some(respelt)}")
    named = {(str(plots[row]), days[row], images[index][1].name) for index, row in rows.items()}
    sightings = [
        (str(plots[row]), days[row] or flights[at].counts.day, image)
        for index, row in rows.items()
        for at, image in [images[index]]
        if (plots[row], days[row], image.copy_of) not in named
    ]
    if failed := [seen.name for _, _, seen in sightings if seen.count is None]:
        notes.append(f"no count for {some(failed)}")
    return sightings, matched


def _names_no_image(sheet: Sheet, images: Sequence[str]) -> InputError:
    return InputError(f"{sheet.path}: names none of the run's images, such as {some(images, 3)}")
