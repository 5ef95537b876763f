"""CSV and xlsx files as rows of text, before any header is looked for."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from paddycount.errors import InputError
from paddycount.tables.writing import unguard

MAX_BYTES = 100_000_000  # of a CSV file, or of an xlsx file unpacked
MAX_CELLS = 5_000_000
_SEPARATORS = "\t;|,"  # a tie goes to the earlier, because commas also occur in numbers


class Line(NamedTuple):
    number: int  # from 1, as the user's editor shows it
    cells: list[str]  # trimmed, with no empty ones at the end


def read_pages(path: Path) -> list[list[Line]]:
    """The lines that are not blank: of a CSV file, or of each visible worksheet."""
    suffix = path.suffix.lower()
    if suffix in {".xls", ".ods", ".numbers"}:
        raise InputError(f"{path}: {suffix} files are not read; save it as .xlsx or CSV")
    try:
        pages = _read_workbook(path) if suffix in {".xlsx", ".xlsm"} else [_read_csv(path)]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as 'CSV UTF-8' or .xlsx") from error
    except (csv.Error, zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as a sheet ({error})") from error
    if not any(pages):
        raise InputError(f"{path}: is empty")
    return [page for page in pages if page]


def _read_csv(path: Path) -> list[Line]:
    _check_size(path.stat().st_size)
    text = path.read_text(encoding="utf-8-sig")  # also turns CR and CRLF into LF
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's own way to name the separator
        separator, text = hint[1], text[hint.end() - 1 :]
    else:
        separator = max(_SEPARATORS, key=lambda mark: _evenness(text[:50_000], mark))
    rows = _split(text, separator, strict=True)  # or an open quote would swallow the rest
    return _lines([unguard(cell.strip()) for cell in row] for row in rows)


def _split(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _evenness(text: str, separator: str) -> int:
    """How many lines the separator cuts into the same number of cells."""
    widths = Counter(len(row) for row in islice(_split(text, separator), 200) if len(row) > 1)
    return max(widths.values(), default=0)


def _read_workbook(path: Path) -> list[list[Line]]:
    import openpyxl  # slow to import, and most sheets are CSV

    with zipfile.ZipFile(path) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
    pages = []
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # on styles it drops
        book: Any = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some writers state them wrongly
                pages.append(_lines(list(map(_shown, row)) for row in sheet.iter_rows()))
    return pages


def _shown(cell: Any) -> str:
    """A workbook cell as text that keeps its meaning: `007` for 7 formatted as `000`."""
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, int | float) and not isinstance(value, bool):
        if re.fullmatch("0+", cell.number_format) and value == int(value):
            return str(int(value)).zfill(len(cell.number_format))
        return f"{value * 100:.15g}%" if cell.number_format.endswith("%") else f"{value:.15g}"
    return "" if value is None else str(value).strip()


def _lines(rows: Iterable[list[str]]) -> list[Line]:
    lines, total = [], 0
    for number, cells in enumerate(rows, 1):
        if (total := total + len(cells) + 1) > MAX_CELLS:
            raise ValueError(f"the limit is {MAX_CELLS:,} cells")
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            lines.append(Line(number, cells))
    return lines


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"the limit is {MAX_BYTES // 10**6} MB")
