"""Layers for a GIS: a GeoPackage of panicles, plots and footprints, and a density GeoTIFF."""

from collections.abc import Sequence
from pathlib import Path

from paddycount.field.ground import Ground
from paddycount.field.plot_counts import PlotCount


def write_layers(folder: Path, ground: Ground, plots: Sequence[PlotCount] = ()) -> list[Path]:
    return []
