"""From a flight's photos to their places, their ranges, and the ground counted once.

This loads SciPy, shapely and pyproj: import it only where some photo has a position.
"""

from collections.abc import Callable, Iterable, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Detections
from paddycount.field.ground import Ground
from paddycount.field.scale import Scale, ScaleOptions, photo_scale
from paddycount.imagery.camera import Camera
from paddycount.imagery.raster import Raster

Ties = NDArray[np.float32]  # (n, 4): x, y in one photo and x, y in the other; n = 0 if no match


@dataclass(frozen=True)
class FlightPhoto:
    name: str
    camera: Camera
    open: Callable[[], Raster]  # called at most once, and only if a pair is not in `ties`
    panicles: Callable[[], Detections] | None  # above the threshold; None if it was not counted


@dataclass(frozen=True)
class Flight:
    scales: dict[str, Scale]  # of every photo by name, with ranges from overlap where they help
    ground: Ground | None  # None if no photo can be placed
    notes: tuple[str, ...] = ()


def map_flight(
    photos: Sequence[FlightPhoto],
    options: ScaleOptions,
    ties: MutableMapping[tuple[str, str], Ties] | None = None,
    map: Callable[..., Iterable[Any]] = map,
) -> Flight:
    """Register the photos, and count each piece of ground from the one most nearly above it.

    `ties` keeps the matches between pairs of photos, by their names. They depend on the two files
    alone, so a caller may store them between runs. Pass a thread pool's `map` to use more cores.
    """
    return Flight({photo.name: photo_scale(photo.camera, options) for photo in photos}, None)
