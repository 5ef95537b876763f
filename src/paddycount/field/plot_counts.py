"""Panicles per plot, and the table of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import shapely
from numpy.typing import NDArray

from paddycount.field.plots import PlotMap
from paddycount.tables import Cell, write_csv

if TYPE_CHECKING:
    from paddycount.field.ground import Ground

MIN_COVERED = 0.5  # under this, the part seen does not speak for the plot
PLOTS_CSV_COLUMNS = (
    *("plot", "count", "area_m2", "covered", "density_per_m2"),
    *("density_low", "density_high", "status"),
)

Outlines = NDArray[Any]  # of shapely geometries


@dataclass(frozen=True)
class PlotCount:
    plot: str
    outline: shapely.Geometry  # as counted: in the ground's CRS, buffered; may be empty
    attributes: dict[str, str]  # the plot file's columns, renamed where they would collide
    count: int | None = None  # visible panicles on the part with imagery
    area_m2: float | None = None  # of the part with imagery
    covered: float | None = None  # that part's share of the outline, 0 to 1
    density_per_m2: float | None = None
    density_low: float | None = None
    density_high: float | None = None
    status: str = "ok"

    def row(self) -> dict[str, Cell]:
        """The plot's line in plots.csv."""
        return {name: getattr(self, name) for name in PLOTS_CSV_COLUMNS} | self.attributes


def count_plots(plots: PlotMap, ground: Ground, buffer_m: float = 0.0) -> list[PlotCount]:
    raise NotImplementedError


def write_plot_counts(path: Path, counts: Sequence[PlotCount]) -> None:
    write_csv(path, list(counts[0].row()), (count.row() for count in counts))
