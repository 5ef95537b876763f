"""One Ground from a flight's blocks: those that cannot overlap each other, without the strays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from pyproj import CRS

from paddycount.imagery.camera import Camera
from paddycount.mapping.anchor import Anchor
from paddycount.mapping.ground import Ground
from paddycount.mapping.pose import Pose, columns
from paddycount.mapping.seams import Counted
from paddycount.mapping.strays import in_grids, note_on_strays, spoils_total, strays
from paddycount.tables.ids import some

NO_RANGE = "The range to the canopy is unknown. Supply --canopy-height, --distance or --gsd."


@dataclass(frozen=True)
class PlacedBlock:
    """A block at its true size and place. Photos go by their index among those placed."""

    poses: dict[int, Pose]
    counted: dict[int, Counted]
    anchor: Anchor


class FlightGround(NamedTuple):
    ground: Ground
    notes: list[str]
    strays: list[str]


def flight_ground(
    crs: CRS,
    blocks: list[PlacedBlock],
    placed: Sequence[str],
    cameras: Mapping[str, Camera],
    counted_photos: Sequence[str],
) -> FlightGround:
    """`placed` names the photos in the blocks; the last two arguments include the others too."""
    footprints = {
        index: shapely.Polygon(columns(pose.nadir + pose.height_m * pose.border))
        for block in blocks
        for index, pose in block.poses.items()
    }
    names = [[placed[index] for index in block.poses] for block in blocks]
    gridded = in_grids(names)
    stray = strays(cameras, gridded)
    with_counts = [p for p, own in zip(blocks, names, strict=True) if p.counted and {*own} - stray]
    with_counts.sort(key=lambda block: -len(block.counted))
    covers = [shapely.union_all([footprints[i] for i in block.counted]) for block in with_counts]
    apart = _provably_apart(covers, [block.anchor.position_error_m for block in with_counts])
    # Lone photos beside a grid, as on the way to it, must not cost it its area or its plots.
    for at in apart[1:] if gridded else ():
        own = {placed[index] for index in with_counts[at].poses}
        if own.isdisjoint(gridded) and _is_rougher(with_counts[at].anchor, with_counts[0].anchor):
            stray |= own
            apart.remove(at)
    counted = dict(sorted(item for at in apart for item in with_counts[at].counted.items()))
    anchors = [block.anchor for block in [with_counts[at] for at in apart] or blocks]

    in_total = {placed[index] for index in counted}
    left_out = [name for name in counted_photos if name not in in_total]
    strayed = [name for name in left_out if name in stray]
    lost = [name for name in left_out if name not in stray]
    notes, no_total = _explain_losses(lost, len(counted), cameras[placed[0]].is_solved)
    notes += [note_on_strays(strayed)] if strayed else []
    shown = sorted(footprints)
    ground = Ground(
        crs=crs,
        points=columns(np.concatenate([np.empty(0), *(own.points for own in counted.values())])),
        scores=np.concatenate([np.empty(0, np.float32), *(own.scores for own in counted.values())]),
        image_index=np.repeat(
            np.searchsorted(shown, list(counted)).astype(np.int32),
            [len(own.scores) for own in counted.values()],
        ),
        box_index=np.concatenate([np.empty(0, np.intp), *(c.box_index for c in counted.values())]),
        images=tuple(placed[index] for index in shown),
        footprints=tuple(footprints[index] for index in shown),
        covered=shapely.union_all([covers[at] for at in apart]),
        position_error_m=max(fix.position_error_m for fix in anchors),
        no_total=no_total,
        no_area=None if all(fix.measured for fix in anchors) else NO_RANGE,
        length_error=max(fix.length_error for fix in anchors),
    )
    return FlightGround(ground, notes, strayed)


def _is_rougher(lone: Anchor, grid: Anchor) -> bool:
    return (
        grid.measured and not lone.measured
    ) or lone.position_error_m > 2 * grid.position_error_m


def _explain_losses(
    lost: list[str], in_total: int, is_solved: bool
) -> tuple[list[str], str | None]:
    """A note on the survey's photos that the total leaves out, or else why they spoil it."""
    if not lost:
        return [], None
    surveyed = len(lost) + in_total
    fault = "have no pose in the project" if is_solved else "could not be registered"
    cause = f"{len(lost)} of {surveyed} photos {fault} and may overlap others ({some(lost, 3)})"
    if spoils_total(len(lost), surveyed) and not is_solved:
        return [], f"No total: {cause}. Fly straight down with 70% overlap, in calm air."
    return [f"{cause}. The total, its area and the plots leave them out."], None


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
