"""The lens: from pixels to the directions that they look in."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]  # (n, 2)

# Bounds on the focal length, as shares of it, by where it came from.
CALIBRATED_ERROR = 0.01
DESIGN_ERROR = 0.025
EQUIVALENT_ERROR = 0.04

_CLOSE_ENOUGH = 3e-5  # of the focal length: about a tenth of a pixel
_MOST_ROUNDS = 8


@dataclass(frozen=True)
class Lens:
    """In stored pixels, before EXIF orientation; (0, 0) is the image's top left corner."""

    focal_px: float  # down the image
    centre_px: tuple[float, float]
    focal_error: float = DESIGN_ERROR
    # Brown's k1, k2, p1, p2, k3 as in OpenCV, where known. Metashape's k4, p3 and p4 may follow.
    distortion: tuple[float, ...] = ()
    affinity: tuple[float, float] = (0.0, 0.0)  # what x gains for each unit of x, and of y
    distortion_error: float = 0.0  # bound on lengths, where distortion is large but not known

    def undistort(self, points_px: Points) -> Points:
        """Where the pixels' rays cross the plane one unit in front of the lens."""
        seen = (points_px - self.centre_px) / self.focal_px
        if any(self.affinity):
            seen[:, 0] = (seen[:, 0] - self.affinity[1] * seen[:, 1]) / (1 + self.affinity[0])
        if not self.distortion:
            return seen
        k1, k2, p1, p2, k3, k4, p3, p4 = (*self.distortion, 0, 0, 0)[:8]
        bent, stretch = _radial_table(k1, k2, k3, k4)
        target, decentring = seen @ (1, 1j), complex(p2, p1)
        radial = true = target
        for _ in range(_MOST_ROUNDS):
            true = radial * np.interp(abs(radial), bent, stretch)
            square = (true * true.conj()).real
            tangential = 2 * square * decentring + true**2 * decentring.conjugate()
            before, radial = radial, target - tangential * (1 + square * (p3 + square * p4))
            if abs(radial - before).max(initial=0) < _CLOSE_ENOUGH:
                break
        return np.column_stack([true.real, true.imag])

    def resized(self, factor: float) -> "Lens":
        x, y = self.centre_px
        return replace(self, focal_px=self.focal_px * factor, centre_px=(x * factor, y * factor))


@lru_cache(maxsize=16)
def _radial_table(*k: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Distorted radii, and the factor that undoes each. Iterating is slow in a wide lens's corners.

    It ends where the polynomial folds back, which would bring far-off points into the frame.
    """
    radii = np.linspace(0, 2, 512)
    gain = np.polyval([*reversed(k), 1], radii**2)
    rising = np.logical_and.accumulate(np.diff(radii * gain, prepend=-1) > 0)
    return (radii * gain)[rising], 1 / gain[rising]
