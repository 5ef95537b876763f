"""Writing CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path

from paddycount.files import replacing

Cell = str | int | float | date | None

# Earlier apostrophes are part of the pattern so that `unguard` is an exact inverse.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?([eE][+-]?\d+)?")


def write_csv(
    path: Path, columns: Sequence[str], rows: Iterable[Sequence[Cell] | Mapping[str, Cell]]
) -> None:
    """Write UTF-8 CSV, whole or not at all. Rows are streamed; numbers are written as given.

    A row is a sequence in the order of `columns`, or a mapping whose missing keys are empty.
    None and NaN are empty. Text that a spreadsheet would run gets a leading apostrophe.
    """
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_guard, columns))
        for row in rows:
            writer.writerow(map(_guard, map(row.get, columns) if isinstance(row, Mapping) else row))


def csv_line(cells: Iterable[Cell]) -> str:
    """One row as `write_csv` writes it, with its line end."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_guard, cells))
    return line.getvalue()


def _guard(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell if cell == cell else None  # only NaN differs from itself
    return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell


def unguard(text: str) -> str:
    """The text that `write_csv` was given."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
