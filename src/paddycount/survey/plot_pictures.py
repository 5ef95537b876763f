"""A picture of each plot, and the imagery under each flight's map, within the report's budget.

The images are read once. The store keeps the pictures, so a correction redraws only the boxes.
"""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import shapely
import shapely.affinity

from paddycount.boxes import centres
from paddycount.detect.runtime import usable_cores
from paddycount.errors import InputError
from paddycount.imagery.mosaic import Mosaic
from paddycount.imagery.raster import Raster, Size, Window
from paddycount.plots.counts import PlotCount
from paddycount.report.budget import BYTES_PER_PIXEL, MAP_BYTES, PLOT_BYTES, spread
from paddycount.report.mosaic_pictures import on_grey
from paddycount.results.pictures import Backdrop, FlightPictures, PlotPicture
from paddycount.survey.memory import return_free_memory
from paddycount.survey.placing import PlacedFlight
from paddycount.survey.previews import encode
from paddycount.survey.records import Preview
from paddycount.survey.reviewed import ReviewedBoxes
from paddycount.survey.store import Store
from paddycount.survey.views import GroundView, View, ground_view, quadrat_views

COARSEST_M = 0.003  # for each pixel; any coarser, and a panicle cannot be told from a leaf
LEAST_PIXELS, MOST_PIXELS = 330**2, 4_000_000  # of one plot's picture
_MOST_MAP_PIXELS = 2_500_000
_LONGEST_PX = 8000  # of any picture's side
_MARGIN_M = 0.12  # round a plot, to show the boxes that just miss it
_MAP_MARGIN = 0.1  # of the plots' longer extent
_UNMOVED_M = 0.008  # a correction may move a flight of photos by a hair
_BEST_QUALITY, _QUALITIES = 80, (60, 45, 30)


class _Cut(NamedTuple):
    window: Window  # in the view's full-size pixels
    zoom: float
    most_bytes: float  # as base64


def flight_pictures(
    flights: Sequence[tuple[PlacedFlight, Sequence[PlotCount]]], boxes: ReviewedBoxes
) -> list[FlightPictures]:
    """Plots share the budget alike. If they are too many for it, the latest flights come first."""
    counted = sum(plot.count is not None for _, plots in flights for plot in plots)
    room = int(PLOT_BYTES / BYTES_PER_PIXEL / LEAST_PIXELS)
    plot_bytes = PLOT_BYTES / min(max(counted, 1), room)
    map_bytes = MAP_BYTES / len(flights)
    found, names = [], []
    with boxes.store.opened() as store:
        for flight, plots in reversed(flights):
            ground = ground_view(flight, plots, boxes) if plots else None
            backdrop = _backdrop(store, ground, plots, map_bytes) if ground else None
            pictures: dict[int, PlotPicture] = {}
            for view in (*quadrat_views(flight, plots, boxes), *([ground.sharp] if ground else ())):
                rows = list(view.outlines)
                rows = [rows[at] for at in sorted(spread(len(rows))[:room])]
                room -= len(rows)
                pictures |= dict(_plot_pictures(store, view, rows, plot_bytes))
                names += [view.name, _map_name(view)]
            found.append(FlightPictures(backdrop, pictures))
        store.keep_pictures(names)
    return found[::-1]


def _map_name(view: View) -> str:
    return f"map of {view.name}"


def _backdrop(
    store: Store, ground: GroundView, plots: Sequence[PlotCount], most_bytes: float
) -> Backdrop | None:
    """Of the plots and their surroundings, as far as the imagery goes."""
    view = ground.sharp
    frame = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float) * view.size
    imagery = shapely.Polygon(ground.to_ground(frame))
    outlines = np.array([plot.outline for plot in plots])
    if not len(near := outlines[shapely.intersects(outlines, imagery)]):
        return None
    west, south, east, north = shapely.total_bounds(near)
    margin_m = _MAP_MARGIN * max(east - west, north - south)
    wanted = shapely.box(west, south, east, north).buffer(margin_m, join_style="mitre")
    seen = shapely.transform(wanted & imagery, ground.to_pixels)
    window = _window(seen.bounds, view.size)
    pixels = min(_MOST_MAP_PIXELS, most_bytes / BYTES_PER_PIXEL)
    zoom = min(ground.coarse_zoom, math.sqrt(pixels / math.prod(window.size)))
    zoom = min(zoom, _LONGEST_PX / max(window.size))
    coarse = replace(view, name=_map_name(view), open=lambda: nullcontext(ground.coarse))
    for preview in _cut_once(store, coarse, [_Cut(window, zoom, most_bytes)]):
        left, top, right, bottom = preview.window
        corners = np.array([(left, top), (right, top), (left, bottom)], float)
        return Backdrop(preview.jpeg, ground.to_ground(corners)) if preview.jpeg else None
    return None


def _plot_pictures(
    store: Store, view: View, rows: Sequence[int], most_bytes: float
) -> Iterator[tuple[int, PlotPicture]]:
    zoom = view.counted_zoom
    cuts = [_frame_plot(view, view.outlines[row], zoom, most_bytes) for row in rows]
    if not cuts or not (previews := _cut_once(store, view, cuts)):
        return
    boxes = view.boxes([preview.window for preview in previews])
    boxes = boxes[np.argsort(boxes[:, 1] + boxes[:, 3])]
    across, down = np.ascontiguousarray(centres(boxes).T)
    is_pieced = len(view.images) > 1 and not any(i.result and i.result.mosaic for i in view.images)
    for row, preview in zip(rows, previews, strict=True):
        left, top, right, bottom = window = preview.window
        first, last = np.searchsorted(down, np.array([top, bottom], down.dtype))
        shown = first + np.flatnonzero((left <= across[first:last]) & (across[first:last] < right))
        outline = view.outlines[row]
        is_inside = shapely.contains_xy(outline, across[shown], down[shown])
        own = boxes[shown] - np.array([left, top] * 2, np.float32)
        on_imagery = shapely.clip_by_rect(outline, 0, 0, *view.size)
        picture = PlotPicture(
            preview.jpeg,
            window.size,
            shapely.affinity.translate(outline, -left, -top),
            own[is_inside],
            own[~is_inside],
            window.size.width * view.pixel_m,
            is_whole=shapely.box(left - 2, top - 2, right + 2, bottom + 2).covers(on_imagery),
            is_pieced=is_pieced,
        )
        if preview.jpeg:
            yield row, picture


def _frame_plot(view: View, outline: shapely.Geometry, zoom: float, most_bytes: float) -> _Cut:
    """To fit its share, a picture first loses detail, then its margin, and then the plot's ends."""
    on_imagery = shapely.clip_by_rect(outline, 0, 0, *view.size)
    shape = outline if on_imagery.is_empty else on_imagery
    low, high = np.reshape(shape.bounds, (2, 2))
    middle, extent = (low + high) / 2, high - low
    margin = 2 * _MARGIN_M / view.pixel_m
    pixels = min(MOST_PIXELS, most_bytes / BYTES_PER_PIXEL)
    fitting_zoom = math.sqrt(pixels / (extent + margin).prod())
    zoom = min(zoom, max(fitting_zoom, view.pixel_m / COARSEST_M))
    area = pixels / zoom**2
    if extent.prod() <= area:
        # This root is the margin at which the picture takes up all of its share.
        spare = (math.sqrt(np.ptp(extent) ** 2 + 4 * area) - extent.sum()) / 2
        extent = extent + min(margin, spare)
    else:
        short = min(extent.min() + margin / 2, math.sqrt(area))
        extent = np.where(np.arange(2) == extent.argmin(), short, area / short)
        if not shapely.contains_xy(shape, *middle):
            middle = shapely.get_coordinates(shape.representative_point())[0]
    extent = np.minimum(extent, _LONGEST_PX / zoom)
    bounds = np.concatenate([middle - extent / 2, middle + extent / 2])
    return _Cut(_window(bounds.tolist(), view.size), zoom, most_bytes)


def _window(bounds: Sequence[float], size: Size) -> Window:
    """Whole pixels inside the image, and one at the least."""
    low = np.rint(bounds[:2]).clip(0, np.subtract(size, 1))
    high = np.rint(bounds[2:]).clip(low + 1, size)
    return Window(*np.concatenate([low, high]).astype(int).tolist())


def _cut_once(store: Store, view: View, cuts: Sequence[_Cut]) -> list[Preview]:
    """One for each cut, with no JPEG where it is blank; none if the images cannot be read."""
    windows_m = np.ravel([cut.window for cut in cuts]) * view.pixel_m
    facts = {
        "images": [image.result and image.result.identity for image in view.images],
        "zooms": [cut.zoom for cut in cuts],
        "places": np.concatenate([view.places.ravel(), windows_m]).round(4).tolist(),
    }
    known, previews = store.pictures(view.name)
    is_same_ground = (
        known is not None
        and (known["images"], len(previews)) == (facts["images"], len(cuts))
        and np.shape(known["places"]) == np.shape(facts["places"])
        and np.allclose(known["places"], facts["places"], 0, _UNMOVED_M + view.pixel_m)
    )
    if is_same_ground and np.allclose(known["zooms"], facts["zooms"], 0.02):
        return previews

    # A mosaic is quickest to read from the top down.
    order = sorted(range(len(cuts)), key=lambda at: cuts[at].window.top)
    try:
        with view.open() as raster, ThreadPoolExecutor(usable_cores()) as pool:
            cut = partial(_cut, raster, is_alone=_are_scattered([cut.window for cut in cuts]))
            made = dict(zip(order, pool.map(cut, [cuts[at] for at in order]), strict=True))
    except (InputError, OSError):
        return previews if is_same_ground else []
    return_free_memory()
    previews = [made[at] for at in range(len(cuts))]
    store.save_pictures(view.name, facts, previews)
    return previews


def _are_scattered(windows: Sequence[Window]) -> bool:
    """Then a mosaic's chunks, which are far larger, would be decoded for little."""
    corners = np.reshape(windows, (-1, 2))
    areas = [math.prod(window.size) for window in windows]
    return max(areas) <= MOST_PIXELS and 4 * sum(areas) < math.prod(np.ptp(corners, 0).tolist())


def _cut(raster: Raster, cut: _Cut, is_alone: bool) -> Preview:
    zoomed = raster.size.zoomed(cut.zoom)
    scales = np.tile(np.divide(zoomed, raster.size), 2)
    window = _window(np.multiply(cut.window, scales).tolist(), zoomed)
    shown = _window((window / scales).tolist(), raster.size)
    if isinstance(raster, Mosaic):
        patch = raster.read(cut.zoom, window, is_alone=is_alone)
    else:
        patch = raster.read(cut.zoom, window)
    if patch is None:
        return Preview(b"", shown)
    pixels = on_grey(patch.pixels, patch.valid)
    has_room = math.prod(window.size) * BYTES_PER_PIXEL * 1.5 < cut.most_bytes
    for quality in (_BEST_QUALITY, *_QUALITIES) if has_room else _QUALITIES:
        if len(jpeg := encode(pixels, quality)) * 4 / 3 <= cut.most_bytes:
            break
    return Preview(jpeg, shown)
