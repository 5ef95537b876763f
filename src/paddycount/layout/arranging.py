"""From the page's choices to plots, by the same geometry as the typed form."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from shapely.affinity import translate

from paddycount.errors import InputError, UsageError
from paddycount.layout.backdrops import MapBackdrop
from paddycount.layout.choices import Attached, Layout
from paddycount.layout.draft import Draft
from paddycount.mapping.quick_map import Points
from paddycount.plots.drawn import affine_between, corners_to_note, follow_images, image_corners
from paddycount.plots.field_map import read_field_map
from paddycount.plots.grid import divide, measure, number_plots, spread
from paddycount.plots.plot_map import DrawnOn, PlotMap
from paddycount.plots.trial_sheet import join_sheet
from paddycount.tables import read_sheet

MAX_PLOTS_DRAWN = 20_000
Backdrops = Mapping[str, MapBackdrop]
_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)


@dataclass(frozen=True)
class Grid:
    """Plots whose outlines are in shares of the trial's sides, before any is moved."""

    plots: PlotMap
    places: list[str]  # by which each plot's move is kept, since its ID may change
    shape: tuple[int, int] | None  # its ranges and columns


def make_grid(layout: Layout, draft: Draft, backdrops: Backdrops) -> Grid | None:
    """None until the four corners are there."""
    home = backdrops.get(layout.home or "")
    if home is None or len(layout.corners.get(home.key, ())) < 4:
        return None
    quad = home.quick_map.to_ground(np.array(layout.corners[home.key]))
    if layout.given:
        measure(quad)
        plots = PlotMap.from_json(json.loads(draft.content(layout.given)))
        return Grid(plots, [str(n) for n in range(len(plots.plots))], None)
    if layout.field_map:
        with _as_file(draft, layout.field_map) as path:
            ids = read_field_map(path)
    else:
        ids = number_plots(
            layout.ranges,
            layout.columns,
            layout.numbering,
            start_corner=layout.start_corner,
            along=layout.along,
            first=layout.first,
        )
    if len(ids) * len(ids[0]) > MAX_PLOTS_DRAWN:
        raise UsageError(f"the page draws {MAX_PLOTS_DRAWN:,} plots; for more, type the corners")
    shares, notes = divide(quad, ids, layout.range_alley_m, layout.column_alley_m)
    places = [",".join(plot.attributes.values()) for plot in shares]
    return Grid(PlotMap(home.ground.crs, shares, notes), places, (len(ids), len(ids[0])))


def with_sheet(grid: Grid, layout: Layout, draft: Draft) -> Grid:
    if layout.sheet is None:
        return grid
    with _as_file(draft, layout.sheet) as path:
        return replace(grid, plots=join_sheet(grid.plots, path, layout.sheet_id))


def sheet_columns(file: Attached, draft: Draft) -> list[str]:
    with _as_file(draft, file) as path:
        return list(read_sheet(path).columns)


def place_grid(grid: Grid, layout: Layout, backdrops: Backdrops) -> PlotMap:
    """The plots as they are saved."""
    assert layout.home is not None
    quads = {
        key: backdrops[key].quick_map.to_ground(np.array(corners))
        for key, corners in layout.corners.items()
        if key in backdrops and len(corners) == 4
    }
    home, moved = backdrops[layout.home], []
    for plot, place in zip(grid.plots.plots, grid.places, strict=True):
        move = layout.moves.get(place)
        moved.append(replace(plot, outline=translate(plot.outline, *move)) if move else plot)
    drawn_on = None
    if home.is_of_photos or len(quads) > 1:
        noted: dict[str, list[list[float]]] = {}
        for key, quad in quads.items():
            measure(quad)
            to_home = affine_between(quad, quads[home.key])
            noted |= corners_to_note(backdrops[key].quick_map, to_home, home.ground.crs)
        drawn_on = DrawnOn(home.ground.position_error_m, noted)
    plots = PlotMap(home.ground.crs, spread(moved, quads[home.key]), (), drawn_on)
    return plots.to_crs(home.file_crs)


def adopt(plots: PlotMap, name: str, draft: Draft, backdrops: Backdrops) -> Layout | None:
    """A layout in which a run's plots can be moved as they are. None if they are elsewhere."""

    def on(backdrop: MapBackdrop, some: PlotMap) -> tuple[PlotMap, float]:
        placed, ground = follow_images(some, backdrop.ground, image_corners(backdrop.quick_map))
        return placed, ground.position_error_m

    home = min(backdrops.values(), key=lambda backdrop: on(backdrop, plots)[1])
    placed = on(home, plots)[0]
    outlines = [plot.outline for plot in placed.plots]
    frame = shapely.oriented_envelope(shapely.geometrycollections(outlines))
    if not (frame.area and frame.dwithin(shapely.union_all(home.ground.footprints), 100)):
        return None
    quad = shapely.get_coordinates(frame)[:4]
    # The side from corner 1 to corner 2 runs along the ranges: the first plots' own way.
    way = np.diff(shapely.get_coordinates(shapely.centroid(outlines[:2])), axis=0).sum(axis=0)
    sides = [side / np.hypot(*side) for side in (quad[1] - quad[0], quad[3] - quad[0])]
    quad = quad if abs(way @ sides[0]) >= abs(way @ sides[1]) else quad[[0, 3, 2, 1]]
    shares = shapely.transform(outlines, affine_between(quad, _SQUARE))
    in_shares = [replace(p, outline=o) for p, o in zip(placed.plots, shares, strict=True)]
    content = json.dumps(PlotMap(home.ground.crs, in_shares).to_json()).encode()

    corners = {home.key: home.quick_map.to_pixels(quad)}
    noted = plots.drawn_on.image_corners if plots.drawn_on else {}
    for other in backdrops.values():
        if other is not home and any(image.identity in noted for image in other.quick_map.images):
            corners[other.key] = other.quick_map.to_pixels(
                _carried(placed, on(other, plots)[0])(quad)
            )
    return Layout(
        home=home.key,
        corners={key: points.tolist() for key, points in corners.items()},
        given=draft.attach(name, content),
        quadrats=draft.layout.quadrats,
    )


def _carried(plots: PlotMap, elsewhere: PlotMap) -> Callable[[Points], Points]:
    """The map between two placings of the same plots."""
    return affine_between(
        *(shapely.get_coordinates([p.outline for p in one.plots]) for one in (plots, elsewhere))
    )


@contextmanager
def _as_file(draft: Draft, file: Attached) -> Iterator[Path]:
    """Messages name the file as the user knows it."""
    name = re.sub(r'[\\/:*?"<>|\0-\x1f]', "_", file.name).lstrip(".")[-60:] or "sheet"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(draft.content(file))
        try:
            yield Path(folder, name)
        except InputError as error:
            message = str(error).replace(folder + os.sep, "")
            raise InputError(message.replace("give --sheet-id", "choose it below")) from error
