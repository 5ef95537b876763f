"""Which pictures the page holds, within its budget, and their boxes in compact form."""

import base64
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paddycount.boxes import Boxes
from paddycount.imagery.raster import Size
from paddycount.report.budget import spread
from paddycount.results.pictures import Picture
from paddycount.results.rows import ImageRow

MAX_SHOWN = 500
MAX_BOXES = 25_000  # on one picture: more would cover it
BOX_UNITS = 65_535  # a picture's width and its height; viewer.js uses the same
_MOST_FLAGGED = 40


@dataclass(frozen=True)
class Embedded:
    jpeg: str  # base64
    boxes: str  # see `packed`
    count: int
    aspect: float
    caption: str
    bounds: tuple[float, ...]  # left, top, width and height, in percent of the whole image


def choose_pictures(images: Sequence[ImageRow], most_bytes: int) -> dict[int, list[Embedded]]:
    """By row number: some that have warnings, and an even spread of all. The uncounted go last."""
    originals = [number for number in spread(len(images)) if not images[number].copy_of]
    flagged = itertools.islice((n for n in originals if images[n].warnings), _MOST_FLAGGED)
    chosen: dict[int, list[Embedded]] = {}
    for number in dict.fromkeys([*flagged, *originals]):
        pictures = images[number].pictures()
        embedded = [_embed(picture, pictures[0].size) for picture in pictures]
        most_bytes -= sum(len(picture.jpeg) + len(picture.boxes) for picture in embedded)
        if most_bytes < 0 or len(chosen) == MAX_SHOWN:
            break
        if embedded:
            chosen[number] = embedded
    return dict(sorted(chosen.items(), key=lambda item: (images[item[0]].count is None, item[0])))


def as_text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def packed(boxes: Boxes, size: Size) -> str:
    """Base64 of the corners as little-endian uint16, in `BOX_UNITS` of the picture."""
    shares = (boxes / np.array([*size, *size], np.float32)).clip(0, 1)
    return as_text(np.rint(shares * BOX_UNITS).astype("<u2").tobytes())


def _embed(picture: Picture, whole: Size) -> Embedded:
    drawn = picture.boxes if len(picture.boxes) <= MAX_BOXES else picture.boxes[:0]
    bounds = zip((*picture.corner, *picture.size), (*whole, *whole), strict=True)
    return Embedded(
        as_text(picture.jpeg),
        packed(drawn, picture.size),
        len(picture.boxes),
        round(picture.size.width / picture.size.height, 4),
        picture.caption,
        tuple(round(100 * length / full, 2) for length, full in bounds),
    )
