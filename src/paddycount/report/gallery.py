"""Which images the page shows, within a bound on its size, and their boxes in compact form."""

import base64
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from paddycount.results.rows import ImageRow, Picture

MAX_PICTURE_BYTES = 32_000_000  # of base64, for the whole page
MAX_SHOWN = 500
MAX_BOXES = 25_000  # on one picture: more would cover it
_MOST_FLAGGED = 40
_BOX_UNITS = 65_535  # a picture's width and its height; report.js uses the same


@dataclass(frozen=True)
class Embedded:
    jpeg: str  # base64
    boxes: str  # base64 of little-endian uint16 corners, in 65,535ths of the picture
    count: int
    aspect: float
    caption: str


def choose_pictures(images: Sequence[ImageRow]) -> dict[int, list[Embedded]]:
    """By row number: some that have warnings, and an even spread of all. The uncounted go last."""
    flagged = (number for number in _spread(len(images)) if images[number].warnings)
    order = dict.fromkeys([*itertools.islice(flagged, _MOST_FLAGGED), *_spread(len(images))])
    chosen: dict[int, list[Embedded]] = {}
    spent = 0
    for number in order:
        if spent > MAX_PICTURE_BYTES or len(chosen) == MAX_SHOWN:
            break
        if pictures := [_embed(picture) for picture in images[number].pictures()]:
            chosen[number] = pictures
            spent += sum(len(picture.jpeg) + len(picture.boxes) for picture in pictures)
    return dict(sorted(chosen.items(), key=lambda item: (images[item[0]].count is None, item[0])))


def _spread(count: int) -> Iterator[int]:
    """0 to count − 1, ordered so that any first few are evenly spaced: 0, 4, 2, 6, 1, ..."""
    return iter(sorted(range(count), key=lambda number: f"{number:032b}"[::-1]))


def _embed(picture: Picture) -> Embedded:
    width, height = picture.size
    drawn = picture.boxes if len(picture.boxes) <= MAX_BOXES else picture.boxes[:0]
    shares = (drawn / np.array([width, height, width, height], np.float32)).clip(0, 1)
    return Embedded(
        base64.b64encode(picture.jpeg).decode(),
        base64.b64encode(np.rint(shares * _BOX_UNITS).astype("<u2").tobytes()).decode(),
        len(picture.boxes),
        round(width / height, 4),
        picture.caption,
    )
