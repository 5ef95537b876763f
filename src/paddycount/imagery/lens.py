"""The lens: its focal length in the pixels of the file at hand, and its distortion."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paddycount.imagery.raster import Size
from paddycount.imagery.tags import Tags

Points = NDArray[np.float64]  # (n, 2)

# Bounds on the focal length, as shares of it, by where it came from.
CALIBRATED_ERROR = 0.01
DESIGN_ERROR = 0.025
EQUIVALENT_ERROR = 0.04

# The whole sensor's width and height in mm, and its width in pixels, by EXIF model.
_HALF_INCH = (6.2, 4.65, 4000)
_ONE_INCH = (13.19, 8.79, 5472)
_SENSORS = {
    **dict.fromkeys(["FC300S", "FC300X", "FC330", "FC7203", "FC7303"], _HALF_INCH),
    **dict.fromkeys(["FC3411", "FC6310", "FC6310R", "FC6310S", "L1D-20c"], _ONE_INCH),
}
_FRAME_ASPECTS = (4 / 3, 3 / 2, 16 / 9)
_FORMAT_WIDTHS_MM = (36.0, 23.5, 22.3, 17.3, 13.2, 7.5, 6.2)
_FILM_DIAGONAL_MM = math.hypot(36, 24)


@dataclass(frozen=True)
class Lens:
    """In stored pixels, before EXIF orientation; (0, 0) is the image's top left corner."""

    focal_px: float
    centre_px: tuple[float, float]
    focal_error: float = DESIGN_ERROR
    distortion: tuple[float, ...] = ()  # Brown's k1, k2, p1, p2, k3, where known

    def undistort(self, points_px: Points) -> Points:
        """Where the pixels' rays cross the plane one unit in front of the lens."""
        seen = (points_px - self.centre_px) / self.focal_px
        if not self.distortion:
            return seen
        k1, k2, p1, p2, k3 = self.distortion
        # A table inverts the radial part: iterating converges slowly in a wide lens's corners.
        radii = np.linspace(0, 2, 256)
        bent = np.maximum.accumulate(radii * np.polyval([k3, k2, k1, 1], radii**2))
        radial = true = seen
        for _ in range(2):
            radius = np.hypot(radial[:, 0], radial[:, 1]) + 1e-12
            true = radial * (np.interp(radius, bent, radii) / radius)[:, None]
            radial = seen - 2 * true * (true @ (p2, p1))[:, None]
            radial -= (true**2).sum(axis=1, keepdims=True) * (p2, p1)
        return true


def lens_doubt(tags: Tags) -> str | None:
    """Why the tags' focal length may not hold for these pixels."""
    zoom = tags.positive("DigitalZoomRatio") or 1
    if zoom > 1.01:
        return f"it was taken at {zoom:g}× digital zoom, which makers record in different ways"
    aspect = _aspect(tags.stored_size)
    slack = 0.004 + 1.5 / min(tags.stored_size)  # a resize rounds each side to whole pixels
    if (
        tags.text("HasCrop").lower() == "true"
        or any(abs(_aspect(frame) / aspect - 1) > slack for frame in recorded_frames(tags))
        or all(abs(usual / aspect - 1) > slack + 0.005 for usual in _FRAME_ASPECTS)
    ):
        return "it was cropped, so its focal length in pixels is unknown"
    return None


def recorded_frames(tags: Tags) -> list[Size]:
    """The sizes that the tags claim, the one that editors are least likely to rewrite first."""
    frames = []
    for factor, width, height in (
        (2, "CalibratedOpticalCenterX", "CalibratedOpticalCenterY"),
        (1, "ExifImageWidth", "ExifImageHeight"),
        (1, "PixelXDimension", "PixelYDimension"),
    ):
        x, y = tags.positive(width), tags.positive(height)
        if x and y:
            frames.append(Size(math.ceil(factor * x), math.ceil(factor * y)))
    return frames


def read_lens(tags: Tags) -> Lens | None:
    """The lens, if the photo is the camera's whole frame at any size: see `lens_doubt`."""
    size = tags.stored_size
    lens = _lens_as_tagged(tags, size)
    return lens if lens and 0.2 < lens.focal_px / max(size) < 50 else None


def _lens_as_tagged(tags: Tags, size: Size) -> Lens | None:
    centre = (size.width / 2, size.height / 2)
    frames = recorded_frames(tags)
    shrink = max(size) / max(frames[0]) if frames else None
    calibration = tags.numbers("DewarpData")
    if shrink and tags.positive("CalibratedOpticalCenterX"):
        uncorrected = tags.number("DewarpFlag") != 1 and size.width >= size.height
        if uncorrected and len(calibration) == 9 and min(calibration[:2]) > 0:
            fx, fy, dx, dy = (value * shrink for value in calibration[:4])
            centre = (centre[0] + dx, centre[1] + dy)
            return Lens(math.sqrt(fx * fy), centre, CALIBRATED_ERROR, tuple(calibration[4:]))
        if design_px := tags.positive("CalibratedFocalLength"):
            return Lens(design_px * shrink, centre)

    aspect = _aspect(size)
    focal_mm, sensor_mm = tags.positive("FocalLength"), _frame_width_mm(tags, aspect)
    true_px = focal_mm / sensor_mm * max(size) if focal_mm and sensor_mm else None
    equivalent_px = None
    if equivalent_mm := tags.positive("FocalLengthIn35mmFilm"):
        # Defined on the whole sensor's diagonal; a 16:9 frame is most often cut from 4:3.
        sensor_aspect = aspect if aspect < 1.6 else 4 / 3
        equivalent_px = equivalent_mm / _FILM_DIAGONAL_MM * math.hypot(1, 1 / sensor_aspect)
        equivalent_px *= max(size)
    # Far apart, they betray a second camera or a crop mode under the same model name.
    if true_px and (not equivalent_px or abs(true_px / equivalent_px - 1) < 0.15):
        return Lens(true_px, centre)
    return Lens(equivalent_px, centre, EQUIVALENT_ERROR) if equivalent_px else None


def native_focal_px(tags: Tags) -> float | None:
    """The focal length in the sensor's own pixels: no crop or resize holds finer detail."""
    focal_mm, sensor = tags.positive("FocalLength"), _SENSORS.get(tags.text("Model"))
    from_sensor = focal_mm / sensor[0] * sensor[2] if focal_mm and sensor else None
    return tags.positive("CalibratedFocalLength") or from_sensor


def _frame_width_mm(tags: Tags, aspect: float) -> float | None:
    """The long side of the part of the sensor that a frame of this shape uses."""
    if sensor := _SENSORS.get(tags.text("Model")):
        return min(sensor[0], sensor[1] * aspect)
    resolution, frames = tags.positive("FocalPlaneXResolution"), recorded_frames(tags)
    if not resolution or not frames:
        return None
    unit_mm = {3.0: 10.0, 4.0: 1.0}.get(tags.number("FocalPlaneResolutionUnit") or 2, 25.4)
    width_mm = max(frames[0]) / resolution * unit_mm
    # Editors rewrite the size and keep the resolution, which implies a sensor that nobody makes.
    return width_mm if any(abs(width_mm / mm - 1) < 0.03 for mm in _FORMAT_WIDTHS_MM) else None


def _aspect(size: Size) -> float:
    return max(size) / min(size)
