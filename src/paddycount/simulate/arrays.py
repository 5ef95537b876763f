"""Small array tools that the simulator's parts share."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Rng = np.random.Generator


def single(values: ArrayLike) -> Array:
    """As float32, which halves the time of everything done per pixel or per grain."""
    return np.asarray(values, np.float32)


def normal(rng: Rng, *shape: int) -> Array:
    return rng.standard_normal(shape, np.float32)


def uniform(rng: Rng, low: float, high: float, *shape: int) -> Array:
    return single(low + (high - low) * rng.random(shape, np.float32))


def mix(a: Any, b: Any, share: Any) -> Any:
    return a + (b - a) * share


def dot(a: Array, b: Array) -> Array:
    return single(np.einsum("...i,...i->...", a, b))


def unit(vectors: Array) -> Array:
    return single(vectors / np.sqrt(dot(vectors, vectors) + 1e-14)[..., None])


def direction(from_vertical: Any, azimuth: Any) -> Array:
    """Unit vectors from angles in radians; the azimuth runs from x towards y."""
    flat = np.sin(from_vertical)
    parts = flat * np.cos(azimuth), flat * np.sin(azimuth), np.cos(from_vertical)
    return single(np.stack(np.broadcast_arrays(*parts), axis=-1))


def linear(srgb: ArrayLike) -> Array:
    """Light from 0-255 colours. A gamma of 2 is near enough, and quick to undo."""
    return np.square(single(srgb) / 255)


def blur(image: Array, sigma_px: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)


def clouds(rng: Rng, size_px: int, largest_px: float, roughness: float = 0.6) -> Array:
    """Square noise of unit spread with detail at every scale up to `largest_px`."""
    cells = max(2, round(size_px / largest_px))
    noise, weight = normal(rng, cells, cells), 1.0
    while cells < size_px:
        cells, weight = min(2 * cells, size_px), weight * roughness
        noise = cv2.resize(noise, (cells, cells), interpolation=cv2.INTER_CUBIC)
        noise = noise + weight * normal(rng, cells, cells)
    noise = noise[:size_px, :size_px]
    return single((noise - noise.mean()) / noise.std())
