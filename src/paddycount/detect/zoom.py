"""How large an image's canopy and panicles appear, which chooses the zoom for the network.

A small network, the gauge, reads both from a few patches. They vary with variety and stage, so
they may choose a zoom, never an area.
"""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from paddycount.detect.detail import detail
from paddycount.detect.model import WEIGHTS
from paddycount.detect.runtime import OpenVino, usable_cores
from paddycount.imagery.raster import Patch, Raster, Size, Window

PLAIN_GAUGE, STEADY_GAUGE = "gauge", "steady-gauge"
GAUGE_PATCH_PX = 112
GAUGE_GSD_MM = 2.0  # where it reads best
MOST_FOUND_ZOOM = 4.0
_DOUBT = 0.1  # the weight of "leave the zoom as it is", against 1 for a patch of canopy
_NEAR_OCTAVES = 0.3  # a reading from further off than this is made again
_MOST_SIZE_OCTAVES = 1.0  # between the panicles' size and the usual one at that scale
_MOST_PATCH_STRETCH = 1.1
_SURELY_SHARP = 0.55
_COARSEST_APPARENT_MM = 6.0  # an image that looks coarser has no detail to count by
_PATCH_SPACING_PX, _PATCHES_PER_SIDE = 300, (3, 8)


class Appearance(NamedTuple):
    gsd_mm: float  # as the leaves and grains suggest
    size_gsd_mm: float  # what it would be if the panicles had the usual size
    detail: float | None  # at the gauge's own resolution

    def blended_gsd_mm(self, size_weight: float) -> float:
        return float(self.gsd_mm ** (1 - size_weight) * self.size_gsd_mm**size_weight)


def stepped(zoom: float, per_octave: int = 16) -> float:
    """To steps, by default of 4%, so that a slight change of scale needs no recount."""
    return float(2 ** (round(math.log2(zoom) * per_octave) / per_octave))


def load_gauges() -> None:
    for name in (STEADY_GAUGE, PLAIN_GAUGE):
        _gauge(name)


@cache
def _gauge(name: str) -> OpenVino:
    return OpenVino((WEIGHTS / f"{name}.onnx").read_bytes(), usable_cores())


def appearance(raster: Raster, gsd_mm: float | None = None) -> Appearance:
    """The plain gauge finds an unknown scale best, but takes blur for nearness.

    The steady one has seen heavy blur. It serves where the scale is known, and judges the detail of
    a soft image.
    """
    if gsd_mm:
        return _settled(raster, gsd_mm, STEADY_GAUGE)
    seen = _settled(raster, None, PLAIN_GAUGE)
    if seen.detail and seen.detail < _SURELY_SHARP:
        return seen._replace(detail=_settled(raster, None, STEADY_GAUGE).detail)
    return seen


def _settled(raster: Raster, gsd_mm: float | None, name: str) -> Appearance:
    """With no scale, zoom towards the gauge's own resolution, and read again there.

    The last reading is thus of the same pixels whatever size the image was saved at.
    """
    longest = max(raster.size)
    zoom = 0.25 if longest >= 3600 else 0.5 if longest >= 1800 else 1.0
    zoom = zoom if gsd_mm is None else gsd_mm / GAUGE_GSD_MM
    least = min(1, GAUGE_PATCH_PX / min(raster.size))
    for _ in range(4):
        by_scale, by_size, patches = _read(raster, zoom, name)
        nearer = min(max(least, by_scale), MOST_FOUND_ZOOM)
        if gsd_mm or abs(math.log2(nearer / zoom)) < _NEAR_OCTAVES:
            break
        zoom = nearer
    by_size = min(max(by_size, by_scale / 2**_MOST_SIZE_OCTAVES), by_scale * 2**_MOST_SIZE_OCTAVES)
    sharpness = detail(patch.pixels for patch in patches)
    if sharpness and not gsd_mm and by_scale * GAUGE_GSD_MM > _COARSEST_APPARENT_MM:
        sharpness = 0.0
    return Appearance(by_scale * GAUGE_GSD_MM, by_size * GAUGE_GSD_MM, sharpness)


def _read(raster: Raster, zoom: float, name: str) -> tuple[float, float, list[Patch]]:
    """The zooms that the scale and the panicles' size ask for, and the patches with a canopy."""
    fewest, most = _PATCHES_PER_SIDE
    spread = [min(max(fewest, n // _PATCH_SPACING_PX), most) for n in raster.size.zoomed(zoom)]
    octaves, canopy = np.zeros(2), []
    for counts in (spread, [2 * most] * 2):
        if patches := _patches(raster, zoom, counts):
            read = _gauge(name)(np.stack([patch.pixels for patch in patches]))
            weights = read[:, 1]
            octaves = weights @ read[:, [0, 2]] / (weights.sum() + _DOUBT)
            canopy = [patch for patch, weight in zip(patches, weights, strict=True) if weight > 0.5]
        if len(canopy) >= 2 * fewest or counts[0] * GAUGE_PATCH_PX > max(raster.size) * zoom / 2:
            break  # otherwise look harder: the crop may fill only a part of the image
    by_scale, by_size = zoom * 2**octaves
    return float(by_scale), float(by_size), canopy


def _patches(raster: Raster, zoom: float, counts: list[int]) -> list[Patch]:
    """Spread evenly. They are cut at a size that decodes for free, and only they are resampled."""
    level = min(1.0, 2.0 ** math.ceil(math.log2(zoom / _MOST_PATCH_STRETCH)))
    spans = []
    for length, most in zip(raster.size.zoomed(level), counts, strict=True):
        side = min(length, math.ceil(GAUGE_PATCH_PX * level / zoom))
        count = min(most, math.ceil(length / side))
        starts = np.linspace(0, length - side, 2 * count + 1)[1::2].round().astype(int).tolist()
        spans.append([(start, start + side) for start in starts])
    windows = [Window(x0, y0, x1, y1) for (y0, y1), (x0, x1) in product(*spans[::-1])]
    size = Size(*(min(n, GAUGE_PATCH_PX) for n in windows[0].size.zoomed(zoom / level)))
    patches = (raster.read(level, window) for window in windows)
    return [patch.resized(size) for patch in patches if patch and _is_whole(patch)]


def _is_whole(patch: Patch) -> bool:
    """A blank corner misleads the gauge, and its edge is sharp however blurred the crop is."""
    if patch.valid is not None:
        return bool(patch.valid.all())
    ends = (np.s_[:6], np.s_[-6:])
    return all(np.ptp(patch.pixels[rows, columns]) > 1 for rows, columns in product(ends, ends))
