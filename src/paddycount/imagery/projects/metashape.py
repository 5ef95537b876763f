"""Agisoft Metashape's camera export, and its `.psx` and `.psz` projects."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from paddycount.imagery.lens import CALIBRATED_ERROR, Lens
from paddycount.imagery.projects.alignment import (
    WGS84,
    Alignment,
    Floats,
    Frame,
    ProjectCamera,
    earthly_crs,
)
from paddycount.imagery.projects.documents import child, number, numbers, read_xml
from paddycount.imagery.raster import Size

MAX_CHUNKS = 100
_DISTORTION = ("k1", "k2", "p2", "p1", "k3", "k4", "p3", "p4")  # its p1 is OpenCV's p2
_LEAST_EARTH_RADIUS_M = 6e6


def read_metashape(path: Path, document: Element) -> list[Alignment]:
    """The chunks, the active one first."""
    document, path = _follow(document, path)
    chunks = document.findall("chunk") + document.findall("chunks/chunk")
    if len(chunks) > MAX_CHUNKS:
        raise ValueError(f"it has more than the limit of {MAX_CHUNKS} chunks")
    chunks.sort(key=lambda chunk: chunk.get("id") != _active_id(document, "chunks"))
    return [_chunk(*_follow(chunk, path)) for chunk in chunks]


def _follow(element: Element, path: Path) -> tuple[Element, Path]:
    """A `.psx` keeps each part in a zip of its own, which the part's `path` names."""
    if (link := element.get("path")) is None:
        return element, path
    link = os.path.normpath(link.replace("{projectname}", path.stem))
    if Path(link).anchor or ".." in Path(link).parts:
        raise ValueError(f"refers to {link}, outside the project's folder")
    if not (target := path.parent / link).is_file():
        raise ValueError(f"{target} is missing; keep the .files folder beside the .psx")
    return read_xml(target), target


def _chunk(chunk: Element, path: Path) -> Alignment:
    photos = {}
    if (frame := chunk.find("frames/frame")) is not None:
        listed = _follow(frame, path)[0].iterfind("cameras/camera[photo]")
        photos = {camera.get("camera_id"): child(camera, "photo") for camera in listed}
    sensors = {sensor.get("id"): sensor for sensor in chunk.iterfind("sensors/sensor")}
    by_id = {camera.get("id"): camera for camera, _ in _cameras(chunk)}
    to_world = _similarities(chunk)

    cameras, unaligned = [], []
    for camera, label in _cameras(chunk):
        photo = photos.get(camera.get("id"), Element("photo"))
        label = photo.get("path", label)
        posed = camera
        if camera.find("transform") is None and "master_id" in camera.attrib:
            posed = by_id[camera.get("master_id")]
        similarity = to_world.get(posed.get("component_id"), to_world[None])
        is_off = camera.get("enabled") in ("false", "0")
        if posed.find("transform") is None or similarity is None or is_off:
            unaligned.append(label)
            continue
        pose = similarity @ numbers(posed.findtext("transform"), 4, 4)
        centre, axes = pose[:3, 3], (pose[:3, :3] / np.linalg.norm(pose[:3, 0])).T
        sensor = sensors[camera.get("sensor_id")]
        if posed is not camera:  # on a rig, each sensor is offset from the master
            centre = centre + numbers(sensor.findtext("location", "0 0 0"), 3) @ axes
            axes = _rotation(sensor).T @ axes
        cameras.append(ProjectCamera(label, *_lens(sensor), centre, axes, _taken_at(photo)))

    # A georeferenced chunk's world is geocentric, whatever its reference is. One that was never
    # referenced can name a CRS all the same.
    crs = earthly_crs(chunk.findtext("reference", WGS84.to_string()))
    on_earth = cameras and np.linalg.norm(cameras[0].centre) > _LEAST_EARTH_RADIUS_M
    return Alignment(Frame(crs, True) if crs and on_earth else None, cameras, unaligned)


def _cameras(chunk: Element) -> Iterator[tuple[Element, str]]:
    """With their labels. Groups are usually named after the photos' folders."""
    for camera in chunk.iterfind("cameras/camera"):
        yield camera, camera.get("label", "")
    for group in chunk.iterfind("cameras/group"):
        for camera in group.iter("camera"):
            yield camera, f"{group.get('label', '')}/{camera.get('label', '')}"


def _similarities(chunk: Element) -> dict[str | None, Floats | None]:
    """To the world, by component. The chunk's own transform repeats the active component's."""
    components = chunk.iterfind("components/component")
    found = {component.get("id"): _similarity(component) for component in components}
    active = _active_id(chunk, "components") or next(iter(found), None)
    choices = (_similarity(chunk), found.get(active), np.eye(4))
    return found | dict.fromkeys([None, active], next(c for c in choices if c is not None))


def _similarity(owner: Element) -> Floats | None:
    if (transform := owner.find("transform")) is None:
        return None
    matrix = np.eye(4)
    matrix[:3, :3] = number(transform, "scale", 1) * _rotation(transform)
    matrix[:3, 3] = numbers(transform.findtext("translation", "0 0 0"), 3)
    return matrix


def _rotation(owner: Element) -> Floats:
    return numbers(owner.findtext("rotation", "1 0 0 0 1 0 0 0 1"), 3, 3)


def _active_id(owner: Element, tag: str) -> str | None:
    return next((listing.get("active_id") for listing in owner.iterfind(tag)), None)


def _lens(sensor: Element) -> tuple[Size, Lens]:
    if (kind := sensor.get("type", "frame")) != "frame":
        raise ValueError(f"a {kind} camera is not read; align the photos as frame cameras")
    found = sensor.find("calibration[@class='adjusted']")
    terms = child(sensor, "calibration") if found is None else found
    resolution = child(sensor if terms.find("resolution") is None else terms, "resolution")
    size = Size(int(resolution.attrib["width"]), int(resolution.attrib["height"]))
    x, y = number(terms, "cx", 0), number(terms, "cy", 0)
    if terms.find("f") is None:  # PhotoScan's form, with the centre measured from the corner
        focal = number(terms, "fy")
        b1, b2 = number(terms, "fx") - focal, number(terms, "skew", 0)
    else:
        focal, b1, b2 = number(terms, "f"), number(terms, "b1", 0), number(terms, "b2", 0)
        x, y = x + size.width / 2, y + size.height / 2
    distortion = tuple(number(terms, term, 0.0) for term in _DISTORTION)
    return size, Lens(focal, (x, y), CALIBRATED_ERROR, distortion, (b1 / focal, b2 / focal))


def _taken_at(photo: Element) -> datetime | None:
    for tag in photo.iterfind("meta/property[@name='Exif/DateTimeOriginal']"):
        with suppress(ValueError):
            return datetime.strptime(tag.get("value", ""), "%Y:%m:%d %H:%M:%S")
    return None
