"""What ripening, air, cameras and stitching do to an image, so that a network ignores it."""

import cv2
import numpy as np
from numpy.random import Generator

from paddycount.imagery.raster import Pixels, Size, resize

# Past these, a panicle cannot be told from a leaf, and its label would teach guessing.
_LEAST_PANICLE_PX = 8
_MOST_BLUR = 1 / 15  # σ, as a share of a panicle's side


def degraded(pixels: Pixels, panicle_px: float, rng: Generator) -> Pixels:
    """By chance in other colours, and as blurred as such panicles allow; then in other light."""
    if (kind := rng.random()) < 0.45:
        pixels = _ripened(pixels, rng)
    elif kind < 0.65:
        mixing = rng.normal(0, 0.25, (3, 3))
        greys_kept = np.eye(3) + mixing - mixing.mean(1, keepdims=True)
        pixels = np.asarray(cv2.transform(pixels, greys_kept), np.uint8)
    size, kind = Size(*pixels.shape[1::-1]), rng.random()
    if kind < 0.22:
        sigma = max(0.4, panicle_px * _MOST_BLUR * rng.uniform(0.3, 1))
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma), np.uint8)
    elif kind < 0.5:
        shrink = min(1, _LEAST_PANICLE_PX * rng.uniform(1.15, 2.3) / panicle_px)
        coarse = resize(pixels, size.zoomed(shrink))
        pixels = resize(through_jpeg(coarse, rng) if rng.random() < 0.6 else coarse, size)
    return _in_other_light(pixels, rng)


def in_worse_air(pixels: Pixels, rng: Generator) -> Pixels:
    """The same crop at the working resolution, as a day or a lens that still counts may show it."""
    if rng.random() < 0.35:
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.25)), np.uint8)
    return _in_other_light(pixels, rng) if rng.random() < 0.6 else pixels


def _in_other_light(pixels: Pixels, rng: Generator) -> Pixels:
    return np.asarray(cv2.LUT(pixels, _tone_curves(rng)), np.uint8)


def _ripened(pixels: Pixels, rng: Generator) -> Pixels:
    """Leaves turn yellow or to straw, all over or in patches, and so take the panicles' colour."""
    yellow, straw = rng.uniform(0.2, 1), max(0, rng.uniform(-0.5, 0.5))
    red = np.array([1 - yellow, yellow, 0]) * (1 + 0.08 * yellow * rng.random())
    green = [0.15 * yellow, 1 - 0.15 * yellow, 0]
    ripe = cv2.transform(pixels, np.array([red, green, [0.7 * straw, 0.3 * straw, 1 - straw]]))
    if rng.random() < 0.5:
        cells = rng.standard_normal([rng.integers(4, 14)] * 2, np.float32)
        patches = cv2.resize(cells, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        share = (2 * patches + rng.normal(0, 0.5)).clip(0, 1)
        ripe = cv2.blendLinear(ripe, pixels, share, 1 - share)
    return np.asarray(ripe, np.uint8)


def through_jpeg(pixels: Pixels, rng: Generator) -> Pixels:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))]
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), quality)[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.uint8)


def _tone_curves(rng: Generator) -> Pixels:
    """(256, 1, 3): exposure, a warm or cool cast, a tint, and haze."""
    warmth, tint, exposure = rng.normal(0, (0.08, 0.03, 0.17))
    gains = np.exp(exposure + np.array([warmth, tint, -1.2 * warmth]))
    levels = (np.arange(256.0)[:, None] * gains).clip(0, 255)
    if rng.random() < 0.35:
        veil = rng.uniform(150, 245) * np.exp(rng.normal(0, 0.05, 3))
        levels += rng.uniform(0.05, 0.5) * (veil - levels)
    return np.asarray(levels.round().clip(0, 255)[:, None], np.uint8)
