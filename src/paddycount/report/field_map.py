"""What a flight's map shows, in the map's own units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from paddycount.mapping.ground import Ground
from paddycount.plots.counts import PlotCount
from paddycount.report.classes import PER_M2, Distribution
from paddycount.report.density_grid import density_grid
from paddycount.report.frame import Frame
from paddycount.report.gallery import as_text
from paddycount.report.map_labels import label_steps
from paddycount.results.flight import Flight
from paddycount.results.pictures import Backdrop
from paddycount.results.rows import ImageRow

MAX_MAP_CELLS = 40_000
_PLOT_DETAIL = 0.02  # plots are zoomed in on


class Label(NamedTuple):
    text: str
    left: float  # of its middle, in percent of the map
    top: float
    step: int  # see `label_steps`
    is_on_dark: bool


class MapShape(NamedTuple):
    path: str  # SVG path data
    title: str
    colour: str | None  # None where there is no value
    row: str  # the id of its line in a table
    label: Label | None = None


class MapImage(NamedTuple):
    data: str  # base64
    transform: str  # of the unit square


@dataclass(frozen=True)
class FieldMap:
    frame: Frame
    imagery: str  # SVG path data
    distribution: Distribution | None
    shapes: Sequence[MapShape] = ()
    cells: MapImage | None = None  # a PNG with a pixel for each cell
    backdrop: MapImage | None = None  # a JPEG
    given: str = ""  # SVG path data of the plots before the grid was fitted


def draw_map(
    flight: Flight,
    first_plot: int,
    image_rows: Mapping[str, int],
    plot_densities: Distribution | None,
    backdrop: Backdrop | None,
) -> FieldMap | None:
    """Plots if they are on the imagery; else cells where each panicle is known once; else photos.

    Shapes link to the report's tables, in which the flight's plots start at row `first_plot`.
    """
    if (ground := flight.ground) is None:
        return None
    if field_map := _of_plots(flight.plots, first_plot, ground, plot_densities, backdrop):
        return field_map
    if ground.area_m2 and (field_map := _of_cells(ground)):
        return field_map
    if shapely.area(ground.footprints).any():
        return _of_footprints(flight.images, image_rows, ground)
    return None


def _of_plots(
    plots: Sequence[PlotCount],
    first_row: int,
    ground: Ground,
    spread: Distribution | None,
    backdrop: Backdrop | None,
) -> FieldMap | None:
    outlines = np.array([plot.outline for plot in plots], object)
    if not len(on_imagery := shapely.STRtree(ground.footprints).query(outlines, "intersects")[0]):
        return None
    # Plots off the imagery are in view only if they are near those on it.
    seen = shapely.box(*shapely.total_bounds(outlines[on_imagery]))
    rows = np.flatnonzero(shapely.dwithin(outlines, seen, seen.length / 4)).tolist()
    outlines = outlines[rows]
    given = [plots[row].given for row in rows if plots[row].given is not None]
    frame = Frame(shapely.total_bounds([*outlines, *given]))

    middles = frame.place(shapely.get_coordinates(shapely.point_on_surface(outlines)))
    steps = label_steps([plots[row].plot for row in rows], (middles / frame.width).tolist())
    percents = (100 * middles / (frame.width, frame.height)).round(3).tolist()
    palette = spread.classes.colours if spread else []
    shapes = []
    for row, path, (left, top), step in zip(
        rows, frame.paths(outlines, _PLOT_DETAIL), percents, steps, strict=True
    ):
        name, value = plots[row].plot, plots[row].density_per_m2
        title, colour, is_dark = f"Plot {name}: no density", None, False
        if spread and value is not None:
            rank = spread.classes.rank(value)
            title, colour = f"Plot {name}: {value:.0f} per m²", palette[rank]
            is_dark = rank > 0.55 * (len(palette) - 1)
        label = Label(name, left, top, step, is_dark)
        shapes.append(MapShape(path, title, colour, f"plot-{first_row + row}", label))
    under = MapImage(as_text(backdrop.jpeg), frame.matrix(backdrop.corners)) if backdrop else None
    return FieldMap(
        frame,
        frame.paths([ground.covered])[0],
        spread,
        shapes,
        backdrop=under,
        given="".join(frame.paths(given, _PLOT_DETAIL)) if given else "",
    )


def _of_cells(ground: Ground) -> FieldMap | None:
    grid, frame = density_grid(ground, MAX_MAP_CELLS), Frame(ground.covered.bounds)
    known = ~np.isnan(grid.per_m2)
    if not known.any():
        return None
    spread = Distribution.over(grid.per_m2[known].tolist(), PER_M2, f"squares of {grid.cell_m} m")
    bgr = spread.classes.rgb[spread.classes.index(grid.per_m2), ::-1]
    png = cv2.imencode(".png", np.dstack([bgr, known * np.uint8(255)]))[1].tobytes()
    rows, columns = known.shape
    corners = grid.cell_m * np.array([(0, 0), (columns, 0), (0, -rows)]) + (
        grid.west_m,
        grid.north_m,
    )
    cells = MapImage(as_text(png), frame.matrix(corners))
    return FieldMap(frame, frame.paths([ground.covered])[0], spread, cells=cells)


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
            path,
            name if value is None else f"{name}: {value:,.0f} {unit}",
            None if value is None or not spread else palette[spread.classes.rank(value)],
            f"image-{number}",
        )
        for (name, number, value), path in zip(placed, frame.paths(outlines), strict=True)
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
