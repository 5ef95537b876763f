"""Layers for a GIS: a GeoPackage of panicles, plots and footprints, and a density GeoTIFF."""

import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS, Transformer

from paddycount.mapping.ground import Ground
from paddycount.plots.counts import PlotCount
from paddycount.report.density_grid import density_grid
from paddycount.results.flight import Flight
from paddycount.tables.ids import free_name

MAX_DENSITY_CELLS = 4_000_000
NO_DENSITY = -9999.0

_POINTS_PER_WRITE = 1_000_000  # about 150 MB; appending is slower than the first write

Columns = Mapping[str, NDArray[Any]]


def write_layers(folder: Path, flights: Sequence[Flight]) -> None:
    """Into an empty folder. A flight gets a density only if it has a total and a scale."""
    geopackage = folder / "layers.gpkg"
    placed = [(flight, flight.ground) for flight in flights if flight.ground]
    # Built elsewhere, because pyogrio takes a "!" in the user's folder name for an archive.
    with tempfile.TemporaryDirectory() as scratch:
        built, begun = Path(scratch, geopackage.name), set[str]()
        try:
            for flight, ground in placed:
                _add_flight(built, begun, flight, ground, placed[0][1].crs)
        except (DataLayerError, DataSourceError) as error:
            raise OSError(f"{geopackage}: cannot be written ({error})") from error
        shutil.copyfile(built, geopackage)
    names: list[str] = []
    for flight, ground in placed:
        if ground.area_m2 is not None:
            names.append(free_name(re.sub(r"[^\w-]", "_", flight.name)[-100:], names, "_"))
            name = "density.tif" if len(flights) == 1 else f"density-by-flight/{names[-1]}.tif"
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(_density_geotiff(ground))


def _add_flight(path: Path, begun: set[str], flight: Flight, ground: Ground, crs: CRS) -> None:
    """Flights share the layers, of which those in `begun` exist, and so one CRS."""
    move = None if ground.crs == crs else Transformer.from_crs(ground.crs, crs, always_xy=True)

    def polygons(shapes: Sequence[shapely.Geometry]) -> NDArray[Any]:
        moved = shapely.transform(shapes, move.transform, interleaved=False) if move else shapes
        return _polygon_wkb(moved)

    def write(layer: str, kind: str, wkb: NDArray[Any], columns: Columns) -> None:
        columns = {**columns, "flight": np.full(len(wkb), flight.name, object)}
        pyogrio.raw.write(
            str(path),
            wkb,
            [np.ma.getdata(column) for column in columns.values()],
            list(columns),
            field_mask=[np.ma.getmaskarray(column) for column in columns.values()],
            layer=layer,
            append=layer in begun,
            driver="GPKG",
            geometry_type=kind,
            crs=crs.to_wkt(),
            dataset_options={"VERSION": "1.2"},  # older QGIS warns of later versions
            layer_options={
                "FID": free_name("fid", columns, "_"),
                "GEOMETRY_NAME": free_name("geom", columns, "_"),
            },
        )
        begun.add(layer)

    names = np.array(ground.images, object)
    write("footprints", "MultiPolygon", polygons(ground.footprints), {"image": names})
    if plots := flight.plots:
        outlines = polygons([plot.outline for plot in plots])
        write("plots", "MultiPolygon", outlines, _plot_columns(plots))
    if ground.covered.is_empty:
        return
    # The name keeps anyone from summing points that overlapping photos each contributed.
    layer = "panicles_may_repeat" if ground.no_total else "panicles"
    for start in range(0, max(len(ground.points), 1), _POINTS_PER_WRITE):
        part = slice(start, start + _POINTS_PER_WRITE)
        columns = {
            "image": names[ground.image_index[part]],
            "score": ground.scores[part].astype(float).round(3),
        }
        points = ground.points[part]
        if move:
            points = np.column_stack(move.transform(*points.T))
        write(layer, "Point", _point_wkb(points), columns)


def _point_wkb(points: NDArray[np.float64]) -> NDArray[Any]:
    """In batches: a shapely point takes several times the memory of its WKB."""
    batches = np.array_split(points, len(points) // 50_000 + 1)
    return np.concatenate([shapely.to_wkb(shapely.points(batch)) for batch in batches])


def _polygon_wkb(shapes: Sequence[shapely.Geometry]) -> NDArray[Any]:
    polygons = ([p for p in shapely.get_parts(shape) if p.area > 0] for shape in shapes)
    return np.array([shapely.MultiPolygon(p).wkb if p else None for p in polygons], object)


def _plot_columns(plots: Sequence[PlotCount]) -> Columns:
    """plots.csv's columns, typed so that a GIS can colour by them; unknown is NULL."""
    rows = [plot.row() for plot in plots]
    columns: dict[str, NDArray[Any]] = {}
    for name in rows[0]:
        cells = [row[name] for row in rows]
        if any(isinstance(cell, str) for cell in cells):
            column: NDArray[Any] = np.array(cells, object)
        else:
            numbers = np.array([cell or 0 for cell in cells], int if name == "count" else float)
            column = np.ma.MaskedArray(numbers, [cell is None for cell in cells])
        columns[name] = column
    return columns


def _density_geotiff(ground: Ground) -> bytes:
    """Built in memory, because GDAL does not raise when a disk fills as it closes a file."""
    grid = density_grid(ground, MAX_DENSITY_CELLS)
    height, width = grid.per_m2.shape
    with rasterio.MemoryFile() as memory:
        with memory.open(
            driver="GTiff",
            width=width,
            height=height,
            count=1,
            dtype="float32",
            crs=ground.crs.to_wkt(),
            transform=grid.transform,
            nodata=NO_DENSITY,
            compress="deflate",
        ) as dataset:
            dataset.write(np.nan_to_num(grid.per_m2, nan=NO_DENSITY), 1)
            dataset.set_band_description(1, "visible panicles per m2")
        return bytes(memory.read())
