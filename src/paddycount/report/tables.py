"""counts.csv and detections.csv."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from paddycount.boxes import Detections
from paddycount.files import replacing
from paddycount.results.rows import ImageRow
from paddycount.tables import Cell, csv_line, write_csv

COUNTS_COLUMNS = (
    *("image", "count", "area_m2", "density_per_m2", "density_low", "density_high"),
    *("scale_source", "status", "taken", "copy_of", "warnings"),
    *("added", "removed", "checked_windows", "flight"),
)
DETECTIONS_COLUMNS = ("image", "x_min", "y_min", "x_max", "y_max", "score")
_ROWS_AT_ONCE = 20_000


def write_counts(path: Path, rows: Iterable[ImageRow]) -> None:
    write_csv(path, COUNTS_COLUMNS, ([_cell(getattr(r, c)) for c in COUNTS_COLUMNS] for r in rows))


def write_detections(path: Path, images: Iterable[tuple[str, Detections]]) -> None:
    """One format operation for many rows: a CSV writer would take a tenth of a photo's time."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_line(DETECTIONS_COLUMNS))
        for name, found in images:
            line = csv_line([name.replace("%", "%%"), *["%.1f"] * 4, "%.4f"])
            table = np.column_stack([found.boxes, found.scores])
            for first in range(0, len(table), _ROWS_AT_ONCE):
                rows = table[first : first + _ROWS_AT_ONCE]
                file.write(line * len(rows) % tuple(rows.ravel().tolist()))


def _cell(value: Cell | tuple[str, ...]) -> Cell:
    if isinstance(value, tuple):
        return " ".join(value)
    return float(f"{value:.7g}") if isinstance(value, float) else value
