"""A flight's quick map: its images laid on the ground, each piece from the one most nearly above.

Nothing is blended or stored. A window is pieced together when it is read, so memory stays flat.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from paddycount.errors import InputError
from paddycount.imagery.raster import Patch, Raster, Size, Window

Points = NDArray[np.float64]  # (n, 2)

_MESH_PX = 8  # pixels are traced to their image this far apart, and interpolated between
_OUTLINE_STEPS = 8  # along each side of a frame, which a lens may bend
_NEWTON_STEPS = 4


@dataclass(frozen=True)
class PlacedImage:
    """A photo or a mosaic whose place on the ground is known."""

    size: Size
    locate: Callable[[Points], Points]  # from its pixels to east and north, in metres
    open: Callable[[float], Raster]  # with enough detail for this zoom
    rank: float = 0.0  # where images overlap, the lowest shows; among equals, the nearest
    name: str = ""
    identity: str = ""  # which outlasts its name

    @cached_property
    def outline(self) -> Points:
        """On the ground, clockwise from the top left corner."""
        along = np.arange(4 * _OUTLINE_STEPS) / _OUTLINE_STEPS
        shares = [np.interp(along, range(5), ends) for ends in ([0, 1, 1, 0, 0], [0, 0, 1, 1, 0])]
        return self.locate(np.column_stack(shares) * self.size)

    @property
    def corners(self) -> Points:
        return self.outline[::_OUTLINE_STEPS]

    @property
    def pixel_m(self) -> float:
        area_m2 = cv2.contourArea((self.outline - self.outline[0]).astype(np.float32))
        return math.sqrt(area_m2 / math.prod(self.size))

    def pixels_at(self, points: Points) -> Points:
        """The inverse of `locate`. A homography is exact but for the lens, which steps mend."""
        origin, frame = self.corners[0], np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * self.size
        homography = cv2.getPerspectiveTransform(
            (self.corners - origin).astype(np.float32), frame.astype(np.float32)
        )

        def roughly(ground: Points) -> Points:
            return np.asarray(cv2.perspectiveTransform((ground - origin)[None], homography)[0])

        pixels = wanted = roughly(points)
        for _ in range(_NEWTON_STEPS):
            inside = pixels.clip(0, self.size)  # a lens's model holds only within its frame
            better = wanted + inside - roughly(self.locate(inside))
            pixels, step_px = better, np.abs(better - pixels).max()
            if step_px < 0.1:
                break
        return pixels


class QuickMap:
    """A Raster with north up and square pixels, at the usual resolution of its images."""

    def __init__(self, images: Sequence[PlacedImage]) -> None:
        self.images = images
        outlines = np.array([image.outline for image in images])
        self.pixel_m = float(np.median([image.pixel_m for image in images]))
        self.north_west = np.array([outlines[..., 0].min(), outlines[..., 1].max()])
        self._outlines_px = self.to_pixels(outlines)
        self._lows, self._highs = self._outlines_px.min(axis=1), self._outlines_px.max(axis=1)
        self.size = Size(*np.ceil(self._highs.max(axis=0) - 1e-3).astype(int).tolist())

    def to_pixels(self, points: NDArray[Any]) -> Points:
        """From east and north in metres to the map's full-size pixels."""
        return np.asarray((points - self.north_west) / (self.pixel_m, -self.pixel_m))

    def to_ground(self, pixels: NDArray[Any]) -> Points:
        return np.asarray(self.north_west + pixels * np.array([self.pixel_m, -self.pixel_m]))

    def read(self, zoom: float, window: Window) -> Patch | None:
        corner, (width, height) = np.array(window[:2]), window.size
        is_near = (self._highs * zoom > corner) & (self._lows * zoom < window[2:])
        outlines = {
            index: self._outlines_px[index] * zoom - corner
            for index in np.flatnonzero(is_near.all(axis=1)).tolist()
        }
        pixels, valid = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), bool)
        # Where an image turns out to be blank or unreadable, the next best fills in.
        while outlines and (shown := self._choose(outlines, ~valid)):
            for index, (part, wanted) in shown.items():
                del outlines[index]
                on_map = Window(*(np.tile(corner, 2) + part).tolist())
                if patch := self._sample(self.images[index], zoom, on_map):
                    taken = wanted if patch.valid is None else wanted & patch.valid
                    cv2.copyTo(patch.pixels, taken.view(np.uint8), pixels[part.slices])
                    valid[part.slices] |= taken
        return Patch(pixels, None if valid.all() else valid) if valid.any() else None

    def _choose(
        self, outlines: dict[int, Points], blank: NDArray[np.bool_]
    ) -> dict[int, tuple[Window, NDArray[np.bool_]]]:
        """For each image that is the best for some blank pixels: their bounds, and their mask."""
        if not blank.any():
            return {}
        nearest = np.where(blank, np.float32(np.inf), np.float32(0))  # squared distances
        owners = np.full(blank.shape, -1, np.int32)
        parts, rank = {}, -math.inf
        for index in sorted(outlines, key=lambda index: self.images[index].rank):
            if self.images[index].rank > rank:
                rank = self.images[index].rank
                nearest[owners >= 0] = 0  # no image of this rank can win those pixels
            outline = outlines[index]
            low = np.floor(outline.min(axis=0)).clip(0).astype(int)
            high = np.minimum(np.ceil(outline.max(axis=0)), blank.shape[::-1]).astype(int)
            parts[index] = part = Window(*low.tolist(), *high.tolist())
            inside = np.zeros(part.size[::-1], np.uint8)
            # The shift gives the corners in sixteenths of a pixel.
            cv2.fillPoly(inside, [np.rint(16 * (outline - low - 0.5)).astype(np.int32)], 1, shift=4)
            x, y = (
                np.square(np.arange(start, stop, dtype=np.float32) - np.float32(middle))
                for start, stop, middle in zip(low, high, outline.mean(axis=0), strict=True)
            )
            distances = x + y[:, None]
            wins = inside.view(bool) & (distances < nearest[part.slices])
            np.copyto(nearest[part.slices], distances, where=wins)
            np.copyto(owners[part.slices], index, where=wins)

        shown = {}
        for index, part in parts.items():
            own = owners[part.slices] == index
            left, top, width, height = cv2.boundingRect(own.view(np.uint8))
            if width:
                within = Window(left, top, left + width, top + height)
                bounds = Window(*np.add(within, part[:2] * 2).tolist())
                shown[index] = bounds, own[within.slices].copy()
        return shown

    def _sample(self, image: PlacedImage, zoom: float, window: Window) -> Patch | None:
        """What one image shows of a window of the zoomed map."""
        width, height = window.size
        # The mesh has a node in the middle of each cell, and a ring of cells round the window.
        x, y = (
            start + _MESH_PX * (np.arange(-1, math.ceil(length / _MESH_PX) + 1) + 0.5)
            for start, length in ((window.left, width), (window.top, height))
        )
        nodes = np.stack(np.meshgrid(x, y), axis=-1)
        mesh = image.pixels_at(self.to_ground(nodes.reshape(-1, 2) / zoom)).reshape(nodes.shape)

        # Images are quickest to read at powers of two.
        own_zoom = min(1.0, 2.0 ** round(math.log2(zoom * image.pixel_m / self.pixel_m) + 0.25))
        size = image.size.zoomed(own_zoom)
        mesh *= np.divide(size, image.size)
        low = np.floor(mesh.min(axis=(0, 1))).clip(0, np.subtract(size, 1)).astype(int)
        high = np.ceil(mesh.max(axis=(0, 1))).clip(low + 1, size).astype(int)
        try:
            patch = image.open(own_zoom).read(own_zoom, Window(*low.tolist(), *high.tolist()))
        except InputError:  # one damaged photo leaves the rest of the map whole
            return None
        if patch is None:
            return None

        places = cv2.resize((mesh - low - 0.5).astype(np.float32), None, fx=_MESH_PX, fy=_MESH_PX)
        places = places[_MESH_PX:, _MESH_PX:][:height, :width]

        def moved(layer: NDArray[np.uint8]) -> NDArray[np.uint8]:
            edges = cv2.BORDER_REPLICATE
            remapped = cv2.remap(
                layer, places[..., 0], places[..., 1], cv2.INTER_LINEAR, None, edges
            )
            return np.asarray(remapped, np.uint8)

        valid = None if patch.valid is None else moved(patch.valid * np.uint8(255)) > 127
        return Patch(moved(patch.pixels), valid)
