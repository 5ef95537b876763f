"""From metres on the ground to a map's own units. North is up."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

WIDTH, MOST_HEIGHT, LEAST_HEIGHT, MARGIN = 720, 620, 200, 24


class Frame:
    def __init__(self, bounds_m: Sequence[float]) -> None:
        west, south, east, north = bounds_m
        self.scale = min(
            (WIDTH - 2 * MARGIN) / (east - west), (MOST_HEIGHT - 2 * MARGIN) / (north - south)
        )
        self.width = WIDTH
        self.height = max(LEAST_HEIGHT, round((north - south) * self.scale) + 2 * MARGIN)
        self._middle_m = np.array([west + east, south + north]) / 2

    def place(self, points_m: NDArray[Any]) -> NDArray[np.float64]:
        from_middle = (points_m - self._middle_m) * (self.scale, -self.scale)
        return np.asarray(from_middle + np.array([self.width, self.height]) / 2)

    def paths(self, shapes: Sequence[Any] | NDArray[Any], detail: float = 0.3) -> list[str]:
        """Cropped to the frame, and with no bend smaller than `detail`."""
        placed = shapely.transform(shapes, self.place)
        cropped = shapely.clip_by_rect(placed, -2, -2, self.width + 2, self.height + 2)
        return svg_paths(shapely.simplify(cropped, detail), decimals=1 if detail >= 0.1 else 2)

    def matrix(self, corners_m: NDArray[Any]) -> str:
        """SVG's transform of a unit square to its top left, top right and bottom left corners."""
        origin, right, below = self.place(corners_m)
        terms = (*(right - origin), *(below - origin), *origin)
        return f"matrix({' '.join(f'{term:.2f}' for term in terms)})"


def svg_paths(shapes: Sequence[shapely.Geometry], decimals: int) -> list[str]:
    """Shapely takes all the shapes at once, since a season's maps have tens of thousands."""
    parts, shape_of_part = shapely.get_parts(shapes, return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    numbers = [
        f"{number:.{decimals}f}" for number in shapely.get_coordinates(rings).ravel().tolist()
    ]
    ends = 2 * np.cumsum(shapely.get_num_coordinates(rings))
    paths, start = [""] * len(shapes), 0
    for shape, end in zip(shape_of_part[part_of_ring].tolist(), ends.tolist(), strict=True):
        paths[shape] += f"M{' '.join(numbers[start : end - 2])}Z"
        start = end
    return paths
