"""The pixels of a run's images: for the viewer's tiles, and for checked windows."""

import threading
from functools import lru_cache

import numpy as np
import simplejpeg

from paddycount.imagery.raster import Pixels, Raster, Size, Window
from paddycount.review.counted import CountedImage
from paddycount.survey.reopening import reopen

TILE_PX = 512
_BACKGROUND = (38, 44, 41)  # the viewer's, in style.css
_OPEN_IMAGES = 2  # a decoded 20-megapixel photo takes 60 MB


def open_image(image: CountedImage) -> Raster:
    return reopen(image.path, image.result)


def read_window(raster: Raster, zoom: float, window: Window, blank: tuple[int, int, int]) -> Pixels:
    """`blank` fills what has no imagery, or lies past the right or bottom edge."""
    size = raster.size.zoomed(zoom)
    pixels = np.full((window.bottom - window.top, window.right - window.left, 3), blank, np.uint8)
    left, top, right, bottom = window
    right, bottom = min(right, size.width), min(bottom, size.height)
    if left < right and top < bottom:
        patch = raster.read(zoom, Window(left, top, right, bottom))
        if patch is not None:
            valid = True if patch.valid is None else patch.valid[..., None]
            np.copyto(pixels[: bottom - top, : right - left], patch.pixels, where=valid)
    return pixels


class Tiles:
    """Safe across threads. At level n, an image is halved n times."""

    def __init__(self, images: dict[str, CountedImage]) -> None:
        self._open = lru_cache(_OPEN_IMAGES)(lambda key: open_image(images[key]))
        self._opening = threading.Lock()

    def raster(self, key: str) -> Raster:
        with self._opening:  # or each of a view's tiles would decode the photo for itself
            return self._open(key)

    def jpeg(self, key: str, level: int, column: int, row: int) -> bytes:
        return tile_jpeg(self.raster(key), level, column, row)


def tile_jpeg(raster: Raster, level: int, column: int, row: int) -> bytes:
    window = Window(*(edge * TILE_PX for edge in (column, row, column + 1, row + 1)))
    pixels = read_window(raster, 0.5**level, window, _BACKGROUND)
    return bytes(simplejpeg.encode_jpeg(pixels, quality=88, fastdct=True))


def top_level(size: Size) -> int:
    """At which the whole image is no larger than a tile."""
    return (max(size) // TILE_PX).bit_length()
