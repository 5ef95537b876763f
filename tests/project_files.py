"""True poses, written as each photogrammetry program would. Shares no code with the readers."""

import json
import zipfile
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import cv2
import numpy as np
from pyproj import CRS, Transformer

from paddycount.simulate.trial import degrees

SITE_M = 24.0  # the soil's height above the ellipsoid
LON, LAT = degrees(0, 0)
ZONE = int(LON + 180) // 6 + 1
UTM = CRS.from_epsg(32600 + ZONE)


@dataclass(frozen=True)
class Shot:
    label: str
    position: np.ndarray | None  # the simulator's east, north and up; None if not aligned
    axes: np.ndarray  # rows: right, down, ahead
    size: tuple = (960, 640)
    focal_px: float = 640.0
    centre_px: tuple = (480.0, 320.0)  # from the image's corner
    distortion: tuple = (0, 0, 0, 0, 0)  # OpenCV's
    taken_at: datetime | None = None

    def pixels(self, points):
        (x, y), f, still = self.centre_px, self.focal_px, np.zeros(3)
        local = (points - self.position) @ self.axes.T
        matrix = np.array([(f, 0, x), (0, f, y), (0, 0, 1)])
        return cv2.projectPoints(local, still, still, matrix, np.float64(self.distortion))[0][:, 0]

    def in_crs(self, crs):
        """The centre, and the rotation from the CRS's axes to the camera's."""
        to_crs = Transformer.from_crs(4979, CRS(crs).to_3d(), always_xy=True)
        ends = np.vstack([self.position, self.position + self.axes])
        moved = np.array([to_crs.transform(*degrees(x, y), SITE_M + z) for x, y, z in ends])
        left, _, right = np.linalg.svd(moved[1:] - moved[0])
        return moved[0], left @ right


def shots_of(photos, enlarged=1):
    """From the simulator's photos, as if the project had them this many times as large."""
    return [
        Shot(photo.path.name, camera.position, camera.axes, camera.size, camera.focal_px,
             tuple(np.divide(camera.size, 2)))
        for photo in photos
        for camera in [photo.camera.enlarged(enlarged)]
    ]  # fmt: skip


def relabelled(shots, label):
    return [replace(shot, label=label(shot.label)) for shot in shots]


def _aligned(shots):
    return [shot for shot in shots if shot.position is not None]


def _words(values):
    return " ".join(map(repr, np.ravel(values).tolist()))


def _tags(**values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in values.items())


def _save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def _opensfm_lens(shot):
    (width, height), unit = shot.size, max(shot.size)
    focal = shot.focal_px / unit
    x, y = (np.array(shot.centre_px) - 0.5 - (np.array(shot.size) - 1) / 2) / unit
    terms = dict(zip(("k1", "k2", "p1", "p2", "k3"), shot.distortion, strict=True))
    sizes = {"width": width, "height": height, "focal_x": focal, "focal_y": focal}
    return {"projection_type": "brown", "c_x": x, "c_y": y} | sizes | terms


def _reconstruction(path, shots, pose_of, longitude, latitude):
    entries = {}
    for shot in _aligned(shots):
        centre, rotation = pose_of(shot)
        entries[shot.label] = {
            "camera": "v2 lens",
            "rotation": cv2.Rodrigues(rotation)[0].ravel().tolist(),
            "translation": (-rotation @ centre).tolist(),
            "capture_time": shot.taken_at.replace(tzinfo=UTC).timestamp() if shot.taken_at else 0,
        }
    part = {
        "cameras": {"v2 lens": _opensfm_lens(shots[0])},
        "shots": entries,
        "points": {"1": {"color": [0, 0, 0], "coordinates": [0, 0, 0]}},
        "reference_lla": {"longitude": longitude, "latitude": latitude, "altitude": 0},
    }
    return _save(path, json.dumps([part]))


def opensfm(folder, shots):
    def pose_of(shot):
        return np.add(shot.position, (0, 0, SITE_M)), shot.axes

    return _reconstruction(folder / "reconstruction.json", shots, pose_of, LON, LAT)


def odm_reconstruction(folder, shots):
    offset = np.floor([*Transformer.from_crs(4326, UTM, always_xy=True).transform(LON, LAT), 0])
    offset[:2] -= 70

    def pose_of(shot):
        centre, rotation = shot.in_crs(UTM)
        return centre - offset, rotation

    origin = Transformer.from_crs(UTM, 4326, always_xy=True).transform(*offset[:2])
    return _reconstruction(folder / "opensfm/reconstruction.json", shots, pose_of, *origin)


def odm_folder(folder, shots):
    origin = json.loads(odm_reconstruction(folder, shots).read_text())[0]["reference_lla"]
    to_utm = Transformer.from_crs(4326, UTM, always_xy=True)
    east, north = to_utm.transform(origin["longitude"], origin["latitude"])
    _save(folder / "odm_georeferencing/coords.txt", f"WGS84 UTM {ZONE}N\n{east:.0f} {north:.0f}\n")
    return folder


def webodm_download(folder, shots):
    features = []
    for shot in _aligned(shots):
        centre, rotation = shot.in_crs(UTM)
        properties = {
            "filename": shot.label,
            "camera": "v2 lens",
            "translation": centre.tolist(),
            "rotation": cv2.Rodrigues(rotation)[0].ravel().tolist(),
        }
        place = {"type": "Point", "coordinates": [*degrees(*shot.position[:2]), centre[2]]}
        features.append({"properties": properties, "geometry": place})
    _save(folder / "cameras.json", json.dumps({"lens": _opensfm_lens(shots[0])}))
    _save(folder / "odm_report/shots.geojson", json.dumps({"features": features}))
    return folder


def _chunk(shots, reference, extra=""):
    first = _aligned(shots)[0]
    (width, height), (k1, k2, p1, p2, k3) = first.size, first.distortion
    x, y = np.subtract(first.centre_px, (width / 2, height / 2))
    resolution = f'<resolution width="{width}" height="{height}"/>'
    terms = _tags(f=first.focal_px, cx=x, cy=y, k1=k1, k2=k2, k3=k3, p1=p2, p2=p1)
    turn, scale, origin = cv2.Rodrigues(np.array([0.3, -1, 2]))[0], 7.5, first.in_crs(4978)[0]
    cameras = ""
    for number, shot in enumerate(shots):
        cameras += f'<camera id="{number}" sensor_id="0" component_id="0" label="{shot.label}">'
        if shot.position is not None:
            centre, rotation = shot.in_crs(4978)
            rows = turn.T @ np.column_stack([rotation.T, (centre - origin) / scale])
            cameras += _tags(transform=_words(rows) + " 0 0 0 1")
        cameras += "</camera>"
    similarity = _tags(
        transform=_tags(rotation=_words(turn), translation=_words(origin), scale=scale)
    )
    return (
        f'<chunk><sensors><sensor id="0" type="frame">{resolution}'
        f'<calibration class="initial">{resolution}<f>500</f></calibration>'
        f'<calibration class="adjusted">{resolution}{terms}</calibration></sensor></sensors>'
        f'<components active_id="0"><component id="0">{similarity}</component></components>'
        f"{_tags(cameras=cameras, reference=reference)}{similarity}{extra}</chunk>"
    )


def metashape_export(folder, shots, reference=None):
    reference = reference or UTM.to_wkt("WKT1_GDAL")
    return _save(folder / "cameras.xml", _tags(document=_chunk(shots, reference)))


def metashape_project(folder, shots):
    photos = "".join(
        f'<camera camera_id="{number}"><photo path="D:/field/{shot.label}"/></camera>'
        for number, shot in enumerate(shots)
    )
    stems = relabelled(shots, lambda label: label.rpartition("/")[2].partition(".")[0])
    frames = '<frames><frame id="0" path="0/frame.zip"/></frames>'
    parts = {
        "project.zip": '<document><chunks><chunk id="0" path="0/chunk.zip"/></chunks></document>',
        "0/chunk.zip": _chunk(stems, CRS(4326).to_wkt("WKT1_GDAL"), frames),
        "0/0/frame.zip": _tags(frame=_tags(cameras=photos)),
    }
    for name, text in parts.items():
        with zipfile.ZipFile(_save(folder / "trial.files" / name, ""), "w", 8) as archive:
            archive.writestr("doc.xml", text)
    return _save(folder / "trial.psx", '<document path="{projectname}.files/project.zip"/>')


def pix4d(folder, shots, crs=UTM):
    offset = _aligned(shots)[0].in_crs(crs)[0].round() - 11
    lines = ["fileName imageWidth imageHeight ", "camera matrix K [3x3]", ""]
    for shot in _aligned(shots):
        (centre, rotation), (x, y) = shot.in_crs(crs), shot.centre_px
        k1, k2, p1, p2, k3 = shot.distortion
        matrix = [(shot.focal_px, 0, x), (0, shot.focal_px, y), (0, 0, 1)]
        rows = [*matrix, (k1, k2, k3), (p1, p2), centre - offset, *rotation]
        lines += [f"{shot.label} {shot.size[0]} {shot.size[1]}", *map(_words, rows)]
    params = folder / "1_initial/params"
    _save(params / "trial_calibrated_camera_parameters.txt", "\r\n".join(lines))
    _save(params / "trial_offset.xyz", _words(offset))
    _save(params / "trial_wkt.prj", CRS(crs).to_wkt("WKT1_GDAL"))
    return folder


def blocks_exchange(folder, shots, srs=f"ENU:{LAT},{LON}", y_up=False, level=False):
    photos = ""
    for shot in shots:
        pose = ""
        if shot.position is not None:
            centre, rotation = np.add(shot.position, (0, 0, SITE_M)), shot.axes
            if srs == "EPSG:4326":
                centre = (*degrees(*centre[:2]), centre[2])
                rotation = rotation if level else shot.in_crs(4978)[1]
            elif srs.startswith("EPSG"):
                centre, rotation = shot.in_crs(srs)
            rotation = np.diag([1, -1, -1]) @ rotation if y_up else rotation
            cells = {f"M_{i}{j}": rotation[i, j] for i, j in np.ndindex(3, 3)}
            centre = _tags(**dict(zip("xyz", centre, strict=True)))
            pose = _tags(Pose=_tags(Rotation=_tags(**cells), Center=centre))
        photos += _tags(Photo=_tags(ImagePath="C:\\稻田\\" + shot.label.replace("/", "\\")) + pose)
    first = shots[0]
    (x, y), (k1, k2, p1, p2, k3) = first.centre_px, first.distortion
    lens = _tags(
        ImageDimensions=_tags(Width=first.size[0], Height=first.size[1]),
        SensorSize=13.2,
        FocalLength=13.2 * first.focal_px / first.size[0],
        CameraOrientation="XRightYUp" if y_up else "XRightYDown",
        PrincipalPoint=_tags(x=x - 0.5, y=y - 0.5),
        Distortion=_tags(K1=k1, K2=k2, K3=k3, P1=p2, P2=p1),
    )
    content = _tags(
        SpatialReferenceSystems=_tags(SRS=_tags(Id=1, Definition=srs)),
        Block=_tags(SRSId=1, Photogroups=_tags(Photogroup=lens + photos), TiePoints="<TiePoint/>"),
    )
    return _save(folder / "BlocksExchange.xml", _tags(BlocksExchange=content))


WRITERS = [
    *(opensfm, odm_reconstruction, odm_folder, webodm_download),
    *(metashape_export, metashape_project, pix4d, blocks_exchange),
]
