"""The quick map of a run's flight. It needs no image file, and is sharper where it finds them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import simplejpeg

from paddycount.errors import InputError
from paddycount.imagery.raster import Patch, Raster, Size, Window
from paddycount.mapping.ground import Ground
from paddycount.mapping.pose import Pose, columns
from paddycount.mapping.quick_map import PlacedImage, Points, QuickMap
from paddycount.survey.moving import locate_images
from paddycount.survey.placing import PlacedFlight
from paddycount.survey.records import Result, RunImage
from paddycount.survey.reopening import reopen
from paddycount.survey.reviewed import ReviewedBoxes

_OPEN_IMAGES = 6  # a decoded 20-megapixel photo takes 60 MB


def flight_map(flight: PlacedFlight, boxes: ReviewedBoxes) -> QuickMap | None:
    """In the CRS of the flight's ground; None if it has none. No pixel is read until asked for."""
    if (ground := flight.ground) is None:
        return None
    sources = _Sources(flight, boxes)
    has_panicles = np.bincount(ground.image_index, minlength=len(ground.images)) > 0
    placed = []
    for name, counts in zip(ground.images, has_panicles.tolist(), strict=True):
        result = sources.results[name]
        if pose := flight.poses.get(name):
            # A photo that is left out of the total may be far from where it belongs.
            size, locate, rank = pose.camera.size, partial(_project, pose), float(not counts)
        else:
            size, locate = result.camera.size, _mosaic_locator(result, ground)
            rank = round((result.mosaic and result.mosaic.gsd_mm) or 0, 2)
        placed.append(
            PlacedImage(size, locate, partial(sources.open, name), rank, name, result.identity)
        )
    return QuickMap(placed)


def _project(pose: Pose, pixels: Points) -> Points:
    return columns(pose.project(pixels))


def _mosaic_locator(result: Result, ground: Ground) -> partial[Points]:
    from paddycount.imagery.mosaic_extent import MosaicExtent  # loads GDAL

    assert result.mosaic is not None
    return partial(MosaicExtent(**result.mosaic.extent).locate, crs=ground.crs)


class _Sources:
    """Safe across threads. The stored overview serves where it is sharp enough, or is all left."""

    def __init__(self, flight: PlacedFlight, boxes: ReviewedBoxes) -> None:
        self.results = {image.name: image.result for image in flight.of.images if image.result}
        self._images, self._boxes = flight.of.images, boxes
        self._located: dict[str, RunImage] = {}
        self._file: Callable[[str], Raster | None] = lru_cache(_OPEN_IMAGES)(self._open_file)
        self._opening = threading.Lock()

    def open(self, name: str, zoom: float) -> Raster:
        result = self.results[name]
        with self._boxes.store.opened() as store:
            previews = store.previews(self._boxes.model, result)
        overview = _Overview(previews[0].jpeg, result.camera.size)
        # A mosaic's overview has a grey ground, and windows marked on it.
        if not result.mosaic and zoom * overview.size.width <= overview.stored_width:
            return overview
        with self._opening:
            return self._file(name) or overview

    def _open_file(self, name: str) -> Raster | None:
        if not self._located:
            images = locate_images(self._images, self._boxes.settings, self._boxes.store.folder)
            self._located = {image.name: image for image in images}
        try:
            return reopen(self._located[name].path, self.results[name])
        except (InputError, OSError):
            return None


@dataclass(frozen=True)
class _Overview:
    """Decoded no larger than is needed, since a view of a whole flight reads every photo's."""

    jpeg: bytes
    size: Size  # of the image that it stands for

    @property
    def stored_width(self) -> int:
        return int(simplejpeg.decode_jpeg_header(self.jpeg)[1])

    def read(self, zoom: float, window: Window) -> Patch:
        size = self.size.zoomed(zoom)
        pixels = simplejpeg.decode_jpeg(self.jpeg, min_width=size.width, min_height=size.height)
        if size.width <= pixels.shape[1]:
            return Patch(pixels).resized(size).cropped(window)
        scale = pixels.shape[1] / size.width  # enlarged whole, it could fill the memory
        left, top, right, bottom = (edge * scale for edge in window)
        part = Window(int(left), int(top), int(np.ceil(right)), int(np.ceil(bottom)))
        return Patch(pixels).cropped(part).resized(window.size)
