"""Cutting an image into equal, overlapping tiles whose cores partition it."""

import math
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from paddycount.imagery.raster import Pixels, Size, Window

GRID_PX = 32  # the networks' coarsest stride: tiles that start on it share one grid of anchors
PADDING_GREY = 114


class Tile(NamedTuple):
    window: Window  # what the network sees
    core: Window  # the part that this tile answers for


def split_axis(length: int, most: int, margin: int) -> list[tuple[int, int, int, int]]:
    """(start, end, core start, core end) of the fewest equal spans of at most `most`.

    Each core keeps `margin` from its span's ends, except at the image's edges. With n spans of c
    cells and margins of m, n·c − 2m(n − 1) ≥ all cells; c is the least that allows, so a length
    just over a tile gives two halves and no sliver.
    """
    cells, overlap = math.ceil(length / GRID_PX), 2 * math.ceil(margin / GRID_PX)
    count = max(1, math.ceil((cells - overlap) / (most // GRID_PX - overlap)))
    span = math.ceil((cells + overlap * (count - 1)) / count)
    starts = [(cells - span) * i // max(1, count - 1) * GRID_PX for i in range(count)]
    ends = [min(length, start + span * GRID_PX) for start in starts]
    seams = [(end + start) // 2 for end, start in zip(ends, starts[1:], strict=False)]
    cores = pairwise([0, *seams, length])
    return [(start, end, *core) for start, end, core in zip(starts, ends, cores, strict=True)]


def plan_tiles(size: Size, most_px: int, margin_px: int) -> list[Tile]:
    """Row by row."""
    return [
        Tile(Window(left, top, right, bottom), Window(x0, y0, x1, y1))
        for top, bottom, y0, y1 in split_axis(size.height, most_px, margin_px)
        for left, right, x0, x1 in split_axis(size.width, most_px, margin_px)
    ]


def pad_to_grid(pixels: Pixels) -> Pixels:
    """Grey is added at the right and bottom, so that coordinates stay as they are."""
    below, beside = (-length % GRID_PX for length in pixels.shape[:2])
    if not below and not beside:
        return np.ascontiguousarray(pixels)
    padded = cv2.copyMakeBorder(
        pixels, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=[PADDING_GREY] * 3
    )
    return np.asarray(padded, np.uint8)


def without_blank_borders(pixels: Pixels) -> Window:
    """What is left when bands of one colour are cut from the sides; it starts on the grid.

    Group normalisation reads the whole tile, so blank margins would raise the scores elsewhere.
    """
    top, bottom = _varied_span(pixels)
    left, right = _varied_span(pixels.swapaxes(0, 1))
    return Window(left - left % GRID_PX, top - top % GRID_PX, right, bottom)


def _varied_span(lines: Pixels) -> tuple[int, int]:
    """From the first to past the last line that holds more than one colour."""
    if (lines[0] != lines[0, 0]).any() and (lines[-1] != lines[-1, 0]).any():
        return 0, len(lines)
    varied = np.flatnonzero((lines != lines[:, :1]).any((1, 2)))
    return (int(varied[0]), int(varied[-1]) + 1) if len(varied) else (0, 0)
