"""What every project format comes down to: lenses and poses in one Cartesian frame."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Geod, Transformer
from pyproj.crs import GeographicCRS
from scipy.spatial.transform import Rotation

from paddycount.imagery.lens import Lens
from paddycount.imagery.raster import Size

Floats = NDArray[np.float64]

LOCAL_COORDINATES = (
    "the project is in local coordinates, so its cameras have no place on the earth. "
    "Georeference it with ground control points or the photos' GPS, and export it again"
)
WGS84 = CRS.from_epsg(4326)
_GEOD = Geod(ellps="WGS84")


@dataclass(frozen=True)
class ProjectCamera:
    label: str  # the photo's name or path, as the project has it
    size: Size  # of the stored pixels that the lens is for
    lens: Lens
    centre: Floats  # (3,)
    axes: Floats  # rows: the stored image's right, its down and the line of sight
    taken_at: datetime | None = None

    def __post_init__(self) -> None:
        lens = self.lens
        numbers = [*self.centre, *lens.centre_px, *lens.distortion, *lens.affinity]
        is_rotation = np.allclose(self.axes @ self.axes.T, np.eye(3), atol=0.01)
        if not (is_rotation and np.linalg.det(self.axes) > 0 and np.isfinite(numbers).all()):
            raise ValueError(f"the pose or the lens of {self.label} is not valid")
        if not (min(self.size) > 0 and 0.1 < lens.focal_px / max(self.size) < 100):
            raise ValueError(f"the size or the focal length of {self.label} is not valid")


@dataclass(frozen=True)
class Frame:
    """A project's coordinates: a map projection's, or else geocentric on the CRS's datum."""

    crs: CRS
    is_geocentric: bool
    origin: Floats = field(default_factory=lambda: np.zeros(3))
    axes: Floats = field(default_factory=lambda: np.eye(3))  # rows: its x, y and z

    def locate(self, points: Floats) -> Floats:
        """(n, 3) points as WGS 84 longitude and latitude, and elevation in metres."""
        x, y, z = (self.origin + points @ self.axes).T
        if self.is_geocentric:
            x, y, z = _to_geocentric(self.crs).transform(x, y, z, direction="INVERSE")
        else:
            z = z * self._metres_per_unit(np.median(x), np.median(y))
        return np.column_stack([*self._to_degrees().transform(x, y), z])

    def level(self, centres: Floats, axes: Floats) -> tuple[Floats, Floats]:
        """Cameras' places as `locate` gives them, and their axes in east, north and down."""
        ends = centres[:, None] + np.concatenate([np.zeros_like(axes[:, :1]), axes], axis=1)
        located = self.locate(ends.reshape(-1, 3)).reshape(-1, 4, 3)
        if not np.isfinite(located).all():
            raise ValueError(f"its coordinates do not fit its coordinate system, {self.crs.name}")
        start, end = np.broadcast_arrays(located[:, :1], located[:, 1:])
        azimuth, _, length = _GEOD.inv(start[..., 0], start[..., 1], end[..., 0], end[..., 1])
        east, north = length * np.sin(np.radians(azimuth)), length * np.cos(np.radians(azimuth))
        steps = np.stack([east, north, end[..., 2] - start[..., 2]], axis=-1)
        steps /= np.linalg.norm(steps, axis=-1, keepdims=True)
        return located[:, 0], Rotation.from_matrix(steps).as_matrix() * (1, 1, -1)

    def _to_degrees(self) -> Transformer:
        flat = self.crs.geodetic_crs if self.is_geocentric else self.crs
        if self.crs.is_geocentric:
            flat = GeographicCRS(datum=self.crs.datum)
        return Transformer.from_crs(flat, WGS84, always_xy=True)

    def _metres_per_unit(self, x: float, y: float) -> float:
        """A solver takes the map for Cartesian, so heights share its unit and its scale factor."""
        longitudes, latitudes = self._to_degrees().transform([x, x + 100], [y, y])
        return float(_GEOD.line_length(longitudes, latitudes)) / 100


@dataclass(frozen=True)
class Alignment:
    """A reconstruction, chunk or block."""

    frame: Frame | None  # None in local coordinates
    cameras: list[ProjectCamera]
    unaligned: list[str] = field(default_factory=list)  # labels


def earthly_crs(definition: str) -> CRS | None:
    """The horizontal part of a CRS; None if it is a local one."""
    if not definition.strip() or definition.strip().upper().startswith("LOCAL"):
        return None
    crs = CRS.from_user_input(definition.strip())
    crs = crs.sub_crs_list[0] if crs.is_compound else crs
    # With its EPSG code, it is moved to WGS 84 just as a plot file in the same CRS is.
    crs = crs.source_crs if crs.is_bound and crs.source_crs and crs.source_crs.to_epsg() else crs
    return crs if crs.is_projected or crs.is_geographic or crs.is_geocentric else None


def geocentric(crs: CRS, degrees: Floats) -> Floats:
    """From (n, 3) longitudes, latitudes and heights on the CRS's datum."""
    return np.column_stack(_to_geocentric(crs).transform(*degrees.T))


def east_north_up(longitude: float, latitude: float) -> Floats:
    """Those three directions at a place, as rows in geocentric coordinates."""
    turn = Rotation.from_euler("xz", [90 - latitude, 90 + longitude], degrees=True)
    return np.asarray(turn.as_matrix().T)


def topocentric_frame(longitude: float, latitude: float, height_m: float = 0.0) -> Frame:
    origin = geocentric(WGS84, np.array([[longitude, latitude, height_m]]))[0]
    return Frame(WGS84, True, origin, east_north_up(longitude, latitude))


def _to_geocentric(crs: CRS) -> Transformer:
    assert crs.ellipsoid is not None
    radii = f"+a={crs.ellipsoid.semi_major_metre} +b={crs.ellipsoid.semi_minor_metre}"
    return Transformer.from_pipeline(f"+proj=cart {radii}")
