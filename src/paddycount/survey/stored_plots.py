"""A run's plots as its store holds them. The GIS libraries load only for a run that has some."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from paddycount.plots.plot_map import PlotMap


def plots_to_json(plots: PlotMap) -> dict[str, Any]:
    rows = [[plot.id, plot.outline.wkb_hex, plot.attributes] for plot in plots.plots]
    return {"crs": plots.crs.to_wkt(), "plots": rows, "notes": plots.notes}


def plots_from_json(stored: dict[str, Any]) -> PlotMap:
    import shapely
    from pyproj import CRS

    from paddycount.plots.plot_map import Plot, PlotMap

    plots = [Plot(id_, shapely.from_wkb(wkb), columns) for id_, wkb, columns in stored["plots"]]
    return PlotMap(CRS.from_wkt(stored["crs"]), plots, tuple(stored["notes"]))
