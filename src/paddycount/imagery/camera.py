"""The camera behind a photo: lens, position, attitude and time, and where its pixels look."""

import math
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddycount.imagery.attitude import Attitude, Axes, read_attitude
from paddycount.imagery.lens import Lens, Points
from paddycount.imagery.lens_tags import lens_doubt, native_focal_px, read_lens, recorded_frames
from paddycount.imagery.raster import Size
from paddycount.imagery.tags import Tags

GPS_ERROR_M = 2.5
RTK_FLOAT_ERROR_M = 0.5
RTK_ERROR_M = 0.04
_RTK_FLOAT, _RTK_FIXED = range(32, 50), 50  # DJI's RtkFlag
# Stated standard deviations that only such solutions reach. Plain GPS claims as little as 0.4 m.
_FIXED_DEVIATION_M, _FLOAT_DEVIATION_M = 0.05, 0.25


@dataclass(frozen=True)
class Position:
    latitude: float  # WGS 84 degrees
    longitude: float
    error_m: float = GPS_ERROR_M  # horizontal bound


@dataclass(frozen=True)
class Camera:
    """What a photo's tags say, or a photogrammetry project. Whatever they leave out is None."""

    size: Size  # of the upright image
    orientation: int = 1  # EXIF's
    model: str | None = None
    taken_at: datetime | None = None  # by the camera's clock, with no time zone
    lens: Lens | None = None
    no_lens: str | None = None  # why there is none
    native_focal_px: float | None = None  # known even for some photos with no `lens`
    position: Position | None = None
    altitude_m: float | None = None  # above the take-off point, not above the canopy
    laser_m: float | None = None  # along the line of sight
    yaw_deg: float | None = None  # see Attitude
    pitch_deg: float | None = None
    roll_deg: float = 0.0
    thermal: bool = False
    notes: tuple[str, ...] = ()
    elevation_m: float | None = None  # above a project's datum; tags never give it

    @property
    def is_solved(self) -> bool:
        """Whether lens, position and attitude come from a project's bundle adjustment."""
        return self.elevation_m is not None

    @property
    def stored_size(self) -> Size:
        return Size(self.size.height, self.size.width) if self.orientation > 4 else self.size

    @property
    def tilt_deg(self) -> float:
        """The angle from straight down; 0 where no tag gives it."""
        return 0.0 if self.pitch_deg is None else abs(self.pitch_deg + 90)

    def rays(self, points_px: NDArray[Any]) -> NDArray[np.float64]:
        """(east, north, down) directions of upright pixels. Needs a lens."""
        assert self.lens is not None
        plane = self.lens.undistort(self._stored(np.asarray(points_px, np.float64)))
        return np.asarray(plane @ self._axes[:2] + self._axes[2])

    def offsets(self, points_px: NDArray[Any]) -> Points:
        """(east, north) of what the pixels see, per metre of height above a level surface."""
        rays = self.rays(points_px)
        return rays[:, :2] / rays[:, 2:]

    @cached_property
    def border_offsets(self) -> Points:
        """The `offsets` of the frame's edge, clockwise from the top left. Dense if it is bent."""
        steps = 16 if self.lens and self.lens.distortion else 1
        return self.offsets(_unit_border(steps) * self.size)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"taken_at": self.taken_at and self.taken_at.isoformat()}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Camera":
        def with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
            return {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}

        nested: dict[str, Any] = {
            "size": Size(*stored["size"]),
            "taken_at": stored["taken_at"] and datetime.fromisoformat(stored["taken_at"]),
            "lens": stored["lens"] and Lens(**with_tuples(stored["lens"])),
            "position": stored["position"] and Position(**stored["position"]),
        }
        return Camera(**with_tuples(stored) | nested)

    def _stored(self, upright_px: Points) -> Points:
        if self.orientation == 1:
            return upright_px
        x, y = upright_px[:, 0], upright_px[:, 1]
        if self.orientation in (2, 3, 6, 7):
            x = self.size.width - x
        if self.orientation in (3, 4, 7, 8):
            y = self.size.height - y
        return np.column_stack([y, x] if self.orientation > 4 else [x, y])

    @cached_property
    def _axes(self) -> Axes:
        return Attitude(self.yaw_deg, self.pitch_deg, self.roll_deg).axes()


@cache
def _unit_border(steps: int) -> Points:
    along = np.arange(4 * steps) / steps
    corners = (0, 1, 1, 0, 0), (0, 0, 1, 1, 0)
    return np.column_stack([np.interp(along, range(5), values) for values in corners])


def camera_from_tags(tags: Tags) -> Camera:
    stored = tags.stored_size
    (yaw, pitch, roll), notes = read_attitude(tags)
    orientation = int(tags.number("Orientation") or 1)
    orientation = orientation if 1 <= orientation <= 8 else 1

    lens = read_lens(tags)
    no_lens = lens_doubt(tags) if lens else "its tags give no focal length"
    frames = recorded_frames(tags)
    if not no_lens and frames and max(frames[0]) != max(stored):
        notes.append("Its size is not the one in its tags: taken as resized, not cropped.")

    if stored.height > stored.width:
        yaw = None  # sensors are wider than tall, so these pixels were turned, either way

    laser_works = tags.text("LRFStatus") in ("", "Normal")
    return Camera(
        size=Size(stored.height, stored.width) if orientation > 4 else stored,
        orientation=orientation,
        model=tags.text("Model") or None,
        taken_at=_time(tags),
        lens=None if no_lens else lens,
        no_lens=no_lens,
        native_focal_px=native_focal_px(tags),
        position=_position(tags),
        altitude_m=tags.number("RelativeAltitude", "AboveGroundAltitude"),
        laser_m=tags.positive("LRFTargetDistance") if laser_works else None,
        yaw_deg=yaw,
        pitch_deg=pitch,
        roll_deg=roll,
        thermal=_is_thermal(tags),
        notes=tuple(notes),
    )


def _is_thermal(tags: Tags) -> bool:
    return (
        tags.text("ImageSource") == "InfraredCamera"
        or tags.text("Make").upper().startswith("FLIR")
        or (
            tags.text("Model") in ("FLIR", "XT", "XT2", "XTS") and max(tags.stored_size) <= 640
        )  # the XT2 also has a colour camera
    )


def _time(tags: Tags) -> datetime | None:
    digits = "".join(filter(str.isdigit, tags.text("DateTimeOriginal")))  # EXIF's form, or XMP's
    try:
        return datetime.strptime(digits[:14], "%Y%m%d%H%M%S")
    except ValueError:
        return None


def _position(tags: Tags) -> Position | None:
    deviation_m = tags.number("GPSXYAccuracy")
    latitude, longitude = _degrees(tags, "GPSLatitude"), _degrees(tags, "GPSLongitude")
    # XMP first, since some cameras round EXIF's seconds to 0.3 m; but GPSXYAccuracy vouches for
    # EXIF's position, which post-processing rewrites. "Longtitude" is DJI's spelling.
    in_xmp = tags.number("GpsLatitude"), tags.number("GpsLongitude", "GpsLongtitude")
    if all(in_xmp) and not (deviation_m and latitude and longitude):
        latitude, longitude = in_xmp
    if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
        return None
    if latitude == longitude == 0 or tags.text("GPSStatus") == "V":  # no fix
        return None
    return Position(latitude, longitude, _position_error_m(tags, deviation_m))


def _position_error_m(tags: Tags, deviation_m: float | None) -> float:
    """Twice the stated standard deviation, but no less than its kind of solution can do."""
    flag = int(tags.number("RtkFlag") or 0)
    stated_m = deviation_m if deviation_m and deviation_m > 0 else None
    if flag == _RTK_FIXED or (stated_m and stated_m <= _FIXED_DEVIATION_M):
        least_m = RTK_ERROR_M
    elif flag in _RTK_FLOAT or (stated_m and stated_m <= _FLOAT_DEVIATION_M):
        least_m = RTK_FLOAT_ERROR_M
    else:
        least_m = GPS_ERROR_M
    by_dji_m = math.hypot(tags.number("RtkStdLat") or 0, tags.number("RtkStdLon") or 0)
    return max(least_m, 2 * (stated_m or by_dji_m))


def _degrees(tags: Tags, name: str) -> float | None:
    parts, side = tags.numbers(name), tags.text(f"{name}Ref").upper()[:1]
    if not parts or not side:
        return None
    degrees = sum(part / 60**place for place, part in enumerate(parts[:3]))
    return -degrees if side in "SW" else degrees
