"""From a flight's photos to their places, their ranges, and the ground counted once.

This loads SciPy, shapely and pyproj: import it only where some photo has a position.
"""

from collections.abc import Callable, MutableMapping, Sequence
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
from paddycount.mapping.matching import Ties
from paddycount.mapping.pose import Plane, Pose, columns
from paddycount.mapping.register import Block, Map, Shot, register
from paddycount.mapping.scale import Range, Scale, ScaleOptions, photo_scale
from paddycount.mapping.seams import Counted, count_once
from paddycount.tables.ids import some

FARTHEST_M = 200_000  # from the middle of the photos: one flat map serves them all
MOST_LEFT_OUT = 0.1  # share of the counted photos that a total may do without


@dataclass(frozen=True)
class FlightPhoto:
    name: str
    camera: Camera
    open: Callable[[], Raster]  # called at most once, and only if a pair is not in `ties`
    panicles: Callable[[], Detections] | None  # above the threshold; None if it was not counted


@dataclass(frozen=True)
class Flight:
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
    ties: MutableMapping[tuple[str, str], Ties] | None = None,
    map: Map = map,
) -> Flight:
    """Register the photos, and count each piece of ground from the one most nearly above it.

    `ties` keeps the matches between pairs of photos, by their names. They depend on the two files
    alone, so a caller may store them between runs. Pass a thread pool's `map` to use more cores.
    """
    scales = {photo.name: photo_scale(photo.camera, options) for photo in photos}
    stated = {name: scale.range for name, scale in scales.items() if scale.range}
    placed = [photo for photo in photos if photo.camera.position and photo.name in stated]
    if not placed:
        return Flight(scales, None)
    placed.sort(key=lambda photo: (photo.camera.taken_at or datetime.min, photo.name))
    crs, gps = _project(placed)
    near = abs(gps) < FARTHEST_M
    placed, gps = [photo for photo, ok in zip(placed, near, strict=True) if ok], gps[near]

    shots = [
        Shot(photo.name, Pose(photo.camera, nadir, stated[photo.name].metres), photo.open)
        for photo, nadir in zip(placed, gps.tolist(), strict=True)
    ]
    blocks = register(shots, {} if ties is None else ties, map)
    pieces = [_piece(block, placed, gps, stated) for block in blocks]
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
    return Flight(scales, ground, tuple(notes), poses)


def _project(photos: Sequence[FlightPhoto]) -> tuple[CRS, Plane]:
    positions = [photo.camera.position for photo in photos]
    degrees = sorted((at.longitude, at.latitude) for at in positions if at)
    crs = local_crs(*degrees[len(degrees) // 2])
    to_metres = Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    points = to_metres.itransform([(at.longitude, at.latitude) for at in positions if at])
    return crs, np.array([complex(*point) for point in points])


def _piece(
    block: Block, placed: Sequence[FlightPhoto], gps: Plane, stated: dict[str, Range]
) -> _Piece:
    readers = {index: read for index in block if (read := placed[index].panicles)}
    found = count_once([block[index] for index in readers], [*readers.values()]) if readers else []
    counted = dict(zip(readers, found, strict=True))
    layers_m = {index: own.layer_m for index, own in counted.items() if own.layer_m is not None}
    usual_m = float(np.median([*layers_m.values()] or [0]))
    fitted = [
        replace(pose, height_m=pose.height_m - layers_m.get(index, usual_m))
        for index, pose in block.items()
    ]
    ranges = [stated[placed[index].name] for index in block]
    fix = anchor(fitted, gps[list(block)], ranges, on_panicles=bool(layers_m))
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
        index: shapely.Polygon(columns(pose.project(pose.camera.border_px())))
        for piece in pieces
        for index, pose in piece.poses.items()
    }
    with_counts = sorted((p for p in pieces if p.counted), key=lambda piece: -len(piece.counted))
    covers = [shapely.union_all([footprints[i] for i in piece.counted]) for piece in with_counts]
    apart = _provably_apart(covers, [piece.anchor.position_error_m for piece in with_counts])
    counted = dict(sorted(item for at in apart for item in with_counts[at].counted.items()))
    anchors = [piece.anchor for piece in [with_counts[at] for at in apart] or pieces]

    in_total = {placed[index].name for index in counted}
    left_out = [photo.name for photo in photos if photo.panicles and photo.name not in in_total]
    notes, no_total, no_area = [], None, None
    if left_out:
        cause = (
            f"{len(left_out)} of {len(left_out) + len(counted)} photos could not be registered "
            f"and may overlap others ({some(left_out, 3)})"
        )
        if len(left_out) > MOST_LEFT_OUT * (len(left_out) + len(counted)):
            no_total = f"No total: {cause}. Fly straight down with 70% overlap, in calm air."
        else:
            notes.append(f"{cause}. The total, its area and the plots leave them out.")
    if not all(fix.measured for fix in anchors):
        no_area = "The range to the canopy is unknown. Supply --canopy-height, --distance or --gsd."
    ground = Ground(
        crs=crs,
        points=columns(np.concatenate([np.empty(0), *(own.points for own in counted.values())])),
        scores=np.concatenate([np.empty(0, np.float32), *(own.scores for own in counted.values())]),
        image_index=np.repeat(
            np.array(list(counted), np.int32), [len(own.scores) for own in counted.values()]
        ),
        images=tuple(photo.name for photo in placed),
        footprints=tuple(footprints[index] for index in range(len(placed))),
        covered=shapely.union_all([covers[at] for at in apart]),
        position_error_m=max(fix.position_error_m for fix in anchors),
        no_total=no_total,
        no_area=no_area,
        length_error=max(fix.length_error for fix in anchors),
    )
    return ground, notes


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
