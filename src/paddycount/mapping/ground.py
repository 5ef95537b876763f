"""What was seen on the ground, each piece once: the same for flights and for mosaics."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS
from shapely import Geometry

from paddycount.mapping.scale import area_bounds

# A plot that is off by more than this share of its width is largely its neighbour.
LARGEST_SHIFT = 0.25


@dataclass(frozen=True)
class Ground:
    crs: CRS  # in true metres: see `local_crs`
    points: NDArray[np.float64]  # (n, 2) east and north of each panicle, once
    scores: NDArray[np.float32]  # (n,)
    image_index: NDArray[np.int32]  # (n,) into `images`: where each panicle was counted
    images: tuple[str, ...]
    footprints: tuple[Geometry, ...]  # one for each of `images`, counted or not
    covered: Geometry  # the ground that was counted; empty if none was
    position_error_m: float = 0.0  # bound on how far all of this may be from its true place
    no_total: str | None = None  # why `points` and `covered` leave out too much to be summed
    no_area: str | None = None  # why lengths are only a guess, so that there is no density
    length_error: float = 0.0  # bound on lengths, as a share
    # (n,) each panicle's place among the boxes of its image
    box_index: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))

    @property
    def total(self) -> int | None:
        return None if self.no_total or self.covered.is_empty else len(self.points)

    @property
    def area_m2(self) -> float | None:
        return None if self.no_area or self.total is None else float(self.covered.area)

    def density_bounds(self, per_m2: float) -> tuple[float, float | None]:
        """From the error of scale, as for a photo."""
        least, most = area_bounds(1, self.length_error)
        return per_m2 / most, per_m2 / least if least else None

    def why_no_plots(self, plot_width_m: float) -> str | None:
        """Why panicles cannot be assigned to plots whose short side is this long."""
        if self.position_error_m > LARGEST_SHIFT * plot_width_m:
            return (
                f"Positions may be off by {self.position_error_m:.2g} m, too much for plots "
                f"{plot_width_m:.2g} m wide. Fly with RTK, or count an orthomosaic made with "
                "ground control points."
            )
        return self.no_total or self.no_area


def local_crs(longitude: float, latitude: float) -> CRS:
    """A transverse Mercator centred here: true to north, and to 0.01% within 90 km."""
    return CRS(proj="tmerc", lon_0=round(longitude, 4), lat_0=round(latitude, 4), datum="WGS84")
