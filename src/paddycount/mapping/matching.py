"""Tie points between two photos, from small copies of them.

From 2 m up, leaves slide over each other between one photo and the next, and SIFT's small features
change. Broad patches, laid north-up by the tags, find several times as many true matches for a
tenth of the work.
"""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from paddycount.imagery.camera import Camera
from paddycount.imagery.raster import Raster, Window
from paddycount.mapping.pose import Plane, columns, offsets

Ties = NDArray[np.float32]  # (n, 4): x, y in one photo and x, y in the other; n = 0 if no match

Indices = NDArray[np.intp]
_NONE: Indices = np.empty(0, np.intp)

MATCHER_VERSION = 2  # raise it with any change to the ties found: runs store them
MOST_TIES = 32
_SMALL_SIDE_PX = 320
_KEYPOINTS = 1000
# In pixels of the small copy. A patch holds the detail between two blurs.
_PATCH_STEP = 4.5
_PATCH_STEPS = _PATCH_STEP * np.arange(-4, 5)
_FINE_BLUR, _COARSE_BLUR = 2.1, 5
_EAST, _NORTH = (steps.ravel() for steps in np.meshgrid(_PATCH_STEPS, _PATCH_STEPS))
_PATCH_GRID = np.array([_EAST, _NORTH, np.ones_like(_EAST)], np.float32)
_PATCH_FADE = np.exp(-(_EAST**2 + _NORTH**2) / (2 * _PATCH_STEPS[-1] ** 2)).astype(np.float32)
_PATCH_NORM = 250  # at this length, a patch's values fill a byte and seldom overflow it
# Comparing patches is most of the work, so one photo's are tried in stages, the strongest first.
_STAGES = (200, 450, _KEYPOINTS)
_PLENTY_AGREEING = 40  # to stop at an early stage
_HOPELESS_SHARE = 0.012  # of the keypoints tried: with fewer agreeing, no later stage has enough
# Neighbouring patches overlap, so one chance likeness makes a cluster agree: up to 28 matches in
# 900 pairs of simulated photos of different fields.
_FEWEST_AGREEING = 30
_LEAST_AGREEING = 0.08  # share of the matches that start in the overlap
_MOST_TWIST = 0.4  # the photos differ by at most this in scale, or in radians of heading
_MOST_RELIEF = 0.15  # of the range: how far above or below the main layer a tie may stand
# Tolerances, in metres on the ground per metre of height.
_SAME_LAYER = 0.03
_ACROSS_BASELINE = 0.02

KEYPOINT = np.dtype(
    [
        ("offset", np.complex128),  # see `pose.offsets`
        ("px", np.float32, 2),  # in the upright, full-size photo
        ("steps", np.float32, (2, 2)),  # a patch's steps east and north, in those pixels
        ("patch", np.int8, (len(_PATCH_STEPS),) * 2),  # north-up going by the tags
    ],
    align=True,
)
Keypoints = NDArray[np.void]  # of KEYPOINT, the strongest first
NO_KEYPOINTS: Keypoints = np.empty(0, KEYPOINT)


def find_keypoints(raster: Raster, camera: Camera) -> Keypoints:
    zoom = _SMALL_SIDE_PX / max(raster.size)
    size = raster.size.zoomed(zoom)
    small = raster.read(zoom, Window(0, 0, *size))
    if small is None:
        return NO_KEYPOINTS
    red = small.pixels[..., 0].astype(np.float32)  # panicles stand out most from leaves in red
    corners = cv2.goodFeaturesToTrack(_blurred(red, 1), _KEYPOINTS, 0.002, 3)
    if corners is None:
        return NO_KEYPOINTS
    x, y = corners.reshape(-1, 2).T
    keypoints = np.empty(len(x), KEYPOINT)
    keypoints["px"] = points_px = (corners.reshape(-1, 2) + 0.5) * raster.size / size
    keypoints["offset"] = here = offsets(camera, points_px)

    # The steps in pixels that go east and north from each point undo heading and distortion.
    assert camera.lens is not None
    beside = offsets(camera, np.vstack([points_px + step for step in np.eye(2)])).reshape(2, -1)
    right, down = (beside - here) * camera.lens.focal_px
    area = (right.conj() * down).imag
    area[area == 0] = np.inf  # past where the lens model folds back
    to_x = np.column_stack([down.imag / area, -down.real / area, x]).astype(np.float32)
    to_y = np.column_stack([-right.imag / area, right.real / area, y]).astype(np.float32)
    keypoints["steps"] = np.stack([to_x[:, :2], to_y[:, :2]], axis=2) * (_PATCH_STEP / zoom)
    detail = _blurred(red, _FINE_BLUR) - _blurred(red, _COARSE_BLUR)
    patches = np.asarray(
        cv2.remap(detail, to_x @ _PATCH_GRID, to_y @ _PATCH_GRID, cv2.INTER_LINEAR)
    )
    patches *= _PATCH_FADE
    patches *= _PATCH_NORM / np.sqrt(np.einsum("ij,ij->i", patches, patches) + 1e-6)[:, None]
    keypoints["patch"] = patches.clip(-127, 127, out=patches).reshape(keypoints["patch"].shape)
    return keypoints


def find_ties(a: Keypoints, b: Keypoints) -> Ties:
    """A spread of matches that two downward views of one scene can explain; or none."""
    if min(len(a), len(b)) >= _FEWEST_AGREEING:
        # Editors turn photos and keep their heading tags, and some cameras write none.
        for quarters in (0, 2, 1, 3):
            at_a, at_b = _true_matches(a, b, quarters)
            if len(at_a):
                chosen = _spread(a["offset"][at_a], MOST_TIES)
                a, b = a[at_a[chosen]], b[at_b[chosen]]
                return np.hstack([a["px"], _refined(a, b, quarters)])
    return np.empty((0, 4), np.float32)


def _true_matches(a: Keypoints, b: Keypoints, quarters: int) -> tuple[Indices, Indices]:
    """With the second photo turned by so many quarters."""
    known = b["patch"].reshape(len(b), -1).astype(np.float32)
    best, likeness = np.empty(0, np.intp), np.empty(0, np.float32)
    highest = np.zeros(len(b), np.float32)
    for start, stop in pairwise((0, *_STAGES)):
        wanted = np.rot90(a["patch"][start:stop], quarters, axes=(1, 2))
        table = wanted.reshape(len(wanted), -1).astype(np.float32) @ known.T
        best = np.append(best, table.argmax(axis=1))
        likeness = np.append(likeness, table[np.arange(len(table)), best[start:]])
        np.maximum(highest, table.max(axis=0), out=highest)
        at_a = np.flatnonzero(likeness >= highest[best])  # each is the other's best
        on_layer, agreed = _agreeing(a["offset"][at_a], b["offset"][best[at_a]] * 1j**quarters)
        is_last = stop >= len(a)
        if len(agreed) and (is_last or on_layer >= _PLENTY_AGREEING):
            return at_a[agreed], best[at_a[agreed]]
        if is_last or on_layer < _HOPELESS_SHARE * stop:
            break
    return _NONE, _NONE


def _refined(a: Keypoints, b: Keypoints, quarters: int) -> NDArray[np.float32]:
    """Where each of a's keypoints lies in the second photo, by one step of Lucas and Kanade.

    So broad a patch also matches a keypoint that is a few pixels from the right one.
    """
    fade = _PATCH_FADE.reshape(a["patch"].shape[1:])
    wanted, found = np.rot90(a["patch"], quarters, axes=(1, 2)) / fade, b["patch"] / fade
    # Slopes and differences are taken midway between the samples, where both are least biased.
    both, weight = (wanted + found) / 2, _midway(_midway(fade[None], 1), 2)
    slopes = [_midway(np.diff(both, axis=axis), 3 - axis) * weight for axis in (2, 1)]
    rows = np.stack(slopes, axis=1).reshape(len(a), 2, -1)
    change = (_midway(_midway(wanted - found, 1), 2) * weight).reshape(len(a), -1, 1)
    shift = np.linalg.solve(rows @ rows.mT + np.eye(2), rows @ change).clip(-1, 1)
    return np.asarray(b["px"] + (shift.mT @ b["steps"])[:, 0], np.float32)


def _midway(values: NDArray[np.float32], axis: int) -> NDArray[np.float32]:
    ends = (values[:, 1:], values[:, :-1]) if axis == 1 else (values[..., 1:], values[..., :-1])
    return (ends[0] + ends[1]) / 2


def fit_similarity(in_a: Plane, in_b: Plane) -> tuple[complex, complex] | None:
    """The turn and shift with `in_a = turn * in_b + shift` that most points agree on."""
    matrix, _ = cv2.estimateAffinePartial2D(
        columns(in_b), columns(in_a), ransacReprojThreshold=_SAME_LAYER, maxIters=500, refineIters=1
    )
    return None if matrix is None else (complex(*matrix[:, 0]), complex(*matrix[:, 2]))


def _agreeing(in_a: Plane, in_b: Plane) -> tuple[int, Indices]:
    """How many matches agree on one layer, and which matches are true.

    None are, unless too many agree for chance, or for rows that merely look alike.
    """
    fit = fit_similarity(in_a, in_b) if len(in_a) >= _FEWEST_AGREEING else None
    if fit is None or not abs(fit[0] - 1) < _MOST_TWIST:
        return 0, _NONE
    turn, shift = fit
    moved = turn * in_b + shift
    miss = moved - in_a
    on_layer = abs(miss) < _SAME_LAYER
    count = int(on_layer.sum())
    if count < _FEWEST_AGREEING or (
        count < _LEAST_AGREEING * len(in_a) and count < _LEAST_AGREEING * _in_overlap(in_a, moved)
    ):
        return count, _NONE
    # What stands above or below that layer is displaced, but only along the baseline.
    baseline = miss * np.exp(-1j * np.angle(shift))
    parallax = (abs(baseline.imag) < _ACROSS_BASELINE) & (
        abs(baseline.real) < _MOST_RELIEF * abs(shift)
    )
    return count, np.flatnonzero(on_layer | parallax)


def _blurred(image: cv2.typing.MatLike, sigma: float) -> NDArray[np.float32]:
    side = 2 * round(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma), np.float32)


def _in_overlap(in_a: Plane, moved: Plane) -> float:
    """About how many of the first points lie among the second."""
    own, other = (cv2.convexHull(columns(points).astype(np.float32)) for points in (in_a, moved))
    return len(in_a) * cv2.intersectConvexConvex(own, other)[0] / max(cv2.contourArea(own), 1e-9)


def _spread(points: Plane, count: int) -> list[int]:
    """Indices of up to `count` points, each the farthest from those before it."""
    chosen, distance = [0], abs(points - points[0])
    for _ in range(min(count, len(points)) - 1):
        chosen.append(farthest := int(distance.argmax()))
        np.minimum(distance, abs(points - points[farthest]), out=distance)
    return chosen
