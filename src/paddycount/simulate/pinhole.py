"""The simulated camera. It shares nothing with the product's camera model, which it tests."""

from dataclasses import dataclass, replace

import numpy as np

from paddycount.simulate.arrays import Array, single


@dataclass(frozen=True)
class Pinhole:
    position: Array  # east, north, up, in metres
    axes: Array  # rows: the image's right, the image's down, and the line of sight
    focal_px: float
    size: tuple[int, int]  # width, height

    def project(self, points: Array) -> tuple[Array, Array, Array]:
        """Pixel x, pixel y and depth in metres of points (..., 3)."""
        local = single(self.axes) @ (points.reshape(-1, 3) - single(self.position)).T
        right, down, depth = local.reshape(3, *points.shape[:-1])
        scale = self.focal_px / np.maximum(depth, 0.02)
        return right * scale + self.size[0] / 2, down * scale + self.size[1] / 2, depth

    def rays(self, x: Array, y: Array) -> list[Array]:
        """East, north and up of the rays through pixels, per metre of depth."""
        right = (x - self.size[0] / 2) / self.focal_px
        down = (y - self.size[1] / 2) / self.focal_px
        return [right * a + (down * b + c) for a, b, c in single(self.axes).T]

    def enlarged(self, factor: float) -> "Pinhole":
        width, height = (round(side * factor) for side in self.size)
        return replace(self, focal_px=self.focal_px * width / self.size[0], size=(width, height))


def camera_axes(heading: float, tilt: float = 0.0, roll: float = 0.0) -> Array:
    """Radians: `heading` clockwise from north, `tilt` up from straight down, `roll` clockwise."""
    ahead = np.array([np.sin(heading), np.cos(heading), 0])
    right = np.array([np.cos(heading), -np.sin(heading), 0])
    sight = ahead * np.sin(tilt) - np.array([0, 0, np.cos(tilt)])
    down = np.cross(sight, right)
    cos, sin = np.cos(roll), np.sin(roll)
    return np.stack([right * cos + down * sin, down * cos - right * sin, sight])
