"""Images with no crop in them, on which a detector must find nothing. Sizes are in pixels."""

from collections.abc import Callable

import cv2
import numpy as np

from paddycount.simulate.arrays import Array, Rng, blur, clouds, linear, mix, normal, single

_EARTH = [(120, 98, 72), (205, 188, 150), (88, 74, 60), (165, 120, 85), (150, 148, 142)]
_GREEN = [(70, 110, 50), (110, 140, 60), (45, 78, 45), (150, 160, 80), (95, 120, 85)]
_DRY = [(190, 172, 115), (165, 150, 95), (210, 195, 150), (140, 135, 80)]
_WATER = [(50, 80, 95), (95, 110, 85), (135, 120, 90), (70, 140, 150), (25, 35, 40)]
_PAVING = [(75, 76, 80), (120, 120, 118), (175, 172, 165), (50, 50, 54)]
_PAINT = [(240, 240, 236), (230, 195, 60), (170, 45, 40), (45, 75, 150), (30, 30, 34)]


def random_elsewhere(rng: Rng, size_px: int) -> Array:
    """Linear light: one or more kinds of land, with things lying on them."""
    lands = [_earth, _earth, _gravel, _water, _grass, _grass, _trees, _trees, _road, _abstract]
    image = lands[rng.integers(len(lands))](rng, size_px)
    for _ in range(rng.integers(3)):
        border = clouds(rng, size_px, size_px / rng.uniform(1, 5), rng.uniform(0.3, 0.7))
        share = (8 * (border - rng.uniform(0, 1))).clip(0, 1)[..., None]
        image = mix(image, lands[rng.integers(len(lands))](rng, size_px), share)
    image = np.ascontiguousarray(image, np.float32)
    for things in (_debris, _birds, _buildings):
        if rng.random() < 0.25:
            things(rng, image)
    if rng.random() < 0.3:
        shadow = (5 * clouds(rng, size_px, size_px / 3, 0.6) - 2).clip(0, 0.8)
        image *= 1 - shadow[..., None]
    return single(image * np.exp(rng.normal(-0.15, 0.3)))


def _colour(rng: Rng, palette: list[tuple[int, int, int]]) -> Array:
    return linear(palette[rng.integers(len(palette))] + rng.normal(0, 6, 3))


def _mottled(rng: Rng, size_px: int, colour: Array, strength: float) -> Array:
    noise = clouds(rng, size_px, 2 ** rng.uniform(2, 7), rng.uniform(0.55, 1.1))
    return single(colour * np.exp(strength * noise)[..., None])


def _embossed(rng: Rng, heights: Array, strength: float) -> Array:
    slope = heights - np.roll(heights, (int(rng.choice([-1, 1])), int(rng.integers(-1, 2))), (0, 1))
    return single((1 + strength * slope / (slope.std() + 1e-6)).clip(0.1)[..., None])


def _scatter(
    rng: Rng,
    image: Array,
    count: int,
    length_px: float,
    width_px: float,
    colour: Callable[[], Array],
    shade: float = 0.3,
) -> None:
    """Strokes with round ends, each with a shadow."""
    starts = rng.uniform(0, len(image), (count, 2))
    ends = starts + rng.normal(rng.normal(0, 0.4, 2), 0.7, (count, 2)) * length_px
    palette = [colour() * np.exp(rng.normal(0, 0.35)) for _ in range(24)]
    drop = max(1, round(width_px / 3))
    for index, line in enumerate(np.stack([starts, ends], axis=1).astype(np.int32)):
        width, tint = max(1, round(width_px * (0.5 + index % 7 / 7))), palette[index % 24]
        cv2.polylines(image, [line + drop], False, (tint * shade).tolist(), width)
        cv2.polylines(image, [line], False, tint.tolist(), width)


def _earth(rng: Rng, size_px: int) -> Array:
    image = _mottled(rng, size_px, _colour(rng, _EARTH), rng.uniform(0.03, 0.3))
    heights = clouds(rng, size_px, 2 ** rng.uniform(2, 6), rng.uniform(0.4, 0.8))
    if rng.random() < 0.3:  # cracks
        image *= (0.2 + 9 * np.abs(heights)).clip(0, 1)[..., None]
    elif rng.random() < 0.4:  # furrows or ripples
        heights = heights + 2 * _stripes(rng, size_px)
    return image * _embossed(rng, heights, rng.uniform(0.05, 0.45))


def _stripes(rng: Rng, size_px: int) -> Array:
    across, down = rng.normal(0, 2 ** rng.uniform(-3.5, -0.5), 2)
    steps = np.arange(size_px)
    return single(np.sin(across * steps + down * steps[:, None]))


def _gravel(rng: Rng, size_px: int) -> Array:
    image = 0.5 * _earth(rng, size_px)
    stone_px = rng.uniform(3, 16)
    count = int(min(4000, rng.uniform(0.1, 1.3) * (size_px / stone_px) ** 2))
    _scatter(rng, image, count, 0.6 * stone_px, stone_px, lambda: _colour(rng, _EARTH + _PAVING))
    return image * _mottled(rng, size_px, single([1, 1, 1]), 0.15)


def _water(rng: Rng, size_px: int) -> Array:
    ripples = clouds(rng, size_px, 2 ** rng.uniform(2, 5), 0.5)
    ripples = cv2.resize(ripples[:, : size_px // int(rng.integers(1, 5))], (size_px, size_px))
    glints = (ripples - rng.uniform(1.2, 3.5)).clip(0)[..., None] * 3
    return single(_colour(rng, _WATER) * _embossed(rng, ripples, rng.uniform(0.02, 0.3)) + glints)


def _grass(rng: Rng, size_px: int) -> Array:
    palette = [_GREEN, _DRY, _GREEN + _DRY][rng.integers(3)]
    image = _mottled(rng, size_px, _colour(rng, palette), rng.uniform(0.15, 0.5))
    if rng.random() < 0.6:
        _scatter(rng, image, 3000, rng.uniform(3, 22), 1, lambda: _colour(rng, palette), 0.45)
    image *= np.exp(0.5 * blur(normal(rng, size_px, size_px), rng.uniform(0.5, 1.5)))[..., None]
    return image * _mottled(rng, size_px, single([1, 1, 1]), 0.2)


def _trees(rng: Rng, size_px: int) -> Array:
    crowns = np.abs(clouds(rng, size_px, 2 ** rng.uniform(4, 7), 0.55))
    foliage = clouds(rng, size_px, 2 ** rng.uniform(1.5, 4), 0.7)
    dark, bright = _colour(rng, _GREEN), _colour(rng, _GREEN + _DRY[:2])
    image = single(mix(0.6 * dark, 1.3 * bright, (0.4 + 0.4 * foliage).clip(0, 1)[..., None]))
    if rng.random() < 0.4:
        leaf_px = rng.uniform(2, 10)
        _scatter(rng, image, 2000, leaf_px, leaf_px, lambda: mix(dark, bright, rng.random()), 0.15)
    image *= _embossed(rng, crowns + 0.15 * foliage, 0.4)
    return single(image * (0.12 + crowns).clip(0, 1.3)[..., None])


def _road(rng: Rng, size_px: int) -> Array:
    image = _mottled(rng, size_px, _colour(rng, _PAVING), rng.uniform(0.03, 0.2))
    along = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180), 1)[:, :2]
    for _ in range(rng.integers(1, 7)):
        dash_px, through = 2 ** rng.uniform(3, 7), rng.uniform(0, size_px, 2)
        stops = np.arange(-size_px, size_px, dash_px * rng.choice([1, 2]))
        way = along[int(rng.random() < 0.2)]
        dashes = through + np.stack([stops, stops + dash_px], axis=1)[..., None] * way
        paint = _colour(rng, _PAINT[:2]).tolist()
        cv2.polylines(image, list(dashes.astype(np.int32)), False, paint, int(rng.integers(1, 12)))
    return image


def _abstract(rng: Rng, size_px: int) -> Array:
    image = _mottled(rng, size_px, linear(rng.uniform(0, 255, 3)), 0.7 * rng.random() ** 2)
    for _ in range(rng.integers(4)):
        length_px, width_px = 2 ** rng.uniform(1, 7), 2 ** rng.uniform(0, 5)
        count = int(2 ** rng.uniform(2, 8))
        _scatter(rng, image, count, length_px, width_px, lambda: linear(rng.uniform(0, 255, 3)))
    return image


def _debris(rng: Rng, image: Array) -> None:
    count, length_px, width_px = rng.integers(10, 250), rng.uniform(3, 35), rng.uniform(1, 5)
    _scatter(rng, image, int(count), length_px, width_px, lambda: _colour(rng, _EARTH + _DRY))


def _birds(rng: Rng, image: Array) -> None:
    body_px = rng.uniform(3, 11)
    count = int(rng.integers(3, 60))
    _scatter(rng, image, count, 2 * body_px, body_px, lambda: _colour(rng, _PAINT[:1]), 0.05)


def _buildings(rng: Rng, image: Array) -> None:
    """Roofs, and cars with dark windows."""
    size_px, angle = len(image), rng.uniform(0, 180)
    ribs = 1 + 0.2 * _stripes(rng, size_px)[..., None]
    for _ in range(rng.integers(1, 10)):
        x, y = rng.uniform(0, size_px, 2)
        length, paint = 2 ** rng.uniform(3.5, 7.5), _colour(rng, _PAINT + _PAVING + _EARTH)
        parts = [(0.06, 1.0, 0.1 * paint), (0.0, 1.0, paint)]
        if length < 70:
            parts += [(0.0, 0.6, 0.08 * paint), (0.0, 0.35, paint)]
        for drop, share, colour in parts:
            middle = x + drop * length, y + drop * length
            corners = cv2.boxPoints((middle, (share * length, 0.45 * length), angle))
            cv2.fillConvexPoly(image, corners.astype(np.int32), colour.tolist())
        if length >= 70:
            roof = cv2.fillConvexPoly(np.zeros(image.shape[:2]), corners.astype(np.int32), [1]) > 0
            image[roof] *= ribs[roof]
