"""Layers for a GIS: a GeoPackage of panicles, plots and footprints, and a density GeoTIFF."""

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

from paddycount.files import replacing
from paddycount.mapping.ground import Ground
from paddycount.plots.counts import PlotCount
from paddycount.report.density_grid import density_grid
from paddycount.tables.ids import free_name

LAYER_FILES = ("layers.gpkg", "density.tif")
MAX_DENSITY_CELLS = 4_000_000
NO_DENSITY = -9999.0

_POINTS_PER_WRITE = 1_000_000  # about 150 MB; appending is slower than the first write

Columns = Mapping[str, NDArray[Any]]


def write_layers(folder: Path, ground: Ground, plots: Sequence[PlotCount] = ()) -> list[Path]:
    """Return the files written. Density needs a total and a scale; an earlier one is removed."""
    geopackage, geotiff = (folder / name for name in LAYER_FILES)
    # Built elsewhere, because pyogrio takes a "!" in the user's folder name for an archive.
    with tempfile.TemporaryDirectory() as scratch, replacing(geopackage) as partial:
        built = Path(scratch, geopackage.name)
        try:
            _write_geopackage(built, ground, plots)
        except (DataLayerError, DataSourceError) as error:
            raise OSError(f"{geopackage}: cannot be written ({error})") from error
        shutil.copyfile(built, partial)
    if ground.area_m2 is None:
        geotiff.unlink(missing_ok=True)
        return [geopackage]
    with replacing(geotiff) as partial:
        partial.write_bytes(_density_geotiff(ground))
    return [geopackage, geotiff]


def _write_geopackage(path: Path, ground: Ground, plots: Sequence[PlotCount]) -> None:
    def write(
        layer: str, kind: str, wkb: NDArray[Any], columns: Columns, append: bool = False
    ) -> None:
        pyogrio.raw.write(
            str(path),
            wkb,
            [np.ma.getdata(column) for column in columns.values()],
            list(columns),
            field_mask=[np.ma.getmaskarray(column) for column in columns.values()],
            layer=layer,
            append=append,
            driver="GPKG",
            geometry_type=kind,
            crs=ground.crs.to_wkt(),
            dataset_options={"VERSION": "1.2"},  # older QGIS warns of later versions
            layer_options={
                "FID": free_name("fid", columns, "_"),
                "GEOMETRY_NAME": free_name("geom", columns, "_"),
            },
        )

    names = np.array(ground.images, object)
    write("footprints", "MultiPolygon", _polygon_wkb(ground.footprints), {"image": names})
    if plots:
        outlines = _polygon_wkb([plot.outline for plot in plots])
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
        write(layer, "Point", _point_wkb(ground.points[part]), columns, append=start > 0)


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
