"""What a report shows of a mosaic: an overview, and windows as the network saw them."""

import cv2
import numpy as np
import simplejpeg

from paddycount.boxes import Detections, centres
from paddycount.imagery.mosaic import Mosaic
from paddycount.imagery.raster import Pixels, Size, Window, resize
from paddycount.report.content import Picture

OVERVIEW_PX = 1400
WINDOW_PX = 640
WINDOW_COUNT = 6
_BLANK_GREY = 238


def mosaic_pictures(
    mosaic: Mosaic, zoom: float | None, panicles: Detections | None
) -> list[Picture]:
    """`zoom` and `panicles` are None for a mosaic that was not counted."""
    no_boxes = np.empty((0, 4), np.float32)
    thumbnail = mosaic.thumbnail()
    has_imagery = thumbnail.any(axis=2)
    overview = resize(
        np.where(has_imagery[..., None], thumbnail, np.uint8(_BLANK_GREY)),
        mosaic.size.zoomed(min(1, OVERVIEW_PX / max(mosaic.size))),
    )
    if zoom is None or panicles is None:
        return [Picture(_jpeg(overview), mosaic.size, no_boxes, "Overview")]
    zoomed = mosaic.size.zoomed(zoom)
    if max(zoomed) <= OVERVIEW_PX:
        return [Picture(_jpeg(overview), mosaic.size, panicles.boxes)]

    boxes = panicles.boxes * np.float32(zoom)
    x, y = centres(boxes).T
    pictures = []
    for number, window in enumerate(_choose_windows(zoomed, has_imagery, x, y), start=1):
        if (patch := mosaic.read(zoom, window)) is None:
            continue
        left, top, right, bottom = window
        inside = boxes[(x >= left) & (x < right) & (y >= top) & (y < bottom)]
        pictures.append(
            Picture(
                _jpeg(patch.pixels),
                Size(right - left, bottom - top),
                inside - np.array([left, top, left, top], np.float32),
                f"Window {number}: {len(inside):,} panicles",
            )
        )
        _mark(overview, [round(v * overview.shape[1] / zoomed.width) for v in window], str(number))
    caption = "Overview. The numbered windows run from the sparsest ground to the densest."
    return [Picture(_jpeg(overview), mosaic.size, no_boxes, caption), *pictures]


def _choose_windows(
    size: Size, has_imagery: np.ndarray, x: np.ndarray, y: np.ndarray
) -> list[Window]:
    """Well-covered windows, evenly spread over the ranking by count: misses show too."""
    width, height = min(WINDOW_PX, size.width), min(WINDOW_PX, size.height)
    columns, rows = size.width // width, size.height // height
    span = [(0, rows * height), (0, columns * width)]
    counts = np.histogram2d(y, x, (rows, columns), span)[0].ravel()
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


def _mark(overview: Pixels, bounds: list[int], label: str) -> None:
    left, top, right, bottom = bounds
    for colour, thickness in (((0, 0, 0), 6), ((255, 255, 255), 2)):
        cv2.rectangle(overview, (left, top), (right, bottom), colour, thickness)
    cv2.rectangle(overview, (left, top), (left + 34, top + 40), (255, 255, 255), cv2.FILLED)
    cv2.putText(overview, label, (left + 7, top + 31), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 2)


def _jpeg(pixels: Pixels) -> bytes:
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality=80))
