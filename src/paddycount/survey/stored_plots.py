"""A run's plots as its store holds them. The GIS libraries load only for a run that has some."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paddycount.plots.plot_map import PlotMap


def plots_to_json(plots: PlotMap) -> dict[str, Any]:
    return plots.to_json()


def plots_from_json(stored: dict[str, Any]) -> PlotMap:
    from paddycount.plots.plot_map import PlotMap

    return PlotMap.from_json(stored)
