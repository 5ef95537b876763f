"""From a flight's photos to their places, their ranges, and the ground counted once.

This loads SciPy, shapely and pyproj: import it only where some photo has a position.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from pyproj import CRS, Transformer

from paddycount.boxes import Detections
from paddycount.imagery.camera import Camera
from paddycount.imagery.raster import Raster
from paddycount.mapping.anchor import anchor
from paddycount.mapping.flight_ground import NO_RANGE, PlacedBlock, flight_ground
from paddycount.mapping.ground import Ground, local_crs
from paddycount.mapping.matcher import Map, TiesByName, open_matcher
from paddycount.mapping.pose import Block, Plane, Pose
from paddycount.mapping.register import register
from paddycount.mapping.scale import STEEPEST_TILT_DEG, Range, Scale, ScaleOptions, photo_scale
from paddycount.mapping.seams import count_once
from paddycount.mapping.solved import SolvedBlock, overlaps, solved_block

FARTHEST_M = 200_000  # from the middle of the photos: one flat map serves them all
_FOREIGN_PROJECT = (
    "The project is of other photos with the same names: overlapping photos contradict its "
    "cameras. Give --cameras the project that was made from this flight."
)
_UNMATCHED_PROJECT = (
    "Photos that overlap in the project have nothing in common, so it is probably of other photos "
    "with the same names. Give --cameras the project that was made from this flight."
)
_STRAY_WITHOUT_RANGE = "No density for the photos that strayed from the flight."


@dataclass(frozen=True)
class FlightPhoto:
    name: str
    camera: Camera
    open: Callable[[], Raster]  # called at most once, and only if a pair is not in `ties`
    panicles: Callable[[], Detections] | None  # above the threshold; None if it was not counted


@dataclass(frozen=True)
class FlightMap:
    scales: dict[str, Scale]  # of every photo by name, with ranges from overlap where they help
    ground: Ground | None  # None if no photo can be placed
    notes: tuple[str, ...] = ()
    poses: dict[str, Pose] | None = None  # in the ground's CRS, above each photo's panicles


def map_flight(
    photos: Sequence[FlightPhoto],
    options: ScaleOptions,
    ties: TiesByName | None = None,
    map: Map = map,
) -> FlightMap:
    """Register the photos, and count each piece of ground from the one most nearly above it.

    If a project has solved any of the cameras, only those are placed, and they are not moved.
    `ties` keeps the matches between pairs of photos, by their names. They depend on the two files
    and their cameras, so a caller may store them between runs. Pass a thread pool's `map` to use
    more cores.
    """
    scales = {photo.name: photo_scale(photo.camera, options) for photo in photos}
    stated = {name: scale.range for name, scale in scales.items() if scale.range}
    is_solved = any(photo.camera.is_solved for photo in photos)
    if is_solved:
        placed = [
            p for p in photos if p.camera.is_solved and p.camera.tilt_deg <= STEEPEST_TILT_DEG
        ]
    else:
        placed = [photo for photo in photos if photo.camera.position and photo.name in stated]
    if not placed:
        return FlightMap(scales, None)
    placed.sort(key=lambda photo: (photo.camera.taken_at or datetime.min, photo.name))
    crs, gps = _project(placed)
    near = abs(gps) < FARTHEST_M
    placed, gps = [photo for photo, ok in zip(placed, near, strict=True) if ok], gps[near]

    first_poses = [
        _first_pose(photo.camera, nadir, stated.get(photo.name))
        for photo, nadir in zip(placed, gps.tolist(), strict=True)
    ]
    with open_matcher(placed, {} if ties is None else ties, map) as matcher:
        solved = solved_block(first_poses, matcher) if is_solved else None
        fitted = [solved.poses] if solved else register(first_poses, matcher)
    has_ties = solved is None or solved.has_ties
    blocks = [_place_block(block, placed, gps, stated, has_ties) for block in fitted if block]
    doubt = solved and _doubt_about_project(solved, blocks)
    if not blocks:
        return FlightMap(scales, None, (doubt or NO_RANGE,))
    ground, notes, strays = flight_ground(
        crs,
        blocks,
        [photo.name for photo in placed],
        {photo.name: photo.camera for photo in photos},
        [photo.name for photo in photos if photo.panicles],
    )
    if doubt:
        return FlightMap(scales, replace(ground, no_total=doubt))

    for block in blocks:
        for index, found in zip(block.poses, block.anchor.overlap_ranges or (), strict=False):
            scales[placed[index].name] = photo_scale(placed[index].camera, options, found)
    for name in strays:  # advice on measuring the range would seem to be about the whole flight
        if scales[name].no_area:
            scales[name] = replace(scales[name], no_area=_STRAY_WITHOUT_RANGE)
    if mismatches := [block.anchor.mismatch for block in blocks if block.anchor.mismatch]:
        notes.append(
            f"The range given is {mismatches[0]:.2f} times the one that overlap and GPS measure. "
            "Check it, or count again without it."
        )
    poses = {placed[index].name: pose for block in blocks for index, pose in block.poses.items()}
    return FlightMap(scales, ground, tuple(notes), poses)


def _doubt_about_project(solved: SolvedBlock, blocks: list[PlacedBlock]) -> str | None:
    if solved.is_foreign:
        return _FOREIGN_PROJECT
    # Blurred photos have no ties either, but the true poses still line up their panicles.
    seen_twice = [own.layer_m is not None for block in blocks for own in block.counted.values()]
    if not solved.has_ties and 4 * sum(seen_twice) < len(seen_twice) and overlaps(solved.poses):
        return _UNMATCHED_PROJECT
    return None


def _first_pose(camera: Camera, nadir: complex, stated: Range | None) -> Pose:
    height_m = stated.metres if stated else 0.0
    plane_m = 0.0 if camera.elevation_m is None else camera.elevation_m - height_m
    return Pose(camera, nadir, height_m, plane_m=plane_m)


def _project(photos: Sequence[FlightPhoto]) -> tuple[CRS, Plane]:
    positions = [photo.camera.position for photo in photos]
    degrees = sorted((at.longitude, at.latitude) for at in positions if at)
    crs = local_crs(*degrees[len(degrees) // 2])
    to_metres = Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    points = to_metres.itransform([(at.longitude, at.latitude) for at in positions if at])
    return crs, np.array([complex(*point) for point in points])


def _place_block(
    block: Block,
    placed: Sequence[FlightPhoto],
    gps: Plane,
    stated: dict[str, Range],
    has_ties: bool,
) -> PlacedBlock:
    readers = {index: read for index in block if (read := placed[index].panicles)}
    found = count_once([block[index] for index in readers], [*readers.values()]) if readers else []
    counted = dict(zip(readers, found, strict=True))
    layers_m = {index: own.layer_m for index, own in counted.items() if own.layer_m is not None}
    usual_m = float(np.median([*layers_m.values()] or [0]))
    fitted = [
        pose.above(pose.plane_m + layers_m.get(index, usual_m)) for index, pose in block.items()
    ]
    # A solved camera needs no stated range. It then counts as a guess that could be anything.
    ranges = [
        stated.get(placed[index].name) or Range(pose.height_m, 1, "altitude")
        for index, pose in block.items()
    ]
    fix = anchor(fitted, gps[list(block)], ranges, bool(layers_m), has_ties)
    nadirs = fix.place(np.array([pose.nadir for pose in fitted])).tolist()
    poses = {
        index: replace(pose, nadir=nadir, height_m=fix.stretch * pose.height_m)
        for index, pose, nadir in zip(block, fitted, nadirs, strict=True)
    }
    moved = {index: own._replace(points=fix.place(own.points)) for index, own in counted.items()}
    return PlacedBlock(poses, moved, fix)
