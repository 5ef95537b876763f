"""Where a photo was taken from. Points on the ground are complex: east + north·i."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddycount.imagery.camera import Camera

Plane = NDArray[np.complex128]

# Per metre of height. Keypoints are whole pixels of a small copy, so no misfit is under the first.
# No sway explains a miss over the second: such a tie is false.
LEAST_MISFIT, FALSE_TIE = 0.002, 0.025


def misfit_of(median_miss: float) -> float:
    """A normal error's standard deviation is 1.48 times its median size."""
    return float(np.clip(1.48 * median_miss, LEAST_MISFIT, FALSE_TIE))


def offsets(camera: Camera, points_px: NDArray[Any]) -> Plane:
    """What the pixels see per metre of height, going by the tags' attitude alone."""
    return np.ascontiguousarray(camera.offsets(points_px)).view(np.complex128)[:, 0]


def tilted(offset: Plane, tilt: Plane | complex) -> Plane:
    """Offsets after the camera swings by a small angle, in radians, towards `tilt`."""
    return np.asarray((offset + tilt) / (1 - (offset * np.conj(tilt)).real))


def columns(points: Plane) -> NDArray[np.float64]:
    return np.ascontiguousarray(points, np.complex128)[..., None].view(np.float64)


@dataclass(frozen=True)
class Pose:
    camera: Camera
    nadir: complex  # the point straight below the camera
    height_m: float  # above the level surface that the photo is projected on
    turn: float = 0.0  # corrections to the tags' attitude, in radians
    tilt: complex = 0j
    misfit: float = 0.0  # how far the rays of tie points pass each other, per metre of height: 1 SD
    plane_m: float = 0.0  # that surface's elevation, on a datum that the block shares

    @property
    def elevation_m(self) -> float:
        return self.plane_m + self.height_m

    def above(self, plane_m: float) -> "Pose":
        """The same camera, over a surface at another elevation."""
        return replace(self, height_m=self.elevation_m - plane_m, plane_m=plane_m)

    @property
    def gps_error_m(self) -> float:
        assert self.camera.position is not None
        return self.camera.position.error_m

    def offsets(self, points_px: NDArray[Any]) -> Plane:
        return self._corrected(offsets(self.camera, points_px))

    @cached_property
    def border(self) -> Plane:
        """The offsets of the frame's edge, from its top left corner clockwise."""
        return self._corrected(np.asarray(self.camera.border_offsets @ (1, 1j)))

    def _corrected(self, as_tagged: Plane) -> Plane:
        return complex(math.cos(self.turn), math.sin(self.turn)) * tilted(as_tagged, self.tilt)

    def project(self, points_px: NDArray[Any]) -> Plane:
        return self.nadir + self.height_m * self.offsets(points_px)

    def reach_m(self) -> float:
        """From the nadir to the footprint's farthest corner."""
        return self.height_m * float(abs(self.border).max())

    def sectors(self, nadirs: Plane, count: int) -> NDArray[np.int64]:
        """In which of `count` sectors each place lies, anticlockwise from the frame's right."""
        top_edge = self.border[len(self.border) // 4] - self.border[0]
        turns = np.angle((nadirs - self.nadir) / top_edge) / (2 * np.pi)
        return np.asarray(np.round(turns * count).astype(np.int64) % count)


Block = dict[int, Pose]  # photos that are tied together, by their index
