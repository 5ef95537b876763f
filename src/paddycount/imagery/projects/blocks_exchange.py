"""Bentley's BlocksExchange XML, which DJI Terra, iTwin Capture and Metashape write."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from xml.etree.ElementTree import Element

import numpy as np
from pyproj import CRS
from scipy.spatial.transform import Rotation

from paddycount.imagery.lens import CALIBRATED_ERROR, Lens
from paddycount.imagery.projects.alignment import (
    Alignment,
    Floats,
    Frame,
    ProjectCamera,
    earthly_crs,
    east_north_up,
    geocentric,
    topocentric_frame,
)
from paddycount.imagery.projects.documents import child, number
from paddycount.imagery.raster import Size

_DISTORTION = ("K1", "K2", "P2", "P1", "K3")  # its P1 is OpenCV's p2
_DIRECTIONS = {"Right": (1, 0, 0), "Left": (-1, 0, 0), "Down": (0, 1, 0), "Up": (0, -1, 0)}


def read_blocks_exchange(document: Element) -> list[Alignment]:
    """One alignment for each spatial reference system in use: a photogroup may have its own."""
    systems = {
        srs.findtext("Id", "").strip(): srs.findtext("Definition", "").strip()
        for srs in document.iterfind("SpatialReferenceSystems/SRS")
    }
    found: dict[str, Alignment] = {}
    for block in document.iterfind("Block"):
        for group in block.iterfind("Photogroups/Photogroup"):
            srs_id = group.findtext("SRSId") or block.findtext("SRSId", "")
            alignment = found.setdefault(systems.get(srs_id.strip(), ""), Alignment(None, []))
            _add_photos(group, alignment)
    return [_on_earth(definition, alignment) for definition, alignment in found.items()]


def _add_photos(group: Element, alignment: Alignment) -> None:
    photos = group.findall("Photo")
    aligned = [photo for photo in photos if _is_aligned(photo)]
    alignment.unaligned.extend(_label(photo) for photo in photos if not _is_aligned(photo))
    if not aligned:
        return
    to_image = _sensor_axes(group.findtext("CameraOrientation", "XRightYDown").strip())
    size, lens = _lens(group, to_image)
    for photo in aligned:
        centre = np.array([number(photo, f"Pose/Center/{axis}") for axis in "xyz"])
        axes = to_image @ _rotation(child(photo, "Pose/Rotation"))
        camera = ProjectCamera(_label(photo), size, lens, centre, axes, _taken_at(photo))
        alignment.cameras.append(camera)


def _is_aligned(photo: Element) -> bool:
    has_pose = all(photo.find(f"Pose/{part}") is not None for part in ("Rotation", "Center"))
    return has_pose and number(photo, "Component", 1) != 0


def _label(photo: Element) -> str:
    return photo.findtext("ImagePath", "").strip()


def _taken_at(photo: Element) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(photo.findtext("ExifData/DateTimeOriginal", "")[:19])
    return None


def _sensor_axes(orientation: str) -> Floats:
    """Columns: the camera's x, y and z, in the image's right, down and line of sight."""
    if not (named := re.fullmatch("X(Right|Left|Down|Up)Y(Right|Left|Down|Up)", orientation)):
        raise ValueError(f"the CameraOrientation {orientation} is not known")
    x, y = (np.array(_DIRECTIONS[direction], float) for direction in named.groups())
    return np.column_stack([x, y, np.cross(x, y)])


def _rotation(rotation: Element) -> Floats:
    if rotation.find("M_00") is not None:
        return np.array([[number(rotation, f"M_{i}{j}") for j in range(3)] for i in range(3)])
    if rotation.find("Omega") is None:
        raise ValueError("export its rotations as matrices, or as omega, phi and kappa")
    angles = [number(rotation, name) for name in ("Omega", "Phi", "Kappa")]
    return np.asarray(Rotation.from_euler("XYZ", angles, degrees=True).as_matrix().T)


def _lens(group: Element, to_image: Floats) -> tuple[Size, Lens]:
    if (kind := group.findtext("CameraModelType", "Perspective").strip()) != "Perspective":
        raise ValueError(f"a {kind} camera is not read")
    size = Size(*(int(number(group, f"ImageDimensions/{side}")) for side in ("Width", "Height")))
    pixel_mm = number(group, "PixelSize", 0) or number(group, "SensorSize", np.nan) / max(size)
    focal = number(group, "FocalLengthPixels", 0) or number(group, "FocalLength") / pixel_mm
    centre = np.array(size) / 2
    if group.find("PrincipalPoint/x") is not None:  # from the middle of the first pixel
        centre = np.array([number(group, f"PrincipalPoint/{axis}") + 0.5 for axis in "xy"])
    elif group.find("PrincipalPoint/xmm") is not None:
        shift_mm = [number(group, f"PrincipalPoint/{axis}mm") for axis in "xy"]
        centre += to_image[:2, :2] @ shift_mm / pixel_mm
    distortion = tuple(number(group, f"Distortion/{term}", 0.0) for term in _DISTORTION)
    focal_y = focal * number(group, "AspectRatio", 1)
    affinity = (focal / focal_y - 1, number(group, "Skew", 0) / focal_y)
    return size, Lens(focal_y, tuple(centre.tolist()), CALIBRATED_ERROR, distortion, affinity)


def _on_earth(definition: str, alignment: Alignment) -> Alignment:
    if definition.upper().startswith("ENU:"):
        latitude, longitude, *height = map(float, definition[4:].split(","))
        return replace(alignment, frame=topocentric_frame(longitude, latitude, *height))
    crs = earthly_crs("EPSG:4978" if definition.upper() == "ECEF" else definition)
    if crs is None or not alignment.cameras:
        return alignment
    if crs.is_geographic:
        return replace(
            alignment, frame=Frame(crs, True), cameras=_cartesian(crs, alignment.cameras)
        )
    return replace(alignment, frame=Frame(crs, crs.is_geocentric))


def _cartesian(crs: CRS, cameras: list[ProjectCamera]) -> list[ProjectCamera]:
    """Beside degrees, a rotation is from geocentric or from level axes, and the file does not say
    which. A drone's cameras look down under the right reading."""
    degrees = np.array([camera.centre for camera in cameras])
    levels = np.array([east_north_up(longitude, latitude) for longitude, latitude, _ in degrees])
    as_written = np.array([camera.axes for camera in cameras])
    readings = (as_written, as_written @ levels)
    axes = min(readings, key=lambda axes: float((axes[:, 2] * levels[:, 2]).sum()))
    return [
        replace(camera, centre=centre, axes=turned)
        for camera, centre, turned in zip(cameras, geocentric(crs, degrees), axes, strict=True)
    ]
