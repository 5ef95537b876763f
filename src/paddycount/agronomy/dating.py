"""The flights of several runs in one list, with the dates that sheets give them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from paddycount.agronomy.counted import FlightCounts, RunCounts
from paddycount.agronomy.options import DATE_COLUMNS, FLIGHT_COLUMNS, IMAGE_COLUMNS
from paddycount.errors import InputError
from paddycount.tables import Sheet
from paddycount.tables.ids import columns_named, some
from paddycount.tables.paths import PathMatcher

_ENDING = ".folder"  # keeps `2024.08.22` from matching as `2024.08` with an extension


@dataclass(frozen=True)
class RunFlight:
    run: Path
    counts: FlightCounts

    def __str__(self) -> str:
        return f"{self.run}, flight {self.counts.name}"


def flights_of(runs: Sequence[RunCounts]) -> list[RunFlight]:
    return [RunFlight(run.folder, flight) for run in runs for flight in run.flights]


def gives_dates(sheet: Sheet) -> bool:
    return sheet.has(*DATE_COLUMNS) and sheet.has(*FLIGHT_COLUMNS, *IMAGE_COLUMNS)


def dated(flights: Sequence[RunFlight], sheet: Sheet, notes: list[str]) -> list[RunFlight]:
    """The flights, with the sheet's dates in place of their own."""
    date_column = sheet.require(*DATE_COLUMNS)
    columns = columns_named(sheet.columns, [*FLIGHT_COLUMNS, *IMAGE_COLUMNS])
    named = flights_named(flights, sheet, columns)
    days: dict[int, date] = {}
    for row, day in enumerate(sheet.dates(date_column)):
        if len(named[row]) > 1:
            could_be = some(str(flights[index]) for index in sorted(named[row]))
            raise sheet.error(row, columns[-1], f"could be several flights ({could_be}); name one")
        for index in named[row]:
            if day and days.setdefault(index, day) != day:
                raise sheet.error(row, date_column, f"is a second date for {flights[index]}")
    if not days:
        raise InputError(f"{sheet.path}: dates none of the flights: {some(map(str, flights))}")
    notes += sheet.unmatched_note(columns[-1], [str(found) if found else None for found in named])
    return [
        replace(flight, counts=replace(flight.counts, day=days.get(index, flight.counts.day)))
        for index, flight in enumerate(flights)
    ]


def flights_named(
    flights: Sequence[RunFlight], sheet: Sheet, columns: Sequence[str]
) -> list[set[int]]:
    """For each row, the flights that all these cells name: by run, by name, or by an image."""
    paths = [
        (index, f"{flight.run.absolute()}{rest}")
        for index, flight in enumerate(flights)
        for rest in (
            _ENDING,
            f"/{flight.counts.name}{_ENDING}",
            *(f"/{image.name}" for image in flight.counts.images),
        )
    ]
    in_run = PathMatcher(path for _, path in paths)

    def named(cell: str) -> set[int]:
        # A path from the user's disk leads to the image, and not into the run.
        spellings = cell.rstrip("/\\") + _ENDING, cell, Path(cell.replace("\\", "/")).name
        found = next(filter(None, map(in_run, spellings)), [])
        return {paths[index][0] for index in found}

    known = {cell: named(cell) for column in columns for cell in set(sheet.columns[column])}
    return [
        set(range(len(flights))).intersection(*(known[sheet.columns[c][row]] for c in columns))
        for row in range(len(sheet.lines))
    ]
