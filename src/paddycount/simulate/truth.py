"""Which panicles a careful viewer could see in a rendering, and their boxes."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Boxes
from paddycount.simulate.arrays import Array, single
from paddycount.simulate.render import Rendering

_DARK, _DARK_SHARE = 45, 0.55  # of 255, and of the mean brightness
_LEAST_MM2, _LEAST_PX = 125, 4  # about five grains
_PLAIN_MM2, _LEAST_SHARE = 1000, 0.18  # a smaller patch must be a fair share of its panicle
_STRAY_SHARE = 0.015  # a lone grain glimpsed far from the rest does not stretch the box


@dataclass(frozen=True)
class Sighting:
    panicles: NDArray[np.int64]
    boxes: Boxes
    mask: NDArray[np.bool_]


def sight(rendering: Rendering, pixels: Array) -> Sighting:
    height, width = pixels.shape[:2]
    fine_height, fine_width = rendering.panicles.shape
    zoom = fine_width / width
    brightness = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (fine_width, fine_height))
    dark = max(_DARK, _DARK_SHARE * float(brightness.mean()))
    shown = (rendering.panicles >= 0) & (brightness > dark)
    where = np.flatnonzero(shown)
    panicle = rendering.panicles.take(where)

    total = len(rendering.unhidden_px)
    area_px = np.bincount(panicle, minlength=total)
    pixel_mm = 1000 * rendering.depth_m.take(where) / rendering.focal_px
    clarity = ((single(brightness.take(where)) - dark) / 35).clip(0, 1)
    area_mm2 = np.bincount(panicle, clarity * pixel_mm**2, total)
    telling = (area_mm2 > _PLAIN_MM2) | (area_px > _LEAST_SHARE * rendering.unhidden_px)
    seen = np.flatnonzero(telling & (area_mm2 > _LEAST_MM2) & (area_px >= _LEAST_PX * zoom**2))

    ends = np.cumsum(area_px)[seen]
    strays = (_STRAY_SHARE * area_px[seen]).astype(int)
    first, last = ends - area_px[seen] + strays, ends - 1 - strays
    step = max(fine_width, fine_height)
    y, x = (np.sort(panicle * step + axis) % step for axis in np.divmod(where, fine_width))
    boxes = np.column_stack([x[first], y[first], x[last] + 1, y[last] + 1]) / zoom
    cover = cv2.resize(single(shown), (width, height), interpolation=cv2.INTER_AREA)
    return Sighting(seen, single(boxes), cover > 0.35)
