"""OpenDroneMap's and OpenSfM's `reconstruction.json`, and the `shots.geojson` of WebODM."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from pyproj import CRS, Transformer
from scipy.spatial.transform import Rotation

from paddycount.imagery.lens import CALIBRATED_ERROR, Lens
from paddycount.imagery.projects.alignment import (
    WGS84,
    Alignment,
    Floats,
    Frame,
    ProjectCamera,
    earthly_crs,
    topocentric_frame,
)
from paddycount.imagery.projects.documents import read_text
from paddycount.imagery.raster import Size

MAX_JSON_BYTES = 1 << 30
_PINHOLES = ("perspective", "brown", "radial", "simple_radial")

Json = dict[str, Any]


def read_reconstruction(path: Path) -> list[Alignment]:
    # Tie points are dropped as they are parsed: they are nearly all of the file.
    document = json.loads(
        read_text(path, MAX_JSON_BYTES),
        object_hook=lambda entry: None if "coordinates" in entry else entry,
    )
    if not isinstance(document, list):
        raise ValueError("not a reconstruction: give the project's opensfm/reconstruction.json")
    alignments = []
    for part in document:
        cameras = []
        for name, shot in part["shots"].items():
            axes = Rotation.from_rotvec(shot["rotation"]).as_matrix()
            centre = -axes.T @ shot["translation"]
            cameras.append(_camera(name, shot, part["cameras"][shot["camera"]], centre, axes))
        alignments.append(Alignment(_frame(path, part, cameras), cameras))
    return alignments


def read_shots(path: Path) -> list[Alignment]:
    """Here `translation` is the camera's centre on the map, and the lenses are a folder up."""
    features = json.loads(read_text(path))["features"]
    beside = path.with_name("cameras.json")
    lenses = json.loads(read_text(beside if beside.exists() else path.parent.parent / beside.name))
    cameras = []
    for shot in (feature["properties"] for feature in features):
        lens = lenses.get(shot["camera"]) or lenses[shot["camera"].removeprefix("v2 ")]
        axes = Rotation.from_rotvec(shot["rotation"]).as_matrix()
        cameras.append(_camera(shot["filename"], shot, lens, np.array(shot["translation"]), axes))
    longitude, latitude = features[0]["geometry"]["coordinates"][:2]
    for shift in (0, -6, 6):  # near a zone's edge, the project may be in the next one
        frame = Frame(_utm(longitude + shift, latitude), False)
        if np.allclose(frame.locate(cameras[0].centre[None])[0, :2], (longitude, latitude), 0):
            return [Alignment(frame, cameras)]
    return [Alignment(None, cameras)]


def _camera(name: str, shot: Json, model: Json, centre: Floats, axes: Floats) -> ProjectCamera:
    if (kind := model.get("projection_type", "perspective")) not in _PINHOLES:
        raise ValueError(f"a {kind} lens is not read; process it with --camera-lens brown")
    size = Size(int(model["width"]), int(model["height"]))
    unit = max(size)
    focal_x = model.get("focal_x") or model["focal"]
    focal_y = model.get("focal_y") or focal_x
    lens = Lens(
        focal_y * unit,
        (size.width / 2 + model.get("c_x", 0) * unit, size.height / 2 + model.get("c_y", 0) * unit),
        CALIBRATED_ERROR,
        tuple(float(model.get(term, 0)) for term in ("k1", "k2", "p1", "p2", "k3")),
        (focal_x / focal_y - 1, 0.0),
    )
    seconds = shot.get("capture_time")
    taken_at = datetime(1970, 1, 1) + timedelta(seconds=seconds) if seconds else None
    return ProjectCamera(name, size, lens, centre, axes, taken_at)


def _frame(path: Path, part: Json, cameras: list[ProjectCamera]) -> Frame | None:
    """OpenSfM solves in east, north and up. OpenDroneMap then rewrites the file in UTM less an
    offset, and the file itself does not say which it holds."""
    origin = part.get("reference_lla") or {}
    longitude, latitude = origin.get("longitude", 0), origin.get("latitude", 0)
    as_solved = topocentric_frame(longitude, latitude, origin.get("altitude", 0))
    # Older releases kept the transformation beside the file, and left the file as it was solved.
    is_as_solved = "topocentric" in path.name or (
        path.with_name("geocoords_transformation.txt").exists()
        and not path.with_name("reconstruction.topocentric.json").exists()
    )
    coords = path.absolute().parent.parent / "odm_georeferencing" / "coords.txt"
    if coords.exists() and not is_as_solved:
        return _stated_frame(coords)
    if longitude == latitude == 0:
        return None
    if is_as_solved:
        return as_solved

    crs = _utm(longitude, latitude)
    offset = np.array(
        Transformer.from_crs(WGS84, crs, always_xy=True).transform(longitude, latitude)
    )
    on_map = Frame(crs, False, np.array([*offset, 0]))
    # OpenDroneMap puts the origin on whole metres of UTM. The photos' GPS may still overrule that.
    is_whole = np.allclose(offset, offset.round(), rtol=0, atol=0.002)
    likely, other = (on_map, as_solved) if is_whole else (as_solved, on_map)
    fixes = {name: s["gps_position"] for name, s in part["shots"].items() if "gps_position" in s}
    centres = np.array([camera.centre for camera in cameras if camera.label in fixes])
    if len(centres) < 3:
        return likely
    gps = as_solved.locate(np.array([*fixes.values()]))
    scatters = [(frame.locate(centres) - gps)[:, :2].std(axis=0).sum() for frame in (likely, other)]
    return other if scatters[1] < scatters[0] / 2 else likely


def _stated_frame(coords: Path) -> Frame | None:
    header, offset, *_ = read_text(coords).splitlines()
    if utm := re.fullmatch(r"WGS84 UTM (\d+) ?([NS])", header.strip()):
        header = f"EPSG:{(32600 if utm[2] == 'N' else 32700) + int(utm[1])}"
    crs = earthly_crs(header)
    return Frame(crs, False, np.array([*offset.split()[:2], 0], float)) if crs else None


def _utm(longitude: float, latitude: float) -> CRS:
    return CRS.from_epsg((32601 if latitude >= 0 else 32701) + int((longitude + 180) // 6) % 60)
