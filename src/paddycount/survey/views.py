"""The pixels in which a flight's plots can be seen: one image, or several pieced together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

import numpy as np
import shapely
import simplejpeg
from numpy.typing import NDArray

from paddycount.boxes import Boxes, centres, sides
from paddycount.errors import InputError
from paddycount.imagery.mosaic import Mosaic
from paddycount.imagery.mosaic_chunks import power_of_two_above
from paddycount.imagery.raster import Raster, Size, Window
from paddycount.mapping.quick_map import PlacedImage, Points, QuickMap
from paddycount.plots.counts import PlotCount
from paddycount.plots.quadrats import Quadrat
from paddycount.survey.flight_map import flight_map
from paddycount.survey.moving import locate_images
from paddycount.survey.placing import PlacedFlight
from paddycount.survey.previews import PreviewRaster
from paddycount.survey.records import Result, RunImage
from paddycount.survey.reopening import reopen
from paddycount.survey.reviewed import ReviewedBoxes

_MOST_UNTHINNED = 30  # photos of a flight
_PHOTO_SPACING = 0.6  # of a frame's short side: frames so far apart still overlap

Opener = Callable[[], AbstractContextManager[Raster]]


@dataclass(frozen=True)
class View:
    name: str  # no other view of the run has it
    images: Sequence[RunImage]
    size: Size
    pixel_m: float
    outlines: Mapping[int, shapely.Geometry]  # in its pixels, by the flight's row of plots
    open: Opener  # raises InputError if the images' files are gone
    boxes: Callable[[Sequence[Window]], Boxes]  # at least those in these windows
    places: NDArray[np.float64]  # the pieces' corners in metres, and ranks, which may change

    @property
    def counted_zoom(self) -> float:
        """What the network saw, but never enlarged."""
        zooms = [image.result.zoom for image in self.images if image.result and image.result.zoom]
        return min(1.0, median(zooms or [1.0]))


@dataclass(frozen=True)
class GroundView:
    """A view that has a place on the ground, and a coarse form that needs no file."""

    sharp: View
    coarse: Raster
    coarse_zoom: float
    to_pixels: Callable[[Points], Points]
    to_ground: Callable[[Points], Points]


def ground_view(
    flight: PlacedFlight, plots: Sequence[PlotCount], boxes: ReviewedBoxes
) -> GroundView | None:
    """It has the outlines of the plots that were counted. None if the images have no place."""
    if flight.ground is None or not flight.ground.images:
        return None
    quick_map = flight_map(flight, boxes)
    assert quick_map is not None
    by_name = {image.name: image for image in flight.of.images}
    images = [by_name[placed.name] for placed in quick_map.images]
    with boxes.store.opened() as store:
        overview = store.previews(boxes.model, _result(images[0]))[0]
    stored_zoom = simplejpeg.decode_jpeg_header(overview.jpeg)[1] / overview.window.right

    if len(images) == 1:  # its own pixels are sharper and quicker than a map's
        [placed] = quick_map.images
        sharp = _of_image(flight.of.name, images[0], placed.pixel_m, boxes)
        view = GroundView(
            sharp, PreviewRaster(overview), stored_zoom, placed.pixels_at, placed.locate
        )
    else:
        pieced = quick_map
        if len(flight.poses) > _MOST_UNTHINNED:
            pieced = QuickMap(_thinned(quick_map.images))
        sharp = View(
            flight.of.name,
            images,
            pieced.size,
            pieced.pixel_m,
            {},
            partial(_open_pieced, pieced, images, boxes),
            partial(_pieced_boxes, pieced, flight.ground.footprints, images, boxes),
            np.array([(*placed.corners.ravel(), placed.rank) for placed in pieced.images]),
        )
        zoom = 1 / power_of_two_above(0.99 / stored_zoom)
        view = GroundView(sharp, pieced, zoom, pieced.to_pixels, pieced.to_ground)

    rows = [row for row, plot in enumerate(plots) if plot.count is not None and plot.outline.area]
    if not rows:
        return view
    outlines = shapely.transform([plots[row].outline for row in rows], view.to_pixels)
    return replace(view, sharp=replace(sharp, outlines=dict(zip(rows, outlines, strict=True))))


def quadrat_views(
    flight: PlacedFlight, plots: Sequence[PlotCount], boxes: ReviewedBoxes
) -> Iterator[View]:
    by_name = {image.name: image for image in flight.of.images if image.result}
    rows = {
        (_result(image).identity, plot.plot): (row, image)
        for row, plot in enumerate(plots)
        if plot.outline.is_empty and (image := by_name.get(plot.attributes.get("image", "")))
    }
    with boxes.store.opened() as store:
        quadrats = [Quadrat(**fields) for fields in store.value("quadrats") or ()]
    for quadrat in quadrats:
        names = f"quadrat {quadrat.id}", quadrat.id
        if found := next(filter(None, (rows.get((quadrat.image, name)) for name in names)), None):
            row, image = found
            pixel_m = (quadrat.area_m2 / quadrat.outline.area) ** 0.5
            view = _of_image(f"{image.name}: {quadrat.id}", image, pixel_m, boxes)
            yield replace(view, outlines={row: quadrat.outline})


def _result(image: RunImage) -> Result:
    assert image.result is not None
    return image.result


def _of_image(name: str, image: RunImage, pixel_m: float, boxes: ReviewedBoxes) -> View:
    result = _result(image)

    @contextmanager
    def open_file() -> Iterator[Raster]:
        [located] = locate_images([image], boxes.settings, boxes.store.folder)
        raster = reopen(located.path, result)
        with raster if isinstance(raster, Mosaic) else nullcontext():
            yield raster

    def all_boxes(windows: Sequence[Window]) -> Boxes:
        return boxes.panicles(result).boxes

    return View(name, [image], result.camera.size, pixel_m, {}, open_file, all_boxes, np.empty(0))


def _thinned(photos: Sequence[PlacedImage]) -> list[PlacedImage]:
    """Prefer photos that barely overlap: decoding every one again would cost half of counting."""
    middles, count = np.empty((len(photos), 2)), 0
    thinned = []
    for photo in photos:
        middle, spacing_m = photo.outline.mean(axis=0), min(photo.size) * photo.pixel_m
        distances = np.hypot(*(middles[:count] - middle).T)
        if photo.rank == 0 and (distances >= _PHOTO_SPACING * spacing_m).all():
            middles[count], count = middle, count + 1
            thinned.append(photo)
        else:
            thinned.append(replace(photo, rank=photo.rank + 1))
    return thinned


@contextmanager
def _open_pieced(
    pieced: QuickMap, images: Sequence[RunImage], boxes: ReviewedBoxes
) -> Iterator[Raster]:
    """With its files gone the map would still give a picture, but a blurred one."""
    located = locate_images(images, boxes.settings, boxes.store.folder)
    if not any(image.path.exists() for image in located):
        raise InputError(f"{located[0].path}: no such file")
    yield pieced


def _pieced_boxes(
    pieced: QuickMap,
    footprints: Sequence[shapely.Geometry],
    images: Sequence[RunImage],
    boxes: ReviewedBoxes,
    windows: Sequence[Window],
) -> Boxes:
    """Each image's boxes, on the part of the map that shows that image."""
    tree = shapely.STRtree(footprints)
    ranks = np.array([placed.rank for placed in pieced.images])
    middles = np.array([placed.outline.mean(axis=0) for placed in pieced.images])
    first_choice = shapely.union_all(tree.geometries[ranks == ranks.min()])
    shapely.prepare([first_choice, *footprints])
    corners = pieced.to_ground(np.reshape(windows, (-1, 2, 2)))
    found = [np.empty((0, 4))]
    for index in np.unique(tree.query(shapely.box(*corners.reshape(-1, 4).T))[1]).tolist():
        placed, result = pieced.images[index], _result(images[index])
        is_hidden = placed.rank > ranks.min() and first_choice.covers(footprints[index])
        if is_hidden or not result.zoom or not len(own := boxes.panicles(result).boxes):
            continue
        points = placed.locate(centres(own).astype(float))
        rivals = tree.query(footprints[index])
        for rival in np.sort(rivals[(ranks[rivals] <= placed.rank) & (rivals != index)]).tolist():
            lead = np.hypot(*(points - middles[index]).T) - np.hypot(*(points - middles[rival]).T)
            loses = (ranks[rival] < placed.rank) | (lead > 0) | ((lead == 0) & (rival < index))
            loses[loses] = shapely.intersects_xy(footprints[rival], points[loses])
            own, points = own[~loses], points[~loses]
        if len(own):
            found.append(_upright(own, lambda at, p=placed: pieced.to_pixels(p.locate(at))))
    return np.concatenate(found).astype(np.float32)


def _upright(boxes: Boxes, move: Callable[..., Points]) -> Points:
    """The bounds of the ellipse in each box, once moved: those of a turned box are too large."""
    middles, halves = centres(boxes).astype(float), sides(boxes) / 2
    moved = move(middles)
    reach = np.hypot(*(move(middles + halves * axis) - moved for axis in np.eye(2)))
    return np.hstack([moved - reach, moved + reach])
