"""Quadrats: frames of known area, marked on single photos. They need no tags and no ground."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from paddycount.boxes import Boxes, centres
from paddycount.errors import UsageError
from paddycount.plots.counts import PlotCount


@dataclass(frozen=True)
class Quadrat:
    id: str
    image: str  # the identity of its photo, which outlasts the file's name
    corners: list[tuple[float, float]]  # in the photo's upright, full-size pixels
    area_m2: float

    def __post_init__(self) -> None:
        if not (self.outline.is_valid and self.outline.area >= 1):
            raise UsageError(f"the corners of quadrat {self.id} must go in order around it")

    @property
    def outline(self) -> shapely.Polygon:
        return shapely.Polygon(self.corners)

    def holds(self, points: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(shapely.contains_xy(self.outline, points))

    def count(self, boxes: Boxes, image_name: str) -> PlotCount:
        """Its row, from the boxes of its photo. It has no outline on the ground."""
        count = int(self.holds(centres(boxes)).sum())
        per_m2 = round(count / self.area_m2, 2)
        attributes = {"image": image_name}
        return PlotCount(self.id, shapely.Polygon(), attributes, count, self.area_m2, 1.0, per_m2)
