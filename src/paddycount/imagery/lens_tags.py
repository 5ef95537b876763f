"""The lens that a photo's tags describe, in the pixels of the file at hand."""

import math
from dataclasses import replace

from paddycount.imagery.lens import CALIBRATED_ERROR, EQUIVALENT_ERROR, Lens
from paddycount.imagery.raster import Size
from paddycount.imagery.tags import Tags

# The whole sensor's width and height in mm, and its width in pixels, by EXIF model.
_HALF_INCH = (6.2, 4.65, 4000)
_ONE_INCH = (13.19, 8.79, 5472)
_SENSORS = {
    **dict.fromkeys(["FC300S", "FC300X", "FC330", "FC7203", "FC7303"], _HALF_INCH),
    **dict.fromkeys(["FC3411", "FC6310", "FC6310R", "FC6310S", "L1D-20c"], _ONE_INCH),
    "FC6360": (4.8, 3.9, 1600),  # the Phantom 4 Multispectral
}
# DewarpData as cameras of these models write it, with the focal length over the frame's width.
_MAVIC_3E = (3713.29 / 5280, (-0.11257524, 0.01487443, -0.00008572, 0.0000001, -0.02706411))
_PHANTOM_4_RTK = (3657 / 5472, (-0.267, 0.112, 0.0, 0.0, -0.033))
_USUAL_CALIBRATIONS = {"M3E": _MAVIC_3E, "M3M": _MAVIC_3E, "FC6310R": _PHANTOM_4_RTK}
# Of lengths, per squared tangent of the angle to the frame's corner. It holds both lenses above.
_BARREL_ERROR = 0.2
_SAME_LENS = 0.06  # two estimates of one focal length differ by less than this share
_FRAME_ASPECTS = (4 / 3, 3 / 2, 16 / 9)
_FORMAT_WIDTHS_MM = (36.0, 23.5, 22.3, 17.3, 13.2, 7.5, 6.2)
_FILM_DIAGONAL_MM = math.hypot(36, 24)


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
        or all(abs(whole / aspect - 1) > slack + 0.005 for whole in _whole_aspects(tags))
    ):
        return "it was cropped, so its focal length in pixels is unknown"
    return None


def _whole_aspects(tags: Tags) -> list[float]:
    """The shapes that an uncropped frame can have."""
    aspects = list(_FRAME_ASPECTS)
    if sensor := _SENSORS.get(tags.text("Model")):
        aspects.append(sensor[0] / sensor[1])
    if tags.positive("CalibratedOpticalCenterX") and tags.positive("CalibratedOpticalCenterY"):
        aspects.append(_aspect(recorded_frames(tags)[0]))
    return aspects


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
    lens = _nominal_lens(tags, size)
    if tags.number("DewarpFlag") != 1 and size.width >= size.height:
        lens = _calibrated_lens(tags, size, lens) or (lens and _with_barrel(tags, size, lens))
    return lens if lens and 0.2 < lens.focal_px / max(size) < 50 else None


def _calibrated_lens(tags: Tags, size: Size, nominal: Lens | None) -> Lens | None:
    """From DJI's DewarpData: fx, fy, cx, cy from the middle, in the camera's own pixels."""
    calibration = tags.numbers("DewarpData")
    if len(calibration) != 9 or min(calibration[:2]) <= 0:
        return None
    focal_px, distortion = math.sqrt(calibration[0] * calibration[1]), tuple(calibration[4:])
    shrink = size.width / max([*recorded_frames(tags), size][0])
    # Editors rewrite EXIF's size, so without the calibrated centre it may not be the camera's.
    is_sure = tags.positive("CalibratedOpticalCenterX")
    if nominal and not is_sure and abs(focal_px * shrink / nominal.focal_px - 1) > _SAME_LENS:
        return replace(nominal, distortion=distortion)
    centre = (size.width / 2 + calibration[2] * shrink, size.height / 2 + calibration[3] * shrink)
    return Lens(focal_px * shrink, centre, CALIBRATED_ERROR, distortion)


def _with_barrel(tags: Tags, size: Size, nominal: Lens) -> Lens:
    """A photo that says it is not dewarped sees more ground than its focal length suggests."""
    if tags.number("DewarpFlag") != 0:
        return nominal
    focal, distortion = _USUAL_CALIBRATIONS.get(tags.text("Model"), (0, ()))
    if abs(focal * size.width / nominal.focal_px - 1) < _SAME_LENS:  # not the drone's tele camera
        return Lens(focal * size.width, nominal.centre_px, distortion=distortion)
    corner = math.hypot(*size) / 2 / nominal.focal_px
    return replace(nominal, distortion_error=_BARREL_ERROR * corner**2)


def _nominal_lens(tags: Tags, size: Size) -> Lens | None:
    centre = (size.width / 2, size.height / 2)
    frames, design_px = recorded_frames(tags), tags.positive("CalibratedFocalLength")
    if design_px and frames and tags.positive("CalibratedOpticalCenterX"):
        return Lens(design_px * max(size) / max(frames[0]), centre)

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
