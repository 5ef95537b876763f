"""What is kept of a photo's pixels: small pictures.

All come from pixels that are already decoded, in a few milliseconds.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg

from paddycount.imagery.raster import Patch, Pixels, Size, Window, resize
from paddycount.report.budget import spread
from paddycount.survey.records import Preview

OVERVIEW_PX = 1000  # the longest side, at most
CLOSE_UP = Size(384, 256)
_JPEG_QUALITY, _SHARP_QUALITY = 65, 75
# A sharp picture adds a twentieth to its photo's time, so a long run keeps only a few.
_ALL_SHARP_UP_TO, _FEW_SHARP = 32, 16
_SHARP_PIXELS = 56_000_000  # for all of them; the report has room for no more
_LEAST_CONTRAST = 4  # grey levels; a blank frame has no colour to lose


def overview_zoom(size: Size) -> float:
    """A power of two, at which both decoding and resizing are quickest."""
    zoom = 1.0
    while max(size) * zoom > OVERVIEW_PX:
        zoom /= 2
    return zoom


def sharp_pixels(image_count: int) -> list[int]:
    """For each image of a run, the pixels that its sharp picture may have; 0 for none."""
    chosen = set(spread(image_count)[: None if image_count <= _ALL_SHARP_UP_TO else _FEW_SHARP])
    return [_SHARP_PIXELS // len(chosen) if at in chosen else 0 for at in range(image_count)]


def make_previews(pixels: Pixels, size: Size, most_pixels: int = 0) -> list[Preview]:
    """The whole photo and, if that loses detail, a part. `size` is the photo's full size.

    Where `most_pixels` allows a sharper picture of the whole, that comes last.
    """
    height, width = pixels.shape[:2]
    overview, sharp = pixels, None
    while max(overview.shape) > OVERVIEW_PX and min(overview.shape[:2]) > 1:
        if sharp is None and overview.size // 3 <= most_pixels:
            sharp = overview
        rows, columns = (length // 2 for length in overview.shape[:2])
        overview = resize(overview[: 2 * rows, : 2 * columns], Size(columns, rows))
    previews = [Preview(encode(overview), Window(0, 0, *size))]
    if overview is not pixels:
        part = _sample(pixels)
        scales = [size.width / width, size.height / height] * 2
        window = Window(*(round(edge * scale) for edge, scale in zip(part, scales, strict=True)))
        previews.append(Preview(encode(pixels[part.slices]), window, "Close-up"))
    if sharp is not None:
        previews.append(Preview(encode(sharp, _SHARP_QUALITY), Window(0, 0, *size)))
    return previews


@dataclass(frozen=True)
class PreviewRaster:
    """An overview, standing in for its photo."""

    overview: Preview

    @property
    def size(self) -> Size:
        return Size(*self.overview.window[2:])

    def read(self, zoom: float, window: Window) -> Patch:
        size = self.size.zoomed(zoom)
        pixels = simplejpeg.decode_jpeg(
            self.overview.jpeg, min_width=size.width, min_height=size.height
        )
        return Patch(resize(pixels, size)[window.slices])


def is_colourless(pixels: Pixels) -> bool:
    """True of a grey picture that was saved as colour; not of a blank frame."""
    step = max(1, min(pixels.shape[:2]) // 32)
    sample = pixels[::step, ::step]
    is_grey = bool((sample[..., :2] == sample[..., 1:]).all())
    return is_grey and _spread(sample[..., 1]) > _LEAST_CONTRAST


def _spread(channel: cv2.typing.MatLike) -> float:
    return float(cv2.meanStdDev(channel)[1][0, 0])


def _sample(pixels: Pixels) -> Window:
    """Off the centre, where a low drone's downwash flattens the crop."""
    height, width = pixels.shape[:2]
    left, top = max(0, (width - CLOSE_UP.width) // 4), max(0, (height - CLOSE_UP.height) // 4)
    return Window(left, top, min(width, left + CLOSE_UP.width), min(height, top + CLOSE_UP.height))


def encode(pixels: Pixels, quality: int = _JPEG_QUALITY) -> bytes:
    jpeg: bytes = simplejpeg.encode_jpeg(
        np.ascontiguousarray(pixels), quality, colorsubsampling="420", fastdct=True
    )
    return jpeg
