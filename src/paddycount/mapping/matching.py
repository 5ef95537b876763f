"""Tie points between two photos, from small copies of them.

From 2 m up, leaves slide over each other between one photo and the next, and SIFT's small features
change. Broad patches, laid north-up by the tags, find several times as many true matches for a
tenth of the work.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from paddycount.imagery.camera import Camera
from paddycount.imagery.raster import Raster, Window
from paddycount.mapping.pose import Plane, columns, offsets

Ties = NDArray[np.float32]  # (n, 4): x, y in one photo and x, y in the other; n = 0 if no match

MATCHER_VERSION = 1  # raise it with any change to the ties found: runs store them
MOST_TIES = 32
_SMALL_SIDE_PX = 320
_FEATURES = 1000
_PATCH_STEPS = np.arange(-12, 13, 2)  # in pixels of the small copy
_FEWEST_AGREEING = 20
_LEAST_AGREEING = 0.08  # share of the matches that start in the overlap
# Tolerances, in metres on the ground per metre of height.
_SAME_LAYER = 0.03
_ACROSS_BASELINE = 0.02


class Keypoints(NamedTuple):
    points_px: NDArray[np.float32]  # (n, 2) in the upright, full-size photo
    patches: NDArray[np.int8]  # (n, side, side), north-up going by the tags


NO_KEYPOINTS = Keypoints(np.empty((0, 2), np.float32), np.empty((0, 1, 1), np.int8))


def find_keypoints(raster: Raster, camera: Camera) -> Keypoints:
    zoom = _SMALL_SIDE_PX / max(raster.size)
    size = raster.size.zoomed(zoom)
    small = raster.read(zoom, Window(0, 0, *size))
    if small is None:
        return NO_KEYPOINTS
    red = small.pixels[..., 0].astype(np.float32)  # panicles stand out most from leaves in red
    smooth = cv2.GaussianBlur(red, (0, 0), 1)
    corners = cv2.goodFeaturesToTrack(smooth, _FEATURES, 0.002, 3)
    if corners is None:
        return NO_KEYPOINTS
    corners = corners.reshape(-1, 2)
    points_px = (corners + 0.5) * raster.size / size

    # The steps in pixels that go east and north from each point undo heading and distortion.
    here = offsets(camera, points_px)
    right, down = (offsets(camera, points_px + step) - here for step in np.eye(2))
    assert camera.lens is not None
    steps = np.linalg.pinv(np.stack([columns(right), columns(down)], axis=2) * camera.lens.focal_px)
    east, north = np.meshgrid(_PATCH_STEPS, _PATCH_STEPS)
    where = (corners[..., None] + steps @ [east.ravel(), north.ravel()]).astype(np.float32)
    detail = smooth - cv2.GaussianBlur(red, (0, 0), 4)
    patches = cv2.remap(detail, where[:, 0], where[:, 1], cv2.INTER_LINEAR).reshape(-1, *east.shape)
    patches = patches * np.exp(-(east**2 + north**2) / _PATCH_STEPS[-1] ** 2)
    patches *= 127 / np.maximum(abs(patches).max(axis=(1, 2), keepdims=True), 1e-3)
    return Keypoints(points_px.astype(np.float32), patches.astype(np.int8))


def find_ties(a: Keypoints, b: Keypoints, camera_a: Camera, camera_b: Camera) -> Ties:
    """A spread of matches that two downward views of one scene can explain; or none."""
    if min(len(a.patches), len(b.patches)) >= _FEWEST_AGREEING:
        in_a, in_b = offsets(camera_a, a.points_px), offsets(camera_b, b.points_px)
        wanted = _unit(a.patches)
        # Editors turn photos and keep their heading tags, and some cameras write none.
        for quarters in (0, 2, 1, 3):
            likeness = wanted @ _unit(np.rot90(b.patches, quarters, axes=(2, 1))).T
            best = likeness.argmax(axis=1)
            at_a = np.flatnonzero(
                likeness[np.arange(len(best)), best] >= likeness.max(axis=0)[best]
            )
            at_b = best[at_a]
            agreed = _agreeing(in_a[at_a], in_b[at_b] * 1j**quarters)
            if len(agreed):
                agreed = agreed[_spread(in_a[at_a[agreed]], MOST_TIES)]
                return np.hstack([a.points_px[at_a[agreed]], b.points_px[at_b[agreed]]])
    return np.empty((0, 4), np.float32)


def fit_similarity(in_a: Plane, in_b: Plane) -> tuple[complex, complex] | None:
    """The turn and shift with `in_a = turn * in_b + shift` that most points agree on."""
    matrix, _ = cv2.estimateAffinePartial2D(
        columns(in_b), columns(in_a), ransacReprojThreshold=_SAME_LAYER, maxIters=1000
    )
    return None if matrix is None else (complex(*matrix[:, 0]), complex(*matrix[:, 2]))


def _agreeing(in_a: Plane, in_b: Plane) -> NDArray[np.intp]:
    """Which matches are true, if too many agree for chance, or for rows that merely look alike."""
    none = np.empty(0, np.intp)
    fit = fit_similarity(in_a, in_b) if len(in_a) >= _FEWEST_AGREEING else None
    if fit is None or not abs(fit[0] - 1) < 0.4:
        return none
    turn, shift = fit
    moved = turn * in_b + shift
    miss = moved - in_a
    on_layer = abs(miss) < _SAME_LAYER
    shared_area, _ = cv2.intersectConvexConvex(_hull(in_a), _hull(moved))
    in_overlap = len(in_a) * shared_area / max(cv2.contourArea(_hull(in_a)), 1e-9)
    if np.count_nonzero(on_layer) < max(_FEWEST_AGREEING, _LEAST_AGREEING * in_overlap):
        return none
    # What stands above or below that layer is displaced, but only along the baseline.
    baseline = miss * np.exp(-1j * np.angle(shift))
    parallax = (abs(baseline.imag) < _ACROSS_BASELINE) & (abs(baseline.real) < 0.15 * abs(shift))
    return np.flatnonzero(on_layer | parallax)


def _hull(points: Plane) -> cv2.typing.MatLike:
    return cv2.convexHull(columns(points).astype(np.float32))


def _unit(patches: NDArray[np.int8]) -> NDArray[np.float32]:
    rows = patches.reshape(len(patches), -1).astype(np.float32)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1))


def _spread(points: Plane, count: int) -> list[int]:
    """Indices of up to `count` points, each the farthest from those before it."""
    chosen, distance = [0], abs(points - points[0])
    while len(chosen) < min(count, len(points)):
        chosen.append(int(distance.argmax()))
        distance = np.minimum(distance, abs(points - points[chosen[-1]]))
    return chosen
