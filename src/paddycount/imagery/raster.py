"""What the detector needs from a photo or a mosaic: pixels at a zoom, by window."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]  # (height, width, 3), RGB
# A JPEG is stretched by up to this much, in place of being decoded at twice the size.
MOST_STRETCH = 1.35


class Size(NamedTuple):
    width: int
    height: int

    def zoomed(self, zoom: float) -> "Size":
        return Size(max(1, round(self.width * zoom)), max(1, round(self.height * zoom)))


class Window(NamedTuple):
    """Pixel bounds; right and bottom are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> Size:
        return Size(self.right - self.left, self.bottom - self.top)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


class Patch(NamedTuple):
    pixels: Pixels
    valid: NDArray[np.bool_] | None = None  # None where every pixel holds imagery

    def cropped(self, window: Window) -> "Patch":
        valid = None if self.valid is None else self.valid[window.slices]
        return Patch(self.pixels[window.slices], valid)

    def filled(self, grey: int) -> Pixels:
        """With this level wherever there is no imagery."""
        if self.valid is None:
            return self.pixels
        blank = np.full(self.pixels.shape, grey, np.uint8)
        return np.asarray(cv2.copyTo(self.pixels, self.valid.view(np.uint8), blank), np.uint8)

    def resized(self, size: Size) -> "Patch":
        valid = None if self.valid is None else resize(self.valid * np.uint8(255), size) > 127
        return Patch(resize(self.pixels, size), valid)


class Raster(Protocol):
    @property
    def size(self) -> Size:
        """Of the upright, full-size image."""

    def read(self, zoom: float, window: Window) -> Patch | None:
        """A window of the image resampled to `size.zoomed(zoom)`, or None if it is all nodata.

        The window is in zoomed pixels and lies inside the zoomed image. Safe across threads.
        """


def resize(pixels: Pixels, size: Size) -> Pixels:
    """The one resampling rule, so that training and counting see the same sharpness."""
    height, width = pixels.shape[:2]
    if (width, height) == size:
        return pixels
    # For a slight reduction, averaging areas gives much the same pixels in four times as long.
    shrinking = cv2.INTER_AREA if size.width < 0.7 * width else cv2.INTER_LINEAR
    method = shrinking if size.width < width else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, size, interpolation=method), np.uint8)


@dataclass
class ArrayRaster:
    """An image that is already in memory."""

    pixels: Pixels
    _zoomed: Pixels | None = None

    @property
    def size(self) -> Size:
        return Size(self.pixels.shape[1], self.pixels.shape[0])

    def read(self, zoom: float, window: Window) -> Patch:
        size, zoomed = self.size.zoomed(zoom), self._zoomed
        if zoomed is None or zoomed.shape[:2] != (size.height, size.width):
            zoomed = self._zoomed = resize(self.pixels, size)
        return Patch(zoomed[window.slices])
