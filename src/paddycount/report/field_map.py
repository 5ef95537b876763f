"""The map's shapes, in the page's coordinates. North is up."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import shapely
import shapely.affinity
from numpy.typing import NDArray

from paddycount.mapping.ground import Ground
from paddycount.plots.counts import PlotCount
from paddycount.report.classes import Distribution, round_step_above
from paddycount.report.density_grid import density_grid
from paddycount.results.flight import Flight
from paddycount.results.rows import ImageRow

WIDTH, MOST_HEIGHT, LEAST_HEIGHT, MARGIN = 720, 620, 200, 24
MAX_MAP_CELLS = 40_000
PER_M2 = "panicles per m²"
_LETTER_WIDTH = 7.5  # of the labels' type


@dataclass(frozen=True)
class MapShape:
    path: str  # SVG path data
    title: str
    colour: str | None  # None where there is no value
    row: str  # the id of its line in a table
    label: tuple[str, float, float] | None = None  # text, x, y
    is_dark: bool = False


@dataclass(frozen=True)
class Cells:
    png: str  # base64, a pixel a cell
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class FieldMap:
    frame: "Frame"
    imagery: str  # SVG path data
    distribution: Distribution | None
    shapes: Sequence[MapShape] = field(default_factory=list)
    cells: Cells | None = None


class Frame:
    """From metres to the page."""

    def __init__(self, bounds_m: Sequence[float]) -> None:
        west, south, east, north = bounds_m
        self.scale = min(
            (WIDTH - 2 * MARGIN) / (east - west), (MOST_HEIGHT - 2 * MARGIN) / (north - south)
        )
        self.width = WIDTH
        self.height = max(LEAST_HEIGHT, round((north - south) * self.scale) + 2 * MARGIN)
        self._x = self.width / 2 - (west + east) / 2 * self.scale
        self._y = self.height / 2 + (south + north) / 2 * self.scale
        self.bar_m = round_step_above(self.width / 12 / self.scale)

    def place(self, east_m: float, north_m: float) -> tuple[float, float]:
        return round(self._x + east_m * self.scale, 1), round(self._y - north_m * self.scale, 1)

    def path(self, shape: shapely.Geometry) -> str:
        """Cropped to the frame, and with no detail finer than the page shows."""
        matrix = [self.scale, 0, 0, -self.scale, self._x, self._y]
        shape = shapely.affinity.affine_transform(shape, matrix)
        shape = shapely.clip_by_rect(shape, -2, -2, self.width + 2, self.height + 2).simplify(0.3)
        return "".join(
            "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in shapely.get_coordinates(ring)[:-1]) + "Z"
            for ring in shapely.get_rings(shapely.get_parts(shape))
        )


def draw_map(flight: Flight, first_plot: int, image_rows: Mapping[str, int]) -> FieldMap | None:
    """Plots if they have densities; else cells where each panicle is known once; else photos.

    Shapes link to the report's tables, in which the flight's plots start at row `first_plot`.
    """
    if (ground := flight.ground) is None:
        return None
    if any(plot.density_per_m2 is not None for plot in flight.plots):
        return _of_plots(flight.plots, first_plot, ground)
    if ground.area_m2 and (field_map := _of_cells(ground)):
        return field_map
    if shapely.area(ground.footprints).any():
        return _of_footprints(flight.images, image_rows, ground)
    return None


def _of_plots(plots: Sequence[PlotCount], first_row: int, ground: Ground) -> FieldMap:
    # Plots off the imagery are in view only if they are near those on it.
    seen = shapely.box(*shapely.total_bounds([plot.outline for plot in plots if plot.covered]))
    near = shapely.dwithin([plot.outline for plot in plots], seen, seen.length / 4)
    shown = [(number, plot) for number, plot in enumerate(plots) if near[number]]
    frame = Frame(shapely.total_bounds([plot.outline for _, plot in shown]))
    values = [plot.density_per_m2 for plot in plots if plot.density_per_m2 is not None]
    spread = Distribution.over(values, PER_M2, "plots")
    palette = spread.classes.colours

    shapes = []
    for number, plot in shown:
        value, label = plot.density_per_m2, None
        rank = None if value is None else int(spread.classes.index(value))
        # Twice the area over the perimeter is between half the short side and all of it.
        room = 2 * plot.outline.area / plot.outline.length * frame.scale
        if room * 1.4 > _LETTER_WIDTH * max(len(plot.plot), 2):
            label = (plot.plot, *frame.place(*plot.outline.representative_point().coords[0]))
        shapes.append(
            MapShape(
                frame.path(plot.outline),
                f"Plot {plot.plot}: " + (plot.status if value is None else f"{value:.0f} per m²"),
                None if rank is None else palette[rank],
                f"plot-{first_row + number}",
                label,
                is_dark=rank is not None and rank > len(palette) / 2,
            )
        )
    return FieldMap(frame, frame.path(ground.covered), spread, shapes)


def _of_cells(ground: Ground) -> FieldMap | None:
    grid, frame = density_grid(ground, MAX_MAP_CELLS), Frame(ground.covered.bounds)
    known = ~np.isnan(grid.per_m2)
    if not known.any():
        return None
    spread = Distribution.over(grid.per_m2[known].tolist(), PER_M2, f"squares of {grid.cell_m} m")
    bgr = spread.classes.rgb[spread.classes.index(grid.per_m2), ::-1]
    png = cv2.imencode(".png", np.dstack([bgr, known * np.uint8(255)]))[1].tobytes()
    height, width = (cells * grid.cell_m * frame.scale for cells in known.shape)
    cells = Cells(
        base64.b64encode(png).decode(), *frame.place(grid.west_m, grid.north_m), width, height
    )
    return FieldMap(frame, frame.path(ground.covered), spread, cells=cells)


def _of_footprints(images: Sequence[ImageRow], rows: Mapping[str, int], ground: Ground) -> FieldMap:
    frame = Frame(shapely.total_bounds(ground.footprints))
    has_density = any(row.density_per_m2 is not None for row in images)
    unit = PER_M2 if has_density else "panicles in a photo"
    found = {
        row.image: (rows[row.image], row.density_per_m2 if has_density else row.count)
        for row in images
    }
    placed = [(name, *found[name]) for name in ground.images]
    values = [value for *_, value in placed if value is not None]
    spread = Distribution.over(values, unit, "photos") if values else None
    palette = spread.classes.colours if spread else []
    outlines = np.array(ground.footprints, object)
    is_coloured = np.array([value is not None for *_, value in placed]) & ~shapely.is_empty(
        outlines
    )
    outlines[is_coloured] = _nearest_parts(outlines[is_coloured])
    shapes = [
        MapShape(
            frame.path(outline),
            name if value is None else f"{name}: {value:,.0f} {unit}",
            None if value is None or not spread else palette[int(spread.classes.index(value))],
            f"image-{number}",
        )
        for (name, number, value), outline in zip(placed, outlines, strict=True)
    ]
    return FieldMap(frame, "", spread, sorted(shapes, key=lambda shape: shape.colour is not None))


def _nearest_parts(footprints: NDArray[Any]) -> NDArray[Any]:
    """The part of each that is nearest its own middle; whole, the last would hide the rest."""
    middles = shapely.get_coordinates(shapely.centroid(footprints)).round(2)
    sites, site_of = np.unique(middles, axis=0, return_inverse=True)
    if len(sites) < 2:
        return footprints
    everywhere = shapely.box(*shapely.total_bounds(footprints))
    cells = shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=everywhere, ordered=True)
    own = shapely.make_valid(shapely.get_parts(cells))[site_of.ravel()]
    return np.asarray(shapely.intersection(footprints, own))
