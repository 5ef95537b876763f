"""Giving each photo its camera from a project.

Cards reuse names, projects hold another computer's paths, and labels may lack folder and extension.
So the name only proposes. Shape, time and GPS can rule a camera out; then the folders that the two
paths share decide, then the time, and last the distance.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile
from pathlib import Path

import numpy as np
from pyproj import Geod
from scipy.optimize import linear_sum_assignment

from paddycount.errors import InputError
from paddycount.imagery.attitude import attitude_of
from paddycount.imagery.camera import Camera, Position, camera_from_tags
from paddycount.imagery.discover import InputImage, is_picture_name
from paddycount.imagery.mosaic_files import is_mosaic
from paddycount.imagery.photo import read_tags
from paddycount.imagery.projects.alignment import LOCAL_COORDINATES
from paddycount.imagery.projects.reading import naming, read_project
from paddycount.tables.ids import plain_name, some

SOLVED_ERROR_M = 0.02  # a project's georeference is taken at its word, as its mosaic's is
FARTHEST_FROM_GPS_M = 100
MOST_NAMESAKES = 200

_TIME_ZONES = timedelta(hours=15)  # a project may keep UTC, and the camera its local time
_SAME_TIME = timedelta(seconds=1.5)
_SAME_SHAPE = 0.005
_UNKNOWN_DISTANCE_M = 5.0
_GEOD = Geod(ellps="WGS84")


@dataclass(frozen=True)
class _Photo:
    name: str
    path: Path
    camera: Camera


@dataclass(frozen=True)
class _Listed:
    """A photo as a project lists it."""

    project: Path
    label: str
    camera: Camera | None  # None if it is not aligned


def solved_cameras(
    projects: Sequence[Path], images: Sequence[InputImage]
) -> tuple[dict[str, Camera], list[str]]:
    """The cameras of the photos that the projects align, by name; and notes on the other photos.

    Raises InputError for a project that cannot be read, is in local coordinates, or fits no photo.
    """
    listed: dict[str, list[_Listed]] = defaultdict(list)
    for project in projects:
        for entry in _entries(project):
            listed[_stem(entry.label)].append(entry)
    photos: dict[str, list[_Photo]] = defaultdict(list)
    for image in images:
        if not is_mosaic(image.path):
            with suppress(InputError):  # counting will report it
                camera = camera_from_tags(read_tags(image.path))
                photos[_stem(image.path.name)].append(_Photo(image.name, image.path, camera))

    pairs = [pair for stem in photos for pair in _pair(photos[stem], listed.get(stem, []))]
    for project in projects:
        if not any(entry.project == project and entry.camera for _, entry in pairs):
            raise InputError(f"{project}: {_why_none_fit(project, photos, listed)}")
    solved = {photo.name: _solved(photo.camera, e.camera) for photo, e in pairs if e.camera}
    unaligned = {photo.name for photo, entry in pairs if entry.camera is None}
    absent = {p.name for group in photos.values() for p in group} - solved.keys() - unaligned
    causes = {"Not aligned in the project": unaligned, "Not in the project": absent}
    return solved, [
        f"{cause}: {some(sorted(names), 3)}." for cause, names in causes.items() if names
    ]


def _entries(project: Path) -> Iterator[_Listed]:
    """Of a photo that several chunks align, only the first."""
    alignments = read_project(project)
    if not any(alignment.frame for alignment in alignments):
        raise InputError(f"{project}: {LOCAL_COORDINATES}.")
    earlier: set[str] = set()
    for alignment in alignments:
        if alignment.frame is None:
            continue
        cameras = alignment.cameras
        with naming(project):
            places, axes = alignment.frame.level(
                np.array([c.centre for c in cameras]), np.array([c.axes for c in cameras])
            )
        for camera, place, turned in zip(cameras, places.tolist(), axes, strict=True):
            if camera.label in earlier:
                continue
            yaw, pitch, roll = attitude_of(turned)
            solved = Camera(
                camera.size,
                taken_at=camera.taken_at,
                lens=camera.lens,
                position=Position(place[1], place[0], SOLVED_ERROR_M),
                elevation_m=place[2],
                yaw_deg=yaw,
                pitch_deg=pitch,
                roll_deg=roll,
            )
            yield _Listed(project, camera.label, solved)
        earlier.update(camera.label for camera in cameras)
    for label in {label for alignment in alignments for label in alignment.unaligned}:
        if label not in earlier or len(alignments) == 1:
            yield _Listed(project, label, None)


def _solved(tagged: Camera, listed: Camera) -> Camera:
    assert listed.lens is not None
    return replace(
        tagged,
        lens=listed.lens.resized(tagged.stored_size.width / listed.size.width),
        no_lens=None,
        position=listed.position,
        elevation_m=listed.elevation_m,
        yaw_deg=listed.yaw_deg,
        pitch_deg=listed.pitch_deg,
        roll_deg=listed.roll_deg,
        taken_at=tagged.taken_at or listed.taken_at,
        notes=(),
    )


def _pair(photos: list[_Photo], entries: list[_Listed]) -> list[tuple[_Photo, _Listed]]:
    """Among photos and cameras of one name."""
    if len(entries) > MOST_NAMESAKES:
        raise InputError(f"{entries[0].project}: over {MOST_NAMESAKES} cameras have one name")
    ranks = np.array([[_rank(photo, entry) for entry in entries] for photo in photos])
    apart_m = np.array([[_apart_m(p.camera, e.camera) for e in entries] for p in photos])
    # Summed squares pick the same pairs under any error that all the GPS positions share.
    squares = np.nan_to_num(apart_m, nan=_UNKNOWN_DISTANCE_M) ** 2
    gains = np.where(ranks > 0, ranks - squares / (len(photos) * 2 * FARTHEST_FROM_GPS_M**2), 0)
    pairs: dict[str, tuple[_Photo, _Listed]] = {}
    for row, column in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
        photo, entry, rank = photos[row], entries[column], ranks[row, column]
        if not rank:
            continue
        copies = [other for other in photos if _is_copy(photo, other)]
        rivals = [p for p, r in zip(photos, ranks[:, column], strict=True) if r == rank]
        has_rival = any(not _is_told_apart(photo, other) for other in rivals if other not in copies)
        if has_rival or (photo.camera.position is None and (ranks[row] == rank).sum() > 1):
            raise InputError(
                f"{entry.project}: more than one photo or camera is named {photo.path.stem}, and "
                "nothing tells which is which. Count one flight's folder at a time, or keep each "
                "project in its flight's folder."
            )
        pairs |= {copy.name: (copy, entry) for copy in copies}
    return list(pairs.values())


def _is_copy(photo: _Photo, other: _Photo) -> bool:
    """At any size."""
    a, b = photo.camera, other.camera
    has_tags = a.taken_at is not None or a.position is not None
    return photo is other or (has_tags and (a.taken_at, a.position) == (b.taken_at, b.position))


def _is_told_apart(photo: _Photo, other: _Photo) -> bool:
    """GPS tells a flight's photos apart, but not those of one route flown on two days."""
    days = {each.camera.taken_at and each.camera.taken_at.date() for each in (photo, other)}
    return len(days) == 1 and None not in (photo.camera.position, other.camera.position)


def _rank(photo: _Photo, entry: _Listed) -> int:
    """0 if it cannot be this photo. Otherwise, higher for a surer match."""
    if entry.camera and _conflict(photo.camera, entry.camera):
        return 0
    own, label = _parts(str(photo.path)), _parts(entry.label)
    time_apart = _time_apart(photo.camera, entry.camera)
    evidence = (
        _shared(own[-2::-1], label[-2::-1]),
        time_apart is not None and time_apart < _SAME_TIME,
        own[-1] == label[-1],
        _shared(own, _parts(str(entry.project.absolute()))),  # a project kept beside its photos
    )
    return 1 + int(np.ravel_multi_index(np.minimum(evidence, 31), (32,) * 4))


def _conflict(tagged: Camera, listed: Camera) -> str | None:
    (width, height), (its_width, its_height) = tagged.stored_size, listed.size
    if abs(height * its_width / (width * its_height) - 1) > _SAME_SHAPE + 1 / height:
        return f"is {its_width} × {its_height} px in the project, and {width} × {height} px here"
    if (_time_apart(tagged, listed) or timedelta()) > _TIME_ZONES:
        return (
            f"is of {listed.taken_at:%Y-%m-%d} in the project, and {tagged.taken_at:%Y-%m-%d} here"
        )
    if (apart_m := _apart_m(tagged, listed)) > FARTHEST_FROM_GPS_M:
        return f"lies {apart_m:,.0f} m from its GPS position in the project"
    return None


def _time_apart(tagged: Camera, listed: Camera | None) -> timedelta | None:
    if listed is None or listed.taken_at is None or tagged.taken_at is None:
        return None
    return abs(listed.taken_at - tagged.taken_at)


def _apart_m(tagged: Camera, listed: Camera | None) -> float:
    """NaN if either has no position."""
    a, b = tagged.position, listed and listed.position
    return float(
        _GEOD.inv(a.longitude, a.latitude, b.longitude, b.latitude)[2] if a and b else np.nan
    )


def _why_none_fit(
    project: Path, photos: dict[str, list[_Photo]], listed: dict[str, list[_Listed]]
) -> str:
    if not photos:
        return "its cameras are for photos, and the inputs hold none that can be read."
    own = [(stem, e) for stem, group in listed.items() for e in group if e.project == project]
    for stem, entry in own:
        for photo in photos.get(stem, ()):
            if conflict := entry.camera and _conflict(photo.camera, entry.camera):
                return f"the project is of other photos: {photo.name} {conflict}."
    names = some((entry.label for _, entry in own if entry.camera), 2)
    here = some((group[0].name for group in photos.values()), 2)
    return f"the project is of other photos: it aligns {names}, and the inputs are {here}."


def _parts(path: str) -> list[str]:
    return plain_name(path).casefold().replace("\\", "/").split("/")


def _stem(label: str) -> str:
    name = _parts(label)[-1]
    return name.rpartition(".")[0] if is_picture_name(name) else name


def _shared(first: list[str], second: list[str]) -> int:
    """How many parts the two start with alike."""
    return sum(takewhile(bool, map(operator.eq, first, second)))
