"""From a flight's photos to their places, their ranges, and the ground counted once.

This loads SciPy, shapely and pyproj: import it only where some photo has a position.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import shapely
from pyproj import CRS, Transformer

from paddycount.boxes import Detections
from paddycount.imagery.camera import Camera
from paddycount.imagery.raster import Raster
from paddycount.mapping.anchor import Anchor, anchor
from paddycount.mapping.ground import Ground, local_crs
from paddycount.mapping.matcher import Map, TiesByName, open_matcher
from paddycount.mapping.pose import Block, Plane, Pose, columns
from paddycount.mapping.register import register
from paddycount.mapping.scale import STEEPEST_TILT_DEG, Range, Scale, ScaleOptions, photo_scale
from paddycount.mapping.seams import Counted, count_once
from paddycount.mapping.solved import solved_block
from paddycount.mapping.strays import in_grids, note_on_strays, spoils_total, strays
from paddycount.tables.ids import some

FARTHEST_M = 200_000  # from the middle of the photos: one flat map serves them all
_FOREIGN_PROJECT = (
    "The project is of other photos with the same names: overlapping photos contradict its "
    "cameras. Give --cameras the project that was made from this flight."
)
_NO_RANGE = "The range to the canopy is unknown. Supply --canopy-height, --distance or --gsd."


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


@dataclass(frozen=True)
class _Piece:
    """A block at its true size and place. Photos go by their index among those placed."""

    poses: dict[int, Pose]
    counted: dict[int, Counted]
    anchor: Anchor


def map_flight(
    photos: Sequence[FlightPhoto],
    options: ScaleOptions,
    ties: TiesByName | None = None,
    map: Map = map,
) -> FlightMap:
    """Register the photos, and count each piece of ground from the one most nearly above it.

    If a project has solved any of the cameras, only those are placed, and they are not moved.
    `ties` keeps the matches between pairs of photos, by their names. They depend on the two files
    alone, so a caller may store them between runs. Pass a thread pool's `map` to use more cores.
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
    has_ties, is_foreign = True, False
    with open_matcher(placed, {} if ties is None else ties, map) as matcher:
        if is_solved:
            block, has_ties, is_foreign = solved_block(first_poses, matcher)
            blocks = [block] if block else []
        else:
            blocks = register(first_poses, matcher)
    if not blocks:
        return FlightMap(scales, None, (_FOREIGN_PROJECT if is_foreign else _NO_RANGE,))
    pieces = [_piece(block, placed, gps, stated, has_ties) for block in blocks]
    if is_foreign:
        ground = replace(_ground(crs, pieces, placed, photos)[0], no_total=_FOREIGN_PROJECT)
        return FlightMap(scales, ground)

    for piece in pieces:
        for index, found in zip(piece.poses, piece.anchor.overlap_ranges or (), strict=False):
            scales[placed[index].name] = photo_scale(placed[index].camera, options, found)
    ground, notes = _ground(crs, pieces, placed, photos)
    if mismatches := [piece.anchor.mismatch for piece in pieces if piece.anchor.mismatch]:
        notes.append(
            f"The range given is {mismatches[0]:.2f} times the one that overlap and GPS measure. "
            "Check it, or count again without it."
        )
    poses = {placed[index].name: pose for piece in pieces for index, pose in piece.poses.items()}
    return FlightMap(scales, ground, tuple(notes), poses)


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


def _piece(
    block: Block,
    placed: Sequence[FlightPhoto],
    gps: Plane,
    stated: dict[str, Range],
    has_ties: bool,
) -> _Piece:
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
    return _Piece(poses, moved, fix)


def _ground(
    crs: CRS, pieces: list[_Piece], placed: Sequence[FlightPhoto], photos: Sequence[FlightPhoto]
) -> tuple[Ground, list[str]]:
    footprints = {
        index: shapely.Polygon(columns(pose.nadir + pose.height_m * pose.border))
        for piece in pieces
        for index, pose in piece.poses.items()
    }
    names = [[placed[index].name for index in piece.poses] for piece in pieces]
    gridded = in_grids(names)
    stray = strays({photo.name: photo.camera for photo in photos}, gridded)
    with_counts = [p for p, own in zip(pieces, names, strict=True) if p.counted and {*own} - stray]
    with_counts.sort(key=lambda piece: -len(piece.counted))
    covers = [shapely.union_all([footprints[i] for i in piece.counted]) for piece in with_counts]
    apart = _provably_apart(covers, [piece.anchor.position_error_m for piece in with_counts])
    # Lone photos beside a grid, as on the way to it, must not cost it its area or its plots.
    for at in apart[1:] if gridded else ():
        own = {placed[index].name for index in with_counts[at].poses}
        if own.isdisjoint(gridded) and _is_rougher(with_counts[at].anchor, with_counts[0].anchor):
            stray |= own
            apart.remove(at)
    counted = dict(sorted(item for at in apart for item in with_counts[at].counted.items()))
    anchors = [piece.anchor for piece in [with_counts[at] for at in apart] or pieces]

    in_total = {placed[index].name for index in counted}
    left_out = [photo for photo in photos if photo.panicles and photo.name not in in_total]
    notes, no_total = _explain(left_out, stray, len(counted), placed[0].camera.is_solved)
    shown = sorted(footprints)
    ground = Ground(
        crs=crs,
        points=columns(np.concatenate([np.empty(0), *(own.points for own in counted.values())])),
        scores=np.concatenate([np.empty(0, np.float32), *(own.scores for own in counted.values())]),
        image_index=np.repeat(
            np.searchsorted(shown, list(counted)).astype(np.int32),
            [len(own.scores) for own in counted.values()],
        ),
        images=tuple(placed[index].name for index in shown),
        footprints=tuple(footprints[index] for index in shown),
        covered=shapely.union_all([covers[at] for at in apart]),
        position_error_m=max(fix.position_error_m for fix in anchors),
        no_total=no_total,
        no_area=None if all(fix.measured for fix in anchors) else _NO_RANGE,
        length_error=max(fix.length_error for fix in anchors),
    )
    return ground, notes


def _is_rougher(lone: Anchor, grid: Anchor) -> bool:
    return (
        grid.measured and not lone.measured
    ) or lone.position_error_m > 2 * grid.position_error_m


def _explain(
    left_out: list[FlightPhoto], stray: set[str], in_total: int, is_solved: bool
) -> tuple[list[str], str | None]:
    """Notes on the counted photos that the total leaves out, and why they spoil it if they do."""
    strayed = [photo.name for photo in left_out if photo.name in stray]
    lost = [photo.name for photo in left_out if photo.name not in stray]
    notes = [note_on_strays(strayed)] if strayed else []
    if not lost:
        return notes, None
    surveyed = len(lost) + in_total
    fault = "have no pose in the project" if is_solved else "could not be registered"
    cause = f"{len(lost)} of {surveyed} photos {fault} and may overlap others ({some(lost, 3)})"
    if spoils_total(len(lost), surveyed) and not is_solved:
        return notes, f"No total: {cause}. Fly straight down with 70% overlap, in calm air."
    return [*notes, f"{cause}. The total, its area and the plots leave them out."], None


def _provably_apart(covers: list[shapely.Geometry], errors_m: list[float]) -> list[int]:
    """The covers that cannot overlap an earlier one of those returned, even at their errors."""
    widened = [cover.buffer(error_m, 2) for cover, error_m in zip(covers, errors_m, strict=True)]
    tree, apart = shapely.STRtree(widened), []
    in_doubt = np.zeros(len(covers), bool)
    for at, cover in enumerate(widened):
        if not in_doubt[at]:
            apart.append(at)
            in_doubt[tree.query(cover, predicate="intersects")] = True
    return apart
