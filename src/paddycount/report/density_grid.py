"""Panicles per square metre on a grid, for the map and the density GeoTIFF."""

import math
from dataclasses import dataclass

import numpy as np
import rasterio.features
import shapely
from affine import Affine
from numpy.typing import NDArray

from paddycount.mapping.ground import Ground

MIN_CELL_COVERED = 0.2  # in a thinner sliver, one panicle would make a wild density


@dataclass(frozen=True)
class DensityGrid:
    per_m2: NDArray[np.float32]  # (rows, columns), north up; NaN where there is no imagery
    west_m: float
    north_m: float
    cell_m: int

    @property
    def transform(self) -> Affine:
        return Affine(self.cell_m, 0, self.west_m, 0, -self.cell_m, self.north_m)


def density_grid(ground: Ground, max_cells: int) -> DensityGrid:
    """Cells are 1 m square, or as many whole metres as keep their number near `max_cells`.

    Each cell's count is divided by the part of it that has imagery, so edges do not look thin.
    """
    west, south, east, north = ground.covered.bounds
    cell_m = max(1, math.ceil(math.sqrt((east - west) * (north - south) / max_cells)))
    rows, columns = (max(1, math.ceil(side / cell_m)) for side in (north - south, east - west))
    grid = DensityGrid(np.full((rows, columns), np.nan, np.float32), west, north, cell_m)

    x, y = ground.points.T
    row = ((north - y) / cell_m).astype(int).clip(0, rows - 1)
    column = ((x - west) / cell_m).astype(int).clip(0, columns - 1)
    counts = np.bincount(row * columns + column, minlength=rows * columns).reshape(rows, columns)
    area_m2 = _covered_areas(ground.covered, grid)
    np.divide(counts, area_m2, out=grid.per_m2, where=area_m2 >= MIN_CELL_COVERED * cell_m**2)
    return grid


def _covered_areas(covered: shapely.Geometry, grid: DensityGrid) -> NDArray[np.float64]:
    """Exact. Only cells that the outline crosses are cut, each from its own row's strip."""
    side, shape = grid.cell_m, grid.per_m2.shape
    parts = shapely.get_parts(covered)
    covered = shapely.multipolygons(parts[shapely.area(parts) > 0])
    inside = rasterio.features.rasterize([covered], shape, transform=grid.transform)
    crossed = rasterio.features.rasterize(
        [covered.boundary], shape, transform=grid.transform, all_touched=True
    )
    areas: NDArray[np.float64] = inside * float(side**2)
    for row in np.flatnonzero(crossed.any(axis=1)):
        columns = np.flatnonzero(crossed[row])
        west, north = grid.west_m + columns * side, grid.north_m - row * side
        strip = covered & shapely.box(west[0], north - side, west[-1] + side, north)
        cells = shapely.box(west, north - side, west + side, north)
        areas[row, columns] = shapely.area(shapely.intersection(cells, strip))
    return areas
