"""What a report shows of a mosaic: an overview, and windows as the network saw them."""

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from paddycount.boxes import Detections, centres
from paddycount.imagery.mosaic import Mosaic
from paddycount.imagery.raster import Patch, Pixels, Size, Window, resize

OVERVIEW_PX = 1600
WINDOW_PX = 640
WINDOW_COUNT = 6
_BLANK_GREY = 238


def mosaic_previews(
    mosaic: Mosaic, zoom: float | None, panicles: Detections | None
) -> list[tuple[bytes, Window, str]]:
    """Each is a JPEG, the full-size pixels that it shows, and a caption.

    `zoom` and `panicles` are None for a mosaic that was not counted.
    """
    whole = Window(0, 0, *mosaic.size)
    thumbnail = mosaic.thumbnail()
    has_imagery = np.asarray(thumbnail[..., 0] | thumbnail[..., 1] | thumbnail[..., 2], bool)
    size = mosaic.size.zoomed(min(1, OVERVIEW_PX / max(mosaic.size)))
    overview = resize(on_grey(thumbnail, has_imagery), size)
    if zoom is None or panicles is None or max(mosaic.size.zoomed(zoom)) <= OVERVIEW_PX:
        return [(_jpeg(overview), whole, "")]

    zoomed = mosaic.size.zoomed(zoom)
    previews: list[tuple[bytes, Window, str]] = []
    for window in _choose_windows(zoomed, has_imagery, centres(panicles.boxes) * zoom):
        if (patch := mosaic.sample(zoom, window)) is not None:
            number = len(previews) + 1
            full_size = Window(*(round(edge / zoom) for edge in window))
            previews.append((_jpeg(patch.pixels), full_size, f"Window {number}"))
    caption = "Overview, with windows from the sparsest ground to the densest"
    return [(_jpeg(overview), whole, caption), *previews]


def on_grey(pixels: Pixels, has_imagery: NDArray[np.bool_] | None) -> Pixels:
    return Patch(pixels, has_imagery).filled(_BLANK_GREY)


def _choose_windows(
    size: Size, has_imagery: NDArray[np.bool_], points: NDArray[np.floating]
) -> list[Window]:
    """Well-covered windows, evenly spread over the ranking by count: misses show too."""
    width, height = min(WINDOW_PX, size.width), min(WINDOW_PX, size.height)
    columns, rows = size.width // width, size.height // height
    span = [(0, rows * height), (0, columns * width)]
    counts = np.histogram2d(points[:, 1], points[:, 0], (rows, columns), span)[0].ravel()
    gridded = has_imagery[
        : round(len(has_imagery) * rows * height / size.height),
        : round(has_imagery.shape[1] * columns * width / size.width),
    ]
    cover = resize(gridded * np.uint8(255), Size(columns, rows)).ravel()
    candidates = np.flatnonzero(cover >= 0.8 * cover.max())
    ranked = candidates[np.argsort(counts[candidates], kind="stable")]
    ranks = np.linspace(0, len(ranked) - 1, min(WINDOW_COUNT, len(ranked))).round().astype(int)
    cells = (divmod(int(cell), columns) for cell in ranked[ranks])
    return [Window(c * width, r * height, (c + 1) * width, (r + 1) * height) for r, c in cells]


def _jpeg(pixels: Pixels) -> bytes:
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 80, colorsubsampling="420"))
