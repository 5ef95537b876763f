"""Count each panicle of a block once, from the photo that sees it most nearly from above."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree

from paddycount.boxes import Detections, centres
from paddycount.mapping.heights import Evidence, panicle_heights, wander_m
from paddycount.mapping.pose import Plane, Pose, columns

_RIVALS = 8  # nearest photos that may claim its panicles, besides those that border on it
_BEARINGS = np.linspace(-np.pi, np.pi, 257)
_RIM = 0.95  # share of the way to a frame's edge beyond which panicles are often cut
_SEAM_WIDTH = 6  # in standard deviations of a panicle's place, as is the next
_SAME_PANICLE = 3.5


class Counted(NamedTuple):
    points: Plane  # of the panicles that this photo counts
    scores: NDArray[np.float32]
    box_index: NDArray[np.intp]  # of each, among the photo's detections
    layer_m: float | None  # mean height of its panicles above its pose's plane, if measured


@dataclass
class _Sightings:
    """A photo's detections that it might come to count."""

    seen: Plane  # offsets from the camera
    height_m: NDArray[np.float32]
    scores: NDArray[np.float32]
    box_index: NDArray[np.intp]
    mine: NDArray[np.bool_]
    rival: NDArray[np.intp]  # the photo across the seam, or -1 away from any seam


class _View:
    def __init__(self, pose: Pose) -> None:
        self.pose = pose
        border = pose.border
        edge = np.linspace(border, np.roll(border, -1), 128 // len(border), endpoint=False).ravel()
        self._reach = np.interp(_BEARINGS, np.angle(edge), abs(edge), period=2 * np.pi)

    def slant(self, points: Plane, height_m: NDArray[np.float32]) -> NDArray[np.float64]:
        """The tangent of the view's angle from straight down; more at the rim, and inf outside.

        It climbs through the rim, not in a step, so that it also measures the way to a seam.
        """
        offset = (points - self.pose.nadir) / np.maximum(self.pose.elevation_m - height_m, 0.01)
        slant = abs(offset)
        outward = slant / np.interp(np.angle(offset), _BEARINGS, self._reach)
        return np.where(outward > 1, np.inf, slant + np.maximum(outward - _RIM, 0) / (1 - _RIM))


def count_once(
    poses: Sequence[Pose], panicles: Sequence[Callable[[], Detections]]
) -> list[Counted]:
    """What each photo adds to the total. Detections are read as needed, not all held at once."""
    nadirs = columns(np.array([pose.nadir for pose in poses]))
    tree, bordering = KDTree(nadirs), _bordering(nadirs)
    views = [_View(pose) for pose in poses]

    def detected(index: int) -> tuple[Plane, NDArray[np.float32]]:
        found = panicles[index]()
        return poses[index].offsets(centres(found.boxes)), found.scores

    @lru_cache(maxsize=16)
    def evidence(index: int) -> Evidence:
        return Evidence(poses[index], detected(index)[0])

    sightings: list[_Sightings] = []
    layers: list[float | None] = []
    usual_m = 0.0
    for index, pose in enumerate(poses):
        _, nearest = tree.query(nadirs[index], range(1, min(_RIVALS + 1, len(poses)) + 1))
        rivals = sorted({*nearest.tolist(), *bordering[index]} - {index})
        seen, scores = detected(index)
        witnesses = [evidence(other) for other in _witnesses(pose, poses, rivals)]
        height_m = panicle_heights(pose, seen, witnesses)
        layers.append(None if height_m is None else float(height_m.mean()) - pose.plane_m)
        usual_m = layers[-1] or usual_m
        if height_m is None:
            height_m = np.full(len(seen), pose.plane_m + usual_m, np.float32)
        sightings.append(_claim(views, index, rivals, seen, height_m, scores))

    for index, own in enumerate(sightings):
        for other in np.unique(own.rival[own.rival > index]).tolist():
            _settle(views, sightings, index, other)
    return [
        Counted(
            _place(pose, own.seen, own.height_m)[own.mine],
            own.scores[own.mine],
            own.box_index[own.mine],
            layer_m,
        )
        for pose, own, layer_m in zip(poses, sightings, layers, strict=True)
    ]


def _bordering(nadirs: NDArray[np.float64]) -> dict[int, list[int]]:
    """Neighbours across the seams, which in close-set strips are not the nearest photos."""
    # Far corners keep the triangulation whole for a single straight strip.
    far = 10 * (np.ptp(nadirs) + 1) * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    starts, ends = Delaunay(np.vstack([nadirs - nadirs[0], far])).vertex_neighbor_vertices
    return {
        index: [
            end for end in ends[starts[index] : starts[index + 1]].tolist() if end < len(nadirs)
        ]
        for index in range(len(nadirs))
    }


def _witnesses(pose: Pose, poses: Sequence[Pose], rivals: list[int]) -> list[int]:
    """The nearest photo on each side that is far enough away to give parallax."""
    nadirs = np.array([poses[other].nadir for other in rivals], complex)
    away, sides = abs(nadirs - pose.nadir), pose.sectors(nadirs, 4)
    farthest_first = [at for at in np.argsort(-away) if away[at] > 0.05 * pose.height_m]
    return list({sides[at]: rivals[at] for at in farthest_first}.values())


def _place(pose: Pose, seen: Plane, height_m: NDArray[np.float32]) -> Plane:
    return np.asarray(pose.nadir + (pose.elevation_m - height_m) * seen)


def _claim(
    views: Sequence[_View],
    index: int,
    rivals: list[int],
    seen: Plane,
    height_m: NDArray[np.float32],
    scores: NDArray[np.float32],
) -> _Sightings:
    pose = views[index].pose
    points = _place(pose, seen, height_m)
    slants = np.array(
        [np.full(len(seen), np.inf), *(views[other].slant(points, height_m) for other in rivals)]
    )
    lead = slants.min(axis=0) - np.minimum(views[index].slant(points, height_m), 10)
    on_seam = abs(lead) < 2 * _SEAM_WIDTH * wander_m(pose) / pose.height_m
    rival = np.where(on_seam, np.array([-1, *rivals])[slants.argmin(axis=0)], -1)
    keep = np.flatnonzero(on_seam | (lead > 0))
    return _Sightings(seen[keep], height_m[keep], scores[keep], keep, lead[keep] > 0, rival[keep])


def _settle(views: Sequence[_View], sightings: Sequence[_Sightings], a: int, b: int) -> None:
    """Where both photos see one panicle on their seam, exactly one of them counts it."""
    in_a, in_b = np.flatnonzero(sightings[a].rival == b), np.flatnonzero(sightings[b].rival == a)
    if not len(in_b):
        return
    height_m = (sightings[a].height_m[in_a, None] + sightings[b].height_m[in_b]) / 2
    from_a = _place(views[a].pose, sightings[a].seen[in_a, None], height_m)
    from_b = _place(views[b].pose, sightings[b].seen[in_b], height_m)
    apart = abs(from_a - from_b)
    rows, best = np.arange(len(in_a)), apart.argmin(axis=1)
    same = apart.argmin(axis=0)[best] == rows
    same &= apart[rows, best] < _SAME_PANICLE * wander_m(views[a].pose)
    pair = rows[same], best[same]
    points = (from_a[pair] + from_b[pair]) / 2
    a_wins = views[a].slant(points, height_m[pair]) <= views[b].slant(points, height_m[pair])
    sightings[a].mine[in_a[pair[0]]] = a_wins
    sightings[b].mine[in_b[pair[1]]] = ~a_wins
