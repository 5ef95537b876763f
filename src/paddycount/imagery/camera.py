"""The camera behind a photo: lens, position, attitude and time, and where its pixels look."""

import math
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddycount.imagery.lens import (
    Lens,
    Points,
    lens_doubt,
    native_focal_px,
    read_lens,
    recorded_frames,
)
from paddycount.imagery.raster import Size
from paddycount.imagery.tags import Tags

GPS_ERROR_M = 2.5
RTK_FLOAT_ERROR_M = 0.5
RTK_ERROR_M = 0.04
_RTK_FLOAT, _RTK_FIXED = 34, 50  # DJI's RtkFlag


@dataclass(frozen=True)
class Position:
    latitude: float  # WGS 84 degrees
    longitude: float
    error_m: float = GPS_ERROR_M  # horizontal bound


@dataclass(frozen=True)
class Camera:
    """What a photo's tags say. Whatever they leave out is None."""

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
    yaw_deg: float | None = None  # clockwise from north, of the stored image's top
    pitch_deg: float | None = None  # -90 is straight down
    roll_deg: float = 0.0
    thermal: bool = False
    notes: tuple[str, ...] = ()

    @property
    def tilt_deg(self) -> float:
        """The angle from straight down; 0 where no tag gives it."""
        return 0.0 if self.pitch_deg is None else abs(self.pitch_deg + 90)

    def rays(self, points_px: NDArray[Any]) -> NDArray[np.float64]:
        """(east, north, down) directions of upright pixels. Needs a lens."""
        assert self.lens is not None
        plane = self.lens.undistort(self._stored(np.asarray(points_px, np.float64)))
        axes = self._axes()
        return np.asarray(plane @ axes[:2] + axes[2])

    def offsets(self, points_px: NDArray[Any]) -> Points:
        """(east, north) of what the pixels see, per metre of height above a level surface."""
        rays = self.rays(points_px)
        return rays[:, :2] / rays[:, 2:]

    def border_px(self) -> Points:
        """The frame's edge from the top left corner, clockwise; dense if distortion bends it."""
        steps = 16 if self.lens and self.lens.distortion else 1
        along = np.arange(4 * steps) / steps
        x = np.interp(along, range(5), [0, 1, 1, 0, 0])
        y = np.interp(along, range(5), [0, 0, 1, 1, 0])
        return np.column_stack([x * self.size.width, y * self.size.height])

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
        x, y = upright_px[:, 0], upright_px[:, 1]
        if self.orientation in (2, 3, 6, 7):
            x = self.size.width - x
        if self.orientation in (3, 4, 7, 8):
            y = self.size.height - y
        return np.column_stack([y, x] if self.orientation > 4 else [x, y])

    def _axes(self) -> NDArray[np.float64]:
        """Rows: the stored image's right, its down and the line of sight; see `rays`."""
        pitch_deg = -90 if self.pitch_deg is None else self.pitch_deg
        yaw, pitch, roll = map(math.radians, (self.yaw_deg or 0, pitch_deg, self.roll_deg))
        ahead = np.array([math.sin(yaw), math.cos(yaw), 0])
        right = np.array([math.cos(yaw), -math.sin(yaw), 0])
        sight = math.cos(pitch) * ahead - (0, 0, math.sin(pitch))
        down = math.sin(pitch) * ahead + (0, 0, math.cos(pitch))
        cos, sin = math.cos(roll), math.sin(roll)
        return np.array([cos * right + sin * down, cos * down - sin * right, sight])


def camera_from_tags(tags: Tags) -> Camera:
    stored, notes = tags.stored_size, []
    orientation = int(tags.number("Orientation") or 1)
    orientation = orientation if 1 <= orientation <= 8 else 1

    lens = read_lens(tags)
    no_lens = lens_doubt(tags) if lens else "its tags give no focal length"
    frames = recorded_frames(tags)
    if not no_lens and frames and max(frames[0]) != max(stored):
        notes.append("Its size is not the one in its tags: taken as resized, not cropped.")

    yaw, pitch, roll = (tags.number(f"Gimbal{axis}Degree") for axis in ("Yaw", "Pitch", "Roll"))
    if pitch == 0 and not yaw and not roll:
        yaw, pitch = None, -90.0
        notes.append("The gimbal angles are all zero: taken as pointing straight down.")
    if yaw is None:
        yaw = tags.number("FlightYawDegree", "GPSImgDirection")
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
        roll_deg=roll or 0.0,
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
    # XMP first: some cameras round EXIF's seconds to 0.3 m. "Longtitude" is DJI's spelling.
    latitude, longitude = tags.number("GpsLatitude"), tags.number("GpsLongitude", "GpsLongtitude")
    if not latitude or not longitude:
        latitude, longitude = _degrees(tags, "GPSLatitude"), _degrees(tags, "GPSLongitude")
    if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
        return None
    if latitude == longitude == 0 or tags.text("GPSStatus") == "V":  # no fix
        return None
    floors_m = {_RTK_FIXED: RTK_ERROR_M, _RTK_FLOAT: RTK_FLOAT_ERROR_M}
    floor_m = floors_m.get(int(tags.number("RtkFlag") or 0), GPS_ERROR_M)
    stated_m = 2 * math.hypot(tags.number("RtkStdLat") or 0, tags.number("RtkStdLon") or 0)
    return Position(latitude, longitude, max(floor_m, stated_m))


def _degrees(tags: Tags, name: str) -> float | None:
    parts, side = tags.numbers(name), tags.text(f"{name}Ref").upper()[:1]
    if not parts or not side:
        return None
    degrees = sum(part / 60**place for place, part in enumerate(parts[:3]))
    return -degrees if side in "SW" else degrees
