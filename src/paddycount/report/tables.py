"""counts.csv and detections.csv."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Detections
from paddycount.files import replacing
from paddycount.report.content import ImageRow
from paddycount.tables import Cell, csv_line, write_csv

COUNTS_COLUMNS = (
    *("image", "count", "area_m2", "density_per_m2", "density_low", "density_high"),
    *("scale_source", "status", "taken", "copy_of", "warnings"),
)
DETECTIONS_COLUMNS = ("image", "x_min", "y_min", "x_max", "y_max", "score")
_ROWS_AT_ONCE = 20_000


def write_counts(path: Path, rows: Iterable[ImageRow]) -> None:
    write_csv(path, COUNTS_COLUMNS, ([_cell(getattr(r, c)) for c in COUNTS_COLUMNS] for r in rows))


def write_detections(path: Path, images: Iterable[tuple[str, Detections]]) -> None:
    """Rows are laid out as arrays of bytes: a CSV writer would take a tenth of a photo's time."""
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(csv_line(DETECTIONS_COLUMNS).encode())
        for name, found in images:
            line = csv_line([name]).encode()
            cell = line.rstrip(b"\r\n")
            start, end = (np.frombuffer(part, np.uint8) for part in (cell, line[len(cell) :]))
            for first in range(0, len(found), _ROWS_AT_ONCE):
                some = found[first : first + _ROWS_AT_ONCE]
                numbers = _numerals(some.boxes, 6, 1), _numerals(some.scores[:, None], 1, 4)
                repeats = len(some), 1
                rows = np.hstack([np.tile(start, repeats), *numbers, np.tile(end, repeats)])
                file.write(rows.tobytes().replace(b"\0", b""))


def _numerals(values: NDArray[np.float32], digits: int, decimals: int) -> NDArray[np.uint8]:
    """Each row of values from 0 to under 10^digits as ",12.5,3.0", padded with zero bytes."""
    rest = np.rint(values.astype(np.float64) * 10**decimals).astype(np.uint32)
    text = np.zeros((*values.shape, digits + decimals + 2), np.uint8)
    text[..., 0], text[..., digits + 1] = b",."
    for column in (*range(digits + decimals + 1, digits + 1, -1), *range(digits, 0, -1)):
        numeral = rest % 10 + ord("0")
        text[..., column] = numeral * (rest > 0) if column < digits else numeral
        rest //= 10
    return text.reshape(len(values), -1)


def _cell(value: Cell | tuple[str, ...]) -> Cell:
    if isinstance(value, tuple):
        return " ".join(value)
    return float(f"{value:.7g}") if isinstance(value, float) else value
