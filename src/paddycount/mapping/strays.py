"""Photos on a flight's card that are no part of its survey, and what leaving photos out costs."""

from collections.abc import Mapping, Sequence

import numpy as np

from paddycount.imagery.camera import Camera
from paddycount.mapping.scale import NEAREST_RANGE_M, STEEPEST_TILT_DEG, USUAL_CANOPY_M
from paddycount.tables.ids import some

MOST_LEFT_OUT = 0.1  # share of the survey's photos that a total may do without
ALWAYS_SPARED = 2  # photos that it may do without in any case, if five times as many were taken
SMALLEST_GRID = 4  # photos in register
_SAME_HEIGHT = 1.4  # at most this factor between two ranges; beyond it, photos seldom match


def in_grids(blocks: Sequence[Sequence[str]]) -> set[str]:
    """The photos in sizeable blocks, if they are the most: then the flight is a grid."""
    gridded = {name for block in blocks if len(block) >= SMALLEST_GRID for name in block}
    return gridded if 2 * len(gridded) > sum(map(len, blocks)) else set()


def strays(cameras: Mapping[str, Camera], gridded: set[str]) -> set[str]:
    """Obliques, and photos outside the grid that were taken well below or above it."""
    found = {name for name, camera in cameras.items() if camera.tilt_deg > STEEPEST_TILT_DEG}
    ranges_m = {
        name: max(camera.altitude_m - USUAL_CANOPY_M, NEAREST_RANGE_M)
        for name, camera in cameras.items()
        if camera.altitude_m is not None
    }
    if flown_m := [ranges_m[name] for name in gridded & ranges_m.keys()]:
        low_m, high_m = np.min(flown_m) / _SAME_HEIGHT, np.max(flown_m) * _SAME_HEIGHT
        found |= {name for name, metres in ranges_m.items() if not low_m <= metres <= high_m}
    return found


def note_on_strays(names: Sequence[str]) -> str:
    return (
        "Left out of the total and the plots, as oblique or away from the flight's height or "
        f"route: {some(names, 3)}."
    )


def spoils_total(left_out: int, surveyed: int) -> bool:
    return left_out > max(MOST_LEFT_OUT * surveyed, min(ALWAYS_SPARED, surveyed / 5))
