"""A field map: plot IDs in a sheet, arranged like the field.

A heading taken for a plot shifts and shrinks every plot. So headings and titles are passed over
only where nothing else could be meant, and a line that might be either is refused.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from paddycount.errors import InputError
from paddycount.plots.grid import IdGrid
from paddycount.plots.plot_map import MAX_PLOTS
from paddycount.tables.cells import Line, read_pages
from paddycount.tables.ids import plain_name, repeated, some
from paddycount.tables.values import is_damaged, is_missing

Cells = NDArray[np.object_]  # of text, by row and column

_HEADING = re.compile(r"(col(umn)?|range|row|rep(licate)?|block|pass|bed)[\W_]*\d+|第?\d+[列行排]")
_EDGES = {"first row": 0, "last column": 1, "last row": 2, "first column": 3}  # as quarter turns


def read_field_map(path: Path | str) -> IdGrid:
    """Read plot IDs from a sheet that is arranged like the field.

    Args:
        path: A CSV or xlsx file. Empty and `NA` cells hold no plot. A title, and headings such
            as `Range 1` and `Col 1`, are passed over.

    Returns:
        The IDs by range and column, for `lay_out_plots`, with "" where there is no plot.
    """
    path = Path(path)
    lines = [Line(n, list(map(_as_id, cells))) for n, cells in read_pages(path)[0]]
    if len(lines) * max(len(line.cells) for line in lines) > 2 * MAX_PLOTS:
        raise InputError(f"{path}: the limit is {MAX_PLOTS:,} plots")
    lines = _without_titles(path, lines)
    for line in lines:
        if spoilt := next(filter(is_damaged, line.cells), None):
            raise InputError(f"{path}, line {line.number}: '{spoilt}' is not a plot ID")
    for above, line in pairwise(lines):
        if line.number > above.number + 1:
            raise InputError(
                f"{path}, line {above.number + 1}: is blank; delete it, "
                "or fill it with NA if it is a range without plots"
            )
    margin = min(next((n for n, cell in enumerate(line.cells) if cell), 0) for line in lines)
    width = max(len(line.cells) for line in lines)
    cells = np.array([[*line.cells, *[""] * width][margin:width] for line in lines], object)
    rows = _without_headings(path, cells).tolist()
    ids = [["" if is_missing(cell) else cell for cell in row] for row in rows]
    if twice := repeated(id_ for row in ids for id_ in row if id_):
        raise InputError(
            f"{path}: repeats {some(twice)}; a field map has each plot's ID once, and NA for "
            "fillers. If some of these are headings, delete them."
        )
    return ids


def _as_id(cell: str) -> str:
    return re.sub(r"^(\d+)[.,]0$", r"\1", plain_name(cell).strip())


def _without_titles(path: Path, lines: list[Line]) -> list[Line]:
    """Titles and footnotes are short lines of words, above or below the full ones."""
    width = max(len(line.cells) for line in lines)
    full = [
        at
        for at, (_, cells) in enumerate(lines)
        if len(cells) == width or sum(map(_is_heading, cells)) > 1
    ]
    ids = _present(cell for at in full for cell in lines[at].cells if not _is_heading(cell))
    patterns = set(map(_pattern, ids))
    largest = max((int(id_) for id_ in ids if id_.isdecimal()), default=0)

    def is_title(line: Line) -> bool:
        cells = _present(line.cells)
        strange = [
            cell
            for cell in cells
            if _pattern(cell) not in patterns or (cell.isdecimal() and int(cell) > 2 * largest + 9)
        ]
        if strange and not any(" " in id_ for id_ in ids) and re.search("[ :]", strange[0]):
            return True
        if strange:
            raise InputError(
                f"{path}, line {line.number}: '{strange[0]}' may be a title or heading. If so, "
                "delete it; if it is a plot, fill the rest of its line with NA."
            )
        return False

    first, last = 0, len(lines) - 1
    while first < full[0] and is_title(lines[first]):
        first += 1
    while last > full[-1] and is_title(lines[last]):
        last -= 1
    return lines[first : last + 1]


def _without_headings(path: Path, cells: Cells) -> Cells:
    corner, top, left = cells[0, 0], cells[0, 1:], cells[1:, 0]
    if not re.search(r"\d", corner) and _counts_off(top) and _counts_off(left):
        return cells[1:, 1:]
    for turns in _EDGES.values():
        turned = np.rot90(cells, turns)
        line, inner = _present(turned[0]), _present(turned[1:].ravel().tolist())
        named = sum(map(_is_heading, line))
        if named >= max(len(line) - 1, 2) and not all(map(_is_heading, inner)):
            cells = np.rot90(turned[1:], -turns)
    for edge, turns in _EDGES.items():
        line, *rest = map(_present, np.rot90(cells, turns))
        if line and any(rest) and _may_be_headings(line, rest):
            raise InputError(
                f"{path}: its {edge} ({some(line, 3)}) may be headings. If so, delete it; if it "
                "holds plots, add the headings Col 1, Col 2, ... and Range 1, Range 2, ..."
            )
    return cells


def _may_be_headings(line: list[str], rest: list[list[str]]) -> bool:
    ids = [id_ for other in rest for id_ in other]
    patterns = Counter(map(_pattern, ids))
    if not patterns.keys().isdisjoint(map(_pattern, line)):
        # 1, 2, 3 are plots if the numbers go on from there, and not from 101.
        numbers = [int(id_) for id_ in ids if id_.isdecimal()]
        is_plain = all(map(str.isdecimal, line)) and len(line) > 1 and _counts_off(line)
        return is_plain and min(numbers) > 2 * len(line) + 1
    # In A1, A2 over B1, B2, every line has a pattern of its own.
    lettered = {id_[0].upper() for id_ in [*line, *ids] if re.fullmatch(r"[A-Za-z]\d+", id_)}
    if lettered == set(ascii_uppercase[: len(rest) + 1]):
        return False
    is_uniform = len(ids) > 1 and 2 * max(patterns.values()) > len(ids)
    return is_uniform or (len(line) > 1 and _counts_off(line))


def _counts_off(cells: Sequence[str] | Cells) -> bool:
    """Whether the cells run 1, 2, 3 or V1, V2, V3 or A, B, C, either way. Python starts at 0."""
    if len(cells) and all(re.fullmatch("[A-Za-z]", cell) for cell in cells):
        numbers = [ord(cell.upper()) - ord("A") + 1 for cell in cells]
    else:
        digits = [re.findall(r"\d+", cell) for cell in cells]
        if len(set(map(_pattern, cells))) != 1 or len(digits[0]) != 1:
            return False
        numbers = [int(found[0]) for found in digits]
    rising = list(range(min(numbers), min(numbers) + len(numbers)))
    return rising[0] <= 1 and numbers in (rising, rising[::-1])


def _is_heading(cell: str) -> bool:
    return bool(_HEADING.fullmatch(cell.casefold()))


def _pattern(cell: str) -> str:
    """What IDs of one series share: `T24-001` and `T24-002` are both `T0-0`."""
    return re.sub(r"\d+", "0", cell)


def _present(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if not is_missing(cell)]
