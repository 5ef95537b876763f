"""Which way a camera looks: the angles that each maker writes, and the axes that they mean."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paddycount.imagery.tags import Tags

# Rows: the stored image's right, its down and the line of sight. Columns: east, north and down.
Axes = NDArray[np.float64]


class Attitude(NamedTuple):
    """A gimbal's angles in degrees, as DJI and Parrot write them; None where no tag gives one."""

    yaw: float | None  # clockwise from north
    pitch: float | None  # -90 is straight down
    roll: float = 0.0  # about the line of sight

    def axes(self) -> Axes:
        pitch_deg = -90 if self.pitch is None else self.pitch
        yaw, pitch, roll = map(math.radians, (self.yaw or 0, pitch_deg, self.roll))
        east, north = math.sin(yaw), math.cos(yaw)
        right = np.array([north, -east, 0])
        down = np.array([math.sin(pitch) * east, math.sin(pitch) * north, math.cos(pitch)])
        sight = [math.cos(pitch) * east, math.cos(pitch) * north, -math.sin(pitch)]
        cos, sin = math.cos(roll), math.sin(roll)
        return np.array([cos * right + sin * down, cos * down - sin * right, sight])


def attitude_of(axes: Axes) -> Attitude:
    """Near straight down, yaw is the way that the camera leans, and roll makes up the heading."""
    right, _, (east, north, down) = axes
    yaw = math.degrees(math.atan2(east, north))
    pitch = math.degrees(math.atan2(-down, math.hypot(east, north)))
    level_right, level_down, _ = Attitude(yaw, pitch).axes()
    return Attitude(yaw, pitch, math.degrees(math.atan2(right @ level_down, right @ level_right)))


def read_attitude(tags: Tags) -> tuple[Attitude, list[str]]:
    """The attitude, and notes on what had to be assumed."""
    notes = []
    yaw, pitch, roll = _angles(tags, "Gimbal{}Degree")  # DJI's
    if pitch == 0 and not yaw and not roll:
        yaw, pitch = None, -90.0
        notes.append("The gimbal angles are all zero: taken as pointing straight down.")
    if pitch is None and tags.number("CameraPitchDegree") is not None:  # Parrot's
        yaw, pitch, roll = _angles(tags, "Camera{}Degree")
    if yaw is None:
        yaw = tags.number("Camera:Yaw", "FlightYawDegree", "GPSImgDirection")
    if pitch is None and (from_down := tags.number("Camera:Pitch")) is not None:
        bank = tags.number("Camera:Roll") or 0
        bank *= -1 if tags.text("Make").lower() == "sensefly" else 1
        return _fixed_to_airframe(yaw, from_down, bank), notes
    return Attitude(yaw, pitch, roll or 0.0), notes


def _angles(tags: Tags, pattern: str) -> list[float | None]:
    return [tags.number(pattern.format(axis)) for axis in ("Yaw", "Pitch", "Roll")]


def _fixed_to_airframe(yaw: float | None, pitch: float, roll: float) -> Attitude:
    """Pix4D's `Camera` schema: pitch 0 is straight down, and roll is about the airframe's nose."""
    right, back, sight = Attitude(yaw, pitch - 90).axes()
    cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
    found = attitude_of(np.array([cos * right + sin * sight, back, cos * sight - sin * right]))
    return found._replace(yaw=None) if yaw is None else found
