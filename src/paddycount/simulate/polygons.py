"""Filling many small convex polygons at once, exactly at pixel centres.

OpenCV needs a Python call for each polygon and widens each by a pixel, which would make the
simulated leaves and grains too wide.
"""

import numpy as np

from paddycount.simulate.arrays import Array

_POLYGONS_AT_ONCE = 8000  # keeps the temporary arrays in the processor's cache


def fill_highest(canvas: Array, x: Array, y: Array, values: Array) -> Array:
    """Raise the pixels in each polygon to its value; return how many pixels each one covers.

    `x` and `y` are (corners, polygons). `canvas` is contiguous and has the type of `values`.
    """
    covered = np.zeros(len(values))
    for first in range(0, len(values), _POLYGONS_AT_ONCE):
        part = slice(first, first + _POLYGONS_AT_ONCE)
        covered[part] = _fill(canvas, x[:, part] - 0.5, y[:, part] - 0.5, values[part])
    return covered


def _fill(canvas: Array, x: Array, y: Array, values: Array) -> Array:
    height, width = canvas.shape
    top = np.ceil(y.min(axis=0)).clip(0, height).astype(np.intp)
    rows = np.ceil(y.max(axis=0)).clip(0, height).astype(np.intp) - top
    rows[(x.max(axis=0) < 0) | (x.min(axis=0) > width)] = 0
    polygon = np.repeat(np.arange(len(values)), rows)
    row = _runs(top, rows)

    level = row.astype(np.float32)
    left = np.full(len(row), width, np.float32)
    right = np.zeros(len(row), np.float32)
    for corner in range(len(x)):
        rise = y[corner - 1] - y[corner]
        slope = (x[corner - 1] - x[corner]) / np.where(rise == 0, 1, rise)
        climbed = level - y[corner].take(polygon)
        crossing = x[corner].take(polygon) + climbed * slope.take(polygon)
        missed = ((climbed < 0) == (level < y[corner - 1].take(polygon))) * np.float32(1e12)
        np.minimum(left, crossing + missed, out=left)
        np.maximum(right, crossing - missed, out=right)

    start = np.ceil(left).clip(0, width).astype(np.intp)
    lengths = (np.ceil(right).clip(0, width).astype(np.intp) - start).clip(0)
    pixels = _runs(row * width + start, lengths)
    np.maximum.at(canvas.reshape(-1), pixels, np.repeat(values.take(polygon), lengths))
    return np.bincount(polygon, lengths, len(values))


def _runs(starts: Array, lengths: Array) -> Array:
    """Every `range(start, start + length)`, end to end."""
    shifts = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    shifts += np.arange(len(shifts))
    return shifts
