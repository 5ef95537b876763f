"""Where a mosaic lies on the earth, and which of its pixels hold imagery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
import rasterio.features
import rasterio.transform
import shapely
import shapely.affinity
from affine import Affine
from numpy.typing import ArrayLike, NDArray
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import CRSError

from paddycount.imagery.mosaic_chunks import (
    Chunk,
    Level,
    power_of_two_above,
    shrunk,
    without_georeference_warning,
)
from paddycount.imagery.mosaic_files import projection_files
from paddycount.imagery.raster import Pixels, Size, Window

THUMBNAIL_PX = 2048
MAX_OUTLINE_STEP_PX = 8  # of the full-size image
_MOST_WARP_PX = 2  # by which control points may miss the plane that is fitted to them
_SPECK_STEPS = 16  # a smaller hole is a black shadow, not a gap in the imagery


@dataclass(frozen=True)
class MosaicExtent:
    """All that is needed of a mosaic once it is counted. Survives a round trip through JSON."""

    crs: str | None  # WKT
    transform: tuple[float, ...]  # from pixels to the CRS, as `Affine`'s first six
    outline: str  # of the imagery, in pixels, as WKT
    valid_pixels: float
    area_m2: float | None

    def locate(self, pixels: NDArray[np.floating], crs: CRS | str) -> NDArray[np.float64]:
        """(n, 2) pixel positions as east and north in another CRS."""
        transformer = Transformer.from_crs(self.crs, crs, always_xy=True)
        return np.column_stack(transformer.transform(*moved(pixels, self.transform).T))


def moved(points: ArrayLike, transform: Sequence[float]) -> NDArray[np.float64]:
    """(n, 2) points under an `Affine`, whose own operator differs between its releases."""
    a, b, c, d, e, f = transform[:6]
    x, y = np.asarray(points, np.float64).T
    return np.column_stack([a * x + b * y + c, d * x + e * y + f])


class Georeference(NamedTuple):
    crs: str
    pixel_area_m2: float
    pixel_aspect: float  # the long side over the short, on the ground


def read_placement(dataset: rasterio.DatasetReader, path: Path) -> tuple[str | None, Affine]:
    """The CRS as WKT, and the transform from pixels to it: the identity if there is none."""
    crs, transform = dataset.crs, dataset.transform
    points, points_crs = dataset.gcps
    if transform.is_identity and len(points) > 1:
        crs, transform = points_crs or crs, rasterio.transform.from_gcps(points)
        pixels = np.array([(point.col, point.row) for point in points])
        places = np.array([(point.x, point.y) for point in points])
        if transform.is_degenerate or abs(moved(places, ~transform) - pixels).max() > _MOST_WARP_PX:
            raise ValueError("its control points bend it; resample it with gdalwarp")
    if crs:
        return crs.to_wkt(version="WKT2_2019"), transform
    for file in projection_files(path):  # GDAL reads the world file, but not the .prj beside it
        try:
            return _as_wkt(file.read_text("utf-8-sig", "replace")), transform
        except CRSError as error:
            raise ValueError(f"{file.name} holds no coordinate system that is known") from error
    return None, transform


@lru_cache(maxsize=8)  # Esri's WKT is slow to parse, and each tile has a copy
def _as_wkt(definition: str) -> str:
    return CRS.from_user_input(definition).to_wkt()


def read_georeference(wkt: str | None, transform: Affine, size: Size) -> Georeference | None:
    """A pixel is measured on the ellipsoid, whatever the CRS's unit or distortion.

    None without a CRS that is tied to the earth: a stitcher's local metres can be of any size.
    """
    if not wkt or transform.is_identity:
        return None
    crs = CRS.from_wkt(wkt).to_2d()
    if not (crs.is_projected or crs.is_geographic):
        return None
    step = 100
    x, y = size.width / 2, size.height / 2
    places = moved([(x, y), (x + step, y), (x, y + step)], transform)
    to_degrees = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    lon, lat = to_degrees.transform(*places.T)
    azimuths, _, lengths = Geod(ellps="WGS84").inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])
    area_m2 = lengths.prod() / step**2 * abs(math.sin(math.radians(azimuths[0] - azimuths[1])))
    if not area_m2 > 0:
        raise ValueError(f"its coordinates do not fit its CRS, {crs.name}")
    return Georeference(crs.to_wkt(), float(area_m2), float(lengths.max() / lengths.min()))


class Coverage:
    """The imagery's outline and a thumbnail, gathered from one level's chunks as they are read.

    A mosaic with no overviews is thus decompressed only once. The result depends on the file
    alone, and not on the order or the zoom of the reading.
    """

    def __init__(self, levels: list[Level]) -> None:
        self._full_size = full = levels[0].size
        mean_side = math.sqrt(full.width * full.height)
        step = min(MAX_OUTLINE_STEP_PX, power_of_two_above(mean_side / THUMBNAIL_PX))
        fine_enough = [level for level in levels if level.size.width >= full.width // step]
        self.level = min(fine_enough, key=lambda level: level.size.width)
        self._step = power_of_two_above(0.99 * step * self.level.size.width / full.width)
        self._shrink = power_of_two_above(max(self.level.size) / THUMBNAIL_PX)
        width, height = (-(-side // self._shrink) for side in self.level.size)
        self.thumbnail: Pixels = np.zeros((height, width, 3), np.uint8)
        self._outlines: dict[Window, shapely.Geometry] = {}

    def missing(self) -> list[Window]:
        windows = self.level.chunks_under(Window(0, 0, *self.level.size))
        return [window for window in windows if window not in self._outlines]

    def add(self, window: Window, chunk: Chunk | None) -> None:
        if window in self._outlines:
            return
        if chunk is None:
            self._outlines[window] = shapely.Polygon()
            return
        small = shrunk(chunk.pixels, self._shrink)
        left, top = window.left // self._shrink, window.top // self._shrink
        self.thumbnail[top : top + small.shape[0], left : left + small.shape[1]] = small
        outline = shapely.box(*window)
        if chunk.mask is not None:
            outline &= self._trace(window, chunk.mask)
        self._outlines[window] = outline

    def outline(self) -> shapely.Geometry:
        """In pixels of the full-size image."""
        parts = shapely.get_parts([self._outlines[window] for window in sorted(self._outlines)])
        whole = shapely.union_all(parts[shapely.area(parts) > 0]).simplify(0)
        x, y = (full / part for full, part in zip(self._full_size, self.level.size, strict=True))
        return shapely.affinity.scale(whole, x, y, origin=(0, 0))

    def _trace(self, window: Window, mask: NDArray[np.uint8]) -> shapely.Geometry:
        valid = (shrunk(mask, self._step) > 127).astype(np.uint8)
        to_level = Affine(self._step, 0, window.left, 0, self._step, window.top)
        with without_georeference_warning():
            if valid.size > _SPECK_STEPS:
                valid = rasterio.features.sieve(valid, _SPECK_STEPS)
            traced = list(rasterio.features.shapes(valid, mask=valid, transform=to_level))
        parts = [shapely.geometry.shape(shape) for shape, _ in traced]
        return shapely.make_valid(shapely.MultiPolygon(parts))
