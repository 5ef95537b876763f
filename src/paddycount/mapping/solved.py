"""A block from a project's cameras. The poses are known; only the ground's level is not.

Few formats hold a height model, so each photo is matched with one neighbour and the ties are
triangulated. That finds the ground under each photo, on slopes and terraces too, and shows whether
the poses are of these photos at all.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from paddycount.mapping.matcher import Matcher, Pair
from paddycount.mapping.matching import Ties
from paddycount.mapping.pose import Block, Pose, columns, misfit_of
from paddycount.mapping.scale import NEAREST_RANGE_M

_NEAREST = 16  # photos looked at around each one
_TRIES = 3  # neighbours that a photo is matched with, until one has ties
# A neighbour gives too little parallax within this distance, or this share of the fourth nearest's.
_SHORTEST_BASELINE_M, _SHORTEST_BASELINE = 0.15, 0.2
# Poses are another flight's if the rays miss by this much per metre of height, and by this many
# times what is left once each pair is shifted and turned to fit. Wind raises both alike.
_FOREIGN_MISS, _FOREIGN_RATIO = 0.01, 2.5


class SolvedBlock(NamedTuple):
    poses: Block  # without the photos whose height above the ground stays unknown
    has_ties: bool
    is_foreign: bool  # the photos contradict the poses


class _Crossing(NamedTuple):
    level_m: float  # the ties' median elevation
    miss: float  # how far their rays pass each other, per metre of height
    scatter: float  # the same, less what a small error of pose explains


def solved_block(poses: Sequence[Pose], matcher: Matcher) -> SolvedBlock:
    """Each pose's `height_m` is the range that its tags or the user state, or else 0."""
    nadirs = columns(np.array([pose.nadir for pose in poses]))
    count = min(_NEAREST + 1, len(poses))
    distances_m, nearest = KDTree(nadirs).query(nadirs, range(1, count + 1))
    neighbours = [
        others[apart_m > max(_SHORTEST_BASELINE_M, _SHORTEST_BASELINE * apart_m[:5].max())].tolist()
        for others, apart_m in zip(nearest, distances_m, strict=True)
    ]
    crossings: dict[Pair, _Crossing] = {}
    levels_m: dict[int, float] = {}
    for attempt in range(_TRIES):
        lacking = [index for index in range(len(poses)) if index not in levels_m]
        pairs = {(min(a, b), max(a, b)) for a in lacking for b in neighbours[a][attempt:][:1]}
        for (a, b), ties in matcher.match(sorted(pairs)):
            if len(ties):
                crossings[a, b] = _cross(poses[a], poses[b], ties)
                levels_m.update(dict.fromkeys({a, b} - {*levels_m}, crossings[a, b].level_m))
    if not crossings:
        return SolvedBlock(_aloft(poses), has_ties=False, is_foreign=False)

    _, miss, scatter = np.median([*crossings.values()], axis=0)
    if miss > max(_FOREIGN_MISS, _FOREIGN_RATIO * scatter):
        return SolvedBlock(_aloft(poses), has_ties=False, is_foreign=True)
    # The median of the nearest three fills gaps, and outvotes a pair that matched by chance.
    _, around = KDTree(nadirs[[*levels_m]]).query(nadirs, range(1, min(3, len(levels_m)) + 1))
    planes_m = np.median(np.array([*levels_m.values()])[around], axis=1).tolist()
    levelled = [
        replace(pose.above(plane_m), misfit=misfit_of(miss))
        for pose, plane_m in zip(poses, planes_m, strict=True)
    ]
    return SolvedBlock(_aloft(levelled), has_ties=True, is_foreign=False)


def overlaps(block: Block) -> bool:
    """Whether most photos should share over half their ground with another."""
    nadirs = columns(np.array([pose.nadir for pose in block.values()]))
    apart_m = KDTree(nadirs).query(nadirs, [2])[0][:, 0]
    return bool(np.median(apart_m / [pose.reach_m() for pose in block.values()]) < 0.5)


def _aloft(poses: Sequence[Pose]) -> Block:
    return {index: pose for index, pose in enumerate(poses) if pose.height_m >= NEAREST_RANGE_M}


def _cross(a: Pose, b: Pose, ties: Ties) -> _Crossing:
    """At a depth d below camera a, the rays lie `gap + d × parallax` apart."""
    in_a, in_b = a.offsets(ties[:, :2]), b.offsets(ties[:, 2:])
    gap = a.nadir - b.nadir - (b.elevation_m - a.elevation_m) * in_b
    parallax = in_a - in_b + 1e-9
    depth_m = float(np.median(-(gap / parallax).real))
    misses = (gap / parallax).imag * abs(parallax) / max(depth_m, NEAREST_RANGE_M)
    terms = np.column_stack([np.ones(len(ties)), columns(in_a)])
    scatter = misses - terms @ np.linalg.lstsq(terms, misses)[0]
    miss = float(np.median(abs(misses))) if depth_m > 0 else np.inf
    return _Crossing(a.elevation_m - depth_m, miss, float(np.median(abs(scatter))))
