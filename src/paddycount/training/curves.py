"""A training run's offline page of losses and validation figures."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from paddycount.report.rendering import write_page


def write_curves(path: Path, rows: Sequence[Mapping[str, float]]) -> None:
    """`rows` are those of curves.csv. A loss that is never above 0 was not in use."""
    names = dict.fromkeys(name for row in rows for name in row if name not in ("step", "minutes"))
    curves = {
        name: [(row["step"], row[name]) for row in rows if math.isfinite(row.get(name, math.nan))]
        for name in names
    }
    in_use = {
        name: points
        for name, points in curves.items()
        if points and (not name.endswith("_loss") or any(value for _, value in points))
    }
    write_page(path, "models/curves.html", curves=in_use, last=rows[-1])
