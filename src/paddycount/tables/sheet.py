"""A table with named columns, found in a sheet that may have titles and blank lines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from pathlib import Path
from statistics import median_high
from typing import TypeVar

from paddycount.errors import InputError
from paddycount.tables.cells import Line, read_pages
from paddycount.tables.ids import (
    ID_COLUMNS,
    PLOT_COLUMNS,
    IdMatcher,
    columns_named,
    free_name,
    name_key,
    one_spelling,
    some,
)
from paddycount.tables.values import (
    date_readings,
    decimal_marks,
    is_damaged,
    is_missing,
    parse_number,
)

Value = TypeVar("Value")
_MAX_TITLE_LINES = 50


@dataclass(frozen=True)
class Sheet:
    path: Path
    lines: list[int]  # each row's line in the file
    columns: dict[str, list[str]]  # cells stay text, so that `007` stays `007`

    def find(self, *names: str) -> str | None:
        """The column that goes by one of the names, whatever its case and punctuation.

        Where several do and their cells differ, none is chosen.
        """
        found = columns_named(self.columns, names)
        if any(self.columns[other] != self.columns[found[0]] for other in found):
            raise self.several(found, f"'{names[0]}'")
        return found[0] if found else None

    def has(self, *names: str) -> bool:
        return bool(columns_named(self.columns, names))

    def several(
        self, columns: Sequence[str], what: str, fix: str = "keep one, and rename the others"
    ) -> InputError:
        *others, last = (f"'{column}'" for column in columns)
        return InputError(
            f"{self.path}: {', '.join(others)} and {last} could each be {what}; {fix}"
        )

    def require(self, *names: str) -> str:
        if column := self.find(*names):
            return column
        raise InputError(f"{self.path}: has no column '{names[0]}', only: {some(self.columns, 20)}")

    def error(self, row: int, column: str, fault: str) -> InputError:
        where = f"{self.path}, line {self.lines[row]}, column '{column}'"
        return InputError(f"{where}: '{self.columns[column][row]}' {fault}")

    def names(self, column: str) -> list[str | None]:
        """Cells that name things, such as plots or genotypes, each thing in one spelling."""
        for row, cell in enumerate(self.columns[column]):
            if is_damaged(cell):
                raise self.error(row, column, "is not a name; a spreadsheet has changed it")
        return [None if is_missing(name) else name for name in one_spelling(self.columns[column])]

    def numbers(self, column: str) -> list[float | None]:
        return self._parsed(column, lambda text: parse_number(text, self._decimal_marks))

    def dates(self, column: str) -> list[date | None]:
        """One date such as 22/08/2024 settles the order of day and month for its column."""
        readings = self._parsed(column, cache(date_readings))
        orders = {order for reading in readings if reading for order in reading}
        for row, reading in enumerate(readings):
            if reading and not (orders := orders & reading.keys()):
                raise self.error(row, column, "has day and month in another order than above")
        for row, reading in enumerate(readings):
            if reading and len({reading[order] for order in orders}) > 1:
                raise self.error(row, column, "could be several dates; write it as 2024-08-22")
        return [reading[min(orders)] if reading else None for reading in readings]

    def match(self, ids: Iterable[str], column: str | None = None) -> tuple[str, list[str | None]]:
        """The column that holds these plots' IDs, and the plot of each row (None: no such plot).

        Unless named, it is the column that matches most plots. One that is not named like an ID
        must match by more than plain numbers, which entry or row numbers would do as well.
        """
        ids = list(ids)
        find = IdMatcher(ids)
        if column:
            candidates = [self.require(column)]
        else:
            candidates = columns_named(self.columns, PLOT_COLUMNS)
            candidates = candidates or columns_named(self.columns, ID_COLUMNS)
            if not any(id_.isdigit() for id_ in ids):
                candidates += [name for name in self.columns if name not in candidates]
        matches = {name: [find(cell) for cell in self.columns[name]] for name in candidates}
        found = {name: len({*plots} - {None}) for name, plots in matches.items()}
        best = max(found, key=found.__getitem__, default=None)
        if best and not any(matches[best]) and (column or columns_named([best], PLOT_COLUMNS)):
            raise InputError(
                f"{self.path}: the IDs in its column {best!r} ({some(self.columns[best], 3)}) "
                f"match none of the plots ({some(ids, 3)})"
            )
        if best is None or not any(matches[best]):
            raise InputError(
                f"{self.path}: found no column of plot IDs such as {some(ids, 3)} among "
                f"{some(self.columns, 20)}; name it 'plot' or give --sheet-id"
            )
        if rivals := [n for n in found if found[n] == found[best] and matches[n] != matches[best]]:
            raise self.several([best, *rivals], "the plot IDs", "choose one with --sheet-id")
        return best, matches[best]

    def rows_by_plot(self, column: str, plots: Sequence[str | None]) -> dict[str, int]:
        """Each plot's row, from the result of `match`, where a plot may have only one."""
        rows: dict[str, int] = {}
        for row, plot in enumerate(plots):
            if plot is not None and rows.setdefault(plot, row) != row:
                raise self.error(row, column, f"repeats the plot of line {self.lines[rows[plot]]}")
        return rows

    def unmatched_note(self, column: str, plots: Sequence[str | None]) -> list[str]:
        """A note on the rows that `match` found no plot for, if there are any."""
        rows = [row for row, plot in enumerate(plots) if plot is None]
        names = [self.columns[column][row] or f"line {self.lines[row]}" for row in rows]
        return [f"{self.path.name}: rows that match nothing: {some(names)}"] if names else []

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks(cell for cells in self.columns.values() for cell in cells)

    def _parsed(self, column: str, parse: Callable[[str], Value]) -> list[Value | None]:
        values: list[Value | None] = []
        for row, text in enumerate(self.columns[column]):
            try:
                values.append(None if is_missing(text) else parse(text))
            except ValueError as error:
                raise self.error(row, column, str(error)) from None
        return values


def read_sheet(path: Path | str, expected: Iterable[str] = PLOT_COLUMNS) -> Sheet:
    """Read a CSV or xlsx table. Names in `expected` mark its header, and its worksheet."""
    path = Path(path)
    keys = {name_key(name) for name in expected}

    def header_rank(line: Line, usual_width: int) -> tuple[bool, int, bool]:
        filled = sum(map(bool, line.cells))
        known = len(keys & {name_key(cell) for cell in line.cells})
        is_wide = filled >= usual_width or (filled == usual_width - 1 and not line.cells[0])
        return known > 0 and 2 * filled > usual_width, known, is_wide

    candidates = []
    for page in read_pages(path):
        usual_width = median_high(sum(map(bool, line.cells)) for line in page)
        top = enumerate(page[:_MAX_TITLE_LINES])
        candidates += [(header_rank(line, usual_width), page, at) for at, line in top]
    _, page, at = max(candidates, key=lambda candidate: candidate[0])
    header = page[at].cells
    body = [line for line in page[at + 1 :] if line.cells != header]
    if not body:
        raise InputError(f"{path}: has no rows under its header")
    return Sheet(path, [line.number for line in body], _columns(path, header, body))


def _columns(path: Path, header: list[str], body: list[Line]) -> dict[str, list[str]]:
    for line in body:
        if len(line.cells) > len(header):
            raise InputError(
                f"{path}, line {line.number}: '{line.cells[-1]}' is under no column name; "
                "name its column, or quote a value that holds the separator"
            )
    columns: dict[str, list[str]] = {}
    for index, name in enumerate(header):
        cells = [line.cells[index] if index < len(line.cells) else "" for line in body]
        if name or any(cells):
            # The prefix keeps a repeated name's key, so that `find` refuses to choose.
            name = " ".join(name.split()) or f"column_{index + 1}"
            columns[free_name(name, columns, "_")] = cells
    return columns
