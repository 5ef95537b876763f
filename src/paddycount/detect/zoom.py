"""Choosing the zoom at which a network looks at an image.

A small network, the gauge, reads from the size of leaves and panicles how many millimetres a
pixel appears to cover. That varies with variety and stage: it may choose a zoom, never an area.
"""

import math
from functools import cache
from itertools import product

import numpy as np

from paddycount.detect.model import WEIGHTS
from paddycount.detect.runtime import OpenVino, usable_cores
from paddycount.imagery.raster import Raster, Size, Window

GAUGE_PATCH_PX = 112
GAUGE_GSD_MM = 2.0  # where it reads best
MOST_FOUND_ZOOM = 4.0
_SNAP_OCTAVES = 0.25
_DOUBT = 0.1  # the weight of "leave the zoom as it is", against 1 for a patch of canopy


def snap(zoom: float) -> float:
    """To 1, 1/2, 1/4 or 1/8 if one is within 19%, and otherwise to a quarter of an octave.

    JPEG decodes at those sizes for free, and training's zoom jitter covers the difference. With few
    steps, a small change of scale leaves the zoom, and so the stored boxes, as they are.
    """
    octaves = math.log2(zoom)
    is_free = -3 <= round(octaves) <= 0 and abs(octaves - round(octaves)) <= _SNAP_OCTAVES
    return float(2 ** (round(octaves) if is_free else round(octaves * 4) / 4))


@cache
def _gauge() -> OpenVino:
    return OpenVino((WEIGHTS / "gauge.onnx").read_bytes(), usable_cores())


def _patch_windows(size: Size, per_side: int) -> list[Window]:
    """Spread evenly over the image."""
    spans = []
    for length in size:
        count = min(per_side, max(1, length // GAUGE_PATCH_PX))
        side = min(length, GAUGE_PATCH_PX)
        starts = [round((i + 0.5) * length / count - side / 2) for i in range(count)]
        spans.append([(start, start + side) for start in starts])
    return [
        Window(left, top, right, bottom) for (top, bottom), (left, right) in product(*spans[::-1])
    ]


def _octaves_too_coarse(raster: Raster, zoom: float) -> float:
    """log₂ of the apparent mm/px at this zoom over the gauge's own; 0 if no canopy is seen."""
    total = weight = 0.0
    for per_side in (3, 8):
        patches = (raster.read(zoom, w) for w in _patch_windows(raster.size.zoomed(zoom), per_side))
        pixels = [patch.pixels for patch in patches if patch is not None]
        if pixels:
            octaves, is_canopy = _gauge()(np.stack(pixels)).T
            total, weight = float(octaves @ is_canopy), float(is_canopy.sum())
        if weight >= 1:  # otherwise look harder: the crop may fill only a part of the image
            break
    return total / (weight + _DOUBT)


def apparent_gsd_mm(raster: Raster) -> float:
    """Zoom towards the gauge's own resolution, and read again there.

    The last reading is thus of the same pixels whatever size the image was saved at.
    """
    longest = max(raster.size)
    zoom = 0.25 if longest >= 3600 else 0.5 if longest >= 1800 else 1.0
    least = min(1, GAUGE_PATCH_PX / min(raster.size))
    for _ in range(4):
        wanted = min(MOST_FOUND_ZOOM, zoom * 2 ** _octaves_too_coarse(raster, zoom))
        if abs(math.log2(max(least, wanted) / zoom)) < 0.5:
            break
        zoom = max(least, 2.0 ** round(math.log2(wanted)))
    return wanted * GAUGE_GSD_MM
