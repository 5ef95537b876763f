"""A simulated trial as a drone's card: overlapping JPEGs with the tags of a Phantom 4 RTK."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from paddycount.boxes import Boxes
from paddycount.files import replacing
from paddycount.simulate.arrays import Array
from paddycount.simulate.pinhole import Pinhole, camera_axes
from paddycount.simulate.trial import Trial, degrees

_SENSOR_WIDTH_MM, _FILM_WIDTH_MM = 13.19, 36.0
_TAKE_OFF = datetime(2025, 9, 10, 10, 30)
_SITE_ALTITUDE_M = 24.0

# Standard deviations. Position is east, north and up in metres; attitude is heading, tilt and
# roll in degrees. A bias is shared by the whole flight; jitter is each photo's own.
_RTK_BIAS, _RTK_JITTER = (0.008, 0.008, 0.015), (0.01, 0.01, 0.015)
_GPS_BIAS, _GPS_JITTER = (0.9, 0.9, 0.1), (0.12, 0.12, 0.04)
_GIMBAL_BIAS, _GIMBAL_JITTER = (1.0, 0.2, 0.2), (0.5, 0.3, 0.3)
_WANDER_M = (0.04, 0.04, 0.03)  # of the drone about its planned path


@dataclass(frozen=True)
class SimulatedPhoto:
    path: Path
    camera: Pinhole  # the true pose, which the tags only approach
    panicles: Array  # the ID of the panicle in each box
    boxes: Boxes


def write_flight(
    trial: Trial,
    folder: Path,
    *,
    seed: int = 1,
    altitude_m: float = 3.0,
    overlap: float = 0.7,
    size_px: tuple[int, int] = (960, 640),
    focal_mm: float = 8.8,
    rtk: bool = True,
    sway_m: float = 0.008,
) -> list[SimulatedPhoto]:
    """Fly to and fro along the rows, `altitude_m` above the soil.

    `overlap` holds at the canopy, both ways. The middle of the frames covers the plots.
    """
    rng = np.random.default_rng(seed)
    focal_px = focal_mm / _SENSOR_WIDTH_MM * size_px[0]
    frame_m = np.array(size_px) * (altitude_m - trial.canopy_height_m) / focal_px
    position_bias = rng.normal(0, _RTK_BIAS if rtk else _GPS_BIAS)
    gimbal_bias = rng.normal(0, _GIMBAL_BIAS)
    folder.mkdir(parents=True, exist_ok=True)

    photos = []
    for index, (waypoint, heading_deg) in enumerate(_waypoints(trial, frame_m, overlap)):
        position = np.append(waypoint, altitude_m) + rng.normal(0, _WANDER_M)
        attitude = np.array([heading_deg, 0, 0]) + gimbal_bias + rng.normal(0, _GIMBAL_JITTER)
        camera = Pinhole(position, camera_axes(*np.radians(attitude)), focal_px, size_px)
        pixels, seen = trial.look(rng, camera, sway_m)

        fix = position + position_bias + rng.normal(0, _RTK_JITTER if rtk else _GPS_JITTER)
        path = write_photo(folder, index, pixels, camera, fix, heading_deg, rtk)
        photos.append(SimulatedPhoto(path, camera, seen.panicles, seen.boxes))
    return photos


def write_photo(
    folder: Path,
    index: int,
    pixels: Array,
    camera: Pinhole,
    fix: Array,
    heading_deg: float,
    rtk: bool,
) -> Path:
    """A flight's photo of this index, tagged as taken at `fix`: east, north and up in metres."""
    focal_mm = round(camera.focal_px / camera.size[0] * _SENSOR_WIDTH_MM, 3)
    exif = _exif(fix, _TAKE_OFF + timedelta(seconds=2 * index), camera.size, focal_mm)
    xmp = _xmp(fix, heading_deg, camera, rtk)
    path = folder / f"DJI_{index + 1:04}.JPG"
    with replacing(path) as partial:
        Image.fromarray(pixels).save(partial, "JPEG", quality=92, exif=exif, xmp=xmp)
    return path


def _waypoints(trial: Trial, frame_m: Array, overlap: float) -> list[tuple[Array, float]]:
    right, back, _ = camera_axes(math.radians(trial.heading_deg))[:, :2]
    extent_m = np.ptp(trial.corners_m @ np.stack([right, back]).T, axis=0)
    steps_m = frame_m * (1 - overlap)
    counts = np.ceil((extent_m - frame_m / 2).clip(0) / steps_m) + 1
    strips, stops = ((np.arange(n) - (n - 1) / 2) * m for n, m in zip(counts, steps_m, strict=True))
    return [
        (across * right - along * (-1) ** strip * back, trial.heading_deg + 180 * (strip % 2))
        for strip, across in enumerate(strips)
        for along in stops
    ]


def _exif(fix: Array, time: datetime, size_px: tuple[int, int], focal_mm: float) -> Image.Exif:
    def sexagesimal(angle: float) -> tuple[float, float, float]:
        minutes, seconds = divmod(angle * 3600, 60)
        return *divmod(minutes, 60), round(seconds, 4)

    longitude, latitude = degrees(*fix[:2])
    exif = Image.Exif()
    exif.update({Base.Make: "DJI", Base.Model: "FC6310R", Base.Orientation: 1})
    exif[Base.ImageDescription] = "Simulated by paddycount"
    exif[IFD.Exif] = {
        Base.DateTimeOriginal: f"{time:%Y:%m:%d %H:%M:%S}",
        Base.FocalLength: focal_mm,
        Base.FocalLengthIn35mmFilm: round(focal_mm * _FILM_WIDTH_MM / _SENSOR_WIDTH_MM),
        Base.ExifImageWidth: size_px[0],
        Base.ExifImageHeight: size_px[1],
    }
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "N",
        GPS.GPSLatitude: sexagesimal(latitude),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: sexagesimal(longitude),
        GPS.GPSAltitude: round(_SITE_ALTITUDE_M + float(fix[2]), 3),
    }
    return exif


def _xmp(fix: Array, heading_deg: float, camera: Pinhole, rtk: bool) -> bytes:
    longitude, latitude = degrees(*fix[:2])
    yaw = f"{(heading_deg + 180) % 360 - 180:+.2f}"
    tags = {
        "AbsoluteAltitude": f"{_SITE_ALTITUDE_M + fix[2]:+.2f}",
        "RelativeAltitude": f"{fix[2]:+.2f}",
        "GpsLatitude": f"{latitude:.8f}",
        "GpsLongtitude": f"{longitude:.8f}",  # DJI's spelling
        "GimbalRollDegree": "+0.00",
        "GimbalYawDegree": yaw,
        "GimbalPitchDegree": "-90.00",
        "FlightYawDegree": yaw,
        "CalibratedFocalLength": f"{camera.focal_px:.6f}",
        "CalibratedOpticalCenterX": f"{camera.size[0] / 2:.6f}",
        "CalibratedOpticalCenterY": f"{camera.size[1] / 2:.6f}",
        "RtkFlag": "50" if rtk else "0",
    }
    if rtk:
        tags |= {"RtkStdLon": "0.01200", "RtkStdLat": "0.01200", "RtkStdHgt": "0.02100"}
    attributes = "".join(f'\n drone-dji:{name}="{value}"' for name, value in tags.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="DJI Meta Data"'
        f' xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/"{attributes}/>'
        "</rdf:RDF></x:xmpmeta>"
    ).encode()
