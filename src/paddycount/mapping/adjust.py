"""Fit the poses of a block of photos to their tie points, GPS and attitude tags, all at once.

Both rays of a tie are followed down to one level plane. If the point stands above or below the
plane, they land apart, but only along the baseline. So a miss across the baseline costs much, and a
miss along it costs little: that is bundle adjustment with each point's height left loose, and with
six unknowns a photo and none a point.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import splu

from paddycount.mapping.matcher import Pair
from paddycount.mapping.matching import MOST_TIES, Ties, fit_similarity
from paddycount.mapping.pose import FALSE_TIE, LEAST_MISFIT, Plane, Pose, misfit_of, offsets, tilted

Floats = NDArray[np.float64]

# Assumed standard deviations. They only weigh ties against tags, so a factor of two matters little.
_RELIEF = 0.04  # of ties about their plane, per metre of height: 8 cm of canopy seen from 2 m
_LOG_HEIGHT = 0.15  # a range from the altitude is off by 0.3 m in 2
_HEADING = math.radians(5)  # a drone's compass
_TILT = math.radians(1)  # a gimbal's levelling
_UNKNOWN_ATTITUDE = 10  # times looser, where no tag gives the angle; squared for the heading
_BOUND = 2  # standard deviations in a stated error, such as a position's
_OUTLIER = 3  # standard deviations beyond which a tag or a tie starts to lose its weight
# A pair's ties sway together, and stand high or low together: this many count as one.
_SHARED_SWAY, _SHARED_RELIEF = 4, 8
# Along the baseline, a tie loses half its weight at this many standard deviations of relief, so
# that the plane follows the densest layer and not the soil or stray leaves.
_OFF_PLANE = 0.5
# One step of Gauss-Newton for each. Tolerances start this many times too wide and shrink, so that a
# rough start does not pass for a bad tie.
_SLACK = (100, 30, 10, 5, 3, 2, 1, 1, 1, 1, 1, 1)
_SETTLED_SLACK = 10  # below it, the misses show the wind and no longer the start
_LARGEST_STEP = 0.2  # in radians and log of height: beyond it the linear model does not hold
_CONVERGED = 0.002  # a step this small, per metre of height, is under the ties' own noise
_HIGHEST_RISE = 0.5  # a tie's height over the plane, as a share of the camera's
_NO_BASELINE = 0.03  # per metre of height: from a hover, parallax says nothing of height
_PAIRS_AT_ONCE = 100


def adjust(tagged: Sequence[Pose], links: Mapping[Pair, Ties]) -> tuple[list[Pose], Floats]:
    """Better poses than the `tagged` ones, and for each link the share of its ties that fit them.

    The links must join all the photos.
    """
    pairs = np.array(list(links))
    seen = np.zeros((len(pairs), 2, MOST_TIES), complex)  # offsets in each photo of the pair
    used = np.zeros((len(pairs), MOST_TIES), bool)
    for row, ((a, b), ties) in enumerate(links.items()):
        seen[row, 0, : len(ties)] = offsets(tagged[a].camera, ties[:, :2])
        seen[row, 1, : len(ties)] = offsets(tagged[b].camera, ties[:, 2:])
        used[row, : len(ties)] = True

    # One row a photo: east, north, log of height, turn, tilt east, tilt north.
    prior = np.array([(p.nadir.real, p.nadir.imag, math.log(p.height_m), 0, 0, 0) for p in tagged])
    deviation = np.array([_deviations(pose) for pose in tagged])
    state = _chain(prior, deviation, pairs, seen, used)
    chunks = [slice(at, at + _PAIRS_AT_ONCE) for at in range(0, len(pairs), _PAIRS_AT_ONCE)]
    misses, joint_blocks = np.empty(used.shape), np.empty((len(pairs), 6, 6))
    misfit = 2 * LEAST_MISFIT
    for slack in _SLACK:
        own_blocks, slope = np.zeros((len(state), 6, 6)), np.zeros_like(state)
        for c in chunks:
            blocks, slopes, misses[c] = _normal_equations(
                state[pairs[c]], seen[c], used[c], misfit, slack
            )
            np.add.at(own_blocks, pairs[c, 0], blocks[:, :6, :6])
            np.add.at(own_blocks, pairs[c, 1], blocks[:, 6:, 6:])
            np.add.at(slope, pairs[c], slopes.reshape(-1, 2, 6))
            joint_blocks[c] = blocks[:, :6, 6:]
        if slack < _SETTLED_SLACK:
            misfit = misfit_of(float(np.median(misses[used])))
        off = state - prior
        off[:, 3] = np.angle(np.exp(1j * off[:, 3]))
        # A tag can be plain wrong: Huber weights for all, and Cauchy's for the heading.
        excess = np.maximum(abs(off) / deviation / _OUTLIER, 1)
        excess[:, 3] **= 2
        weight = 1 / (deviation**2 * excess)
        own_blocks += weight[..., None] * np.eye(6)
        step = _solve(_normal_matrix(own_blocks, joint_blocks, pairs), slope + weight * off)
        step[:, 2:] = step[:, 2:].clip(-_LARGEST_STEP, _LARGEST_STEP)
        state -= step
        step[:, :2] /= np.exp(state[:, 2:3])
        if slack == 1 and abs(step).max() < _CONVERGED:
            break
    poses = [
        Pose(pose.camera, complex(x, y), math.exp(z), turn, complex(*tilt), misfit)
        for pose, (x, y, z, turn, *tilt) in zip(tagged, state.tolist(), strict=True)
    ]
    return poses, (used & (misses < FALSE_TIE)).sum(axis=1) / used.sum(axis=1)


def _normal_matrix(own: Floats, joint: Floats, pairs: NDArray[np.int64]) -> sparse.csc_array:
    """From a 6 × 6 block for each photo and one for each pair, with no index for each cell."""
    photos = np.arange(len(own))
    rows, columns = np.hstack([[photos, photos], pairs.T, pairs.T[::-1]])
    order = np.lexsort((columns, rows))
    blocks = np.concatenate([own, joint, joint.mT])[order]
    starts = np.searchsorted(rows[order], np.arange(len(own) + 1))
    by_rows = sparse.bsr_array((blocks, columns[order].astype(np.int32), starts.astype(np.int32)))
    return by_rows.tocsr().T  # it is symmetric, and this spares a copy


def _solve(normal: sparse.csc_array, slope: Floats) -> Floats:
    factors = splu(normal, "MMD_AT_PLUS_A", diag_pivot_thresh=0)
    return np.asarray(factors.solve(slope.ravel()).reshape(slope.shape))


def _deviations(pose: Pose) -> tuple[float, ...]:
    camera = pose.camera
    gps_m = pose.gps_error_m / _BOUND
    heading = _HEADING * (_UNKNOWN_ATTITUDE**2 if camera.yaw_deg is None else 1)
    tilt = _TILT * (_UNKNOWN_ATTITUDE if camera.pitch_deg is None else 1)
    return gps_m, gps_m, _LOG_HEIGHT, heading, tilt, tilt


def _chain(
    prior: Floats, deviation: Floats, pairs: NDArray[np.int64], seen: Plane, used: NDArray[np.bool_]
) -> Floats:
    """A first guess: hang each photo on one neighbour, then lay the whole on the tags."""
    count = len(prior)
    rows = sparse.csr_array((np.arange(1, len(pairs) + 1), tuple(pairs.T)), (count, count))
    rows = (rows + rows.T).todok()
    order, parents = breadth_first_order(rows.tocsr(), 0)
    height = np.exp(prior[:, 2])
    nadir, turn = np.zeros(count, complex), np.ones(count, complex)
    for child in order[1:]:
        parent = parents[child]
        row = rows[parent, child] - 1
        ends = seen[row][:, used[row]][:: 1 if pairs[row, 0] == parent else -1]
        twist, shift = fit_similarity(*ends) or (1, 0)
        turn[child] = turn[parent] * twist / abs(twist)
        nadir[child] = nadir[parent] + height[parent] * turn[parent] * shift

    gps = prior[:, 0] + 1j * prior[:, 1]
    nadir -= nadir.mean()
    by_gps = np.sum((gps - gps.mean()) * nadir.conj() / deviation[:, 0] ** 2)
    # The likeliest bearing. No mean will do: editors turn photos half round and keep the tags.
    bearings = np.exp(1j * np.radians(np.arange(360)))
    off_compass = np.angle(bearings[:, None] * turn) / deviation[:, 3]
    # Cauchy's log-likelihood, scaled to be a normal one's for small errors.
    by_compass = -(_OUTLIER**2) / 2 * np.log1p((off_compass / _OUTLIER) ** 2).sum(axis=1)
    north = bearings[((by_gps * bearings.conj()).real + by_compass).argmax()]
    nadir = gps.mean() + north * nadir
    return np.column_stack(
        [nadir.real, nadir.imag, prior[:, 2], np.angle(north * turn), prior[:, 4:]]
    )


def _normal_equations(
    state: Floats, seen: Plane, used: NDArray[np.bool_], misfit: float, slack: float
) -> tuple[Floats, Floats, Floats]:
    """For each pair: JᵀWJ (12, 12), JᵀWr (12,), and its ties' misses across the baseline."""
    east, north, log_height, turn, tilt_east, tilt_north = np.moveaxis(state, 2, 0)[..., None]
    tilt, spin = tilt_east + 1j * tilt_north, np.exp(1j * turn)  # (pairs, 2, 1)
    level = tilted(seen, tilt)  # (pairs, 2, ties)
    offset = spin * level
    # Misses are divided by the height, or the fit would gain by shrinking the whole block.
    unit_m = np.exp(log_height.mean(axis=1, keepdims=True))
    height = np.exp(log_height) / unit_m
    sign = np.array([1, -1])[:, None]
    miss = (sign * ((east + 1j * north) / unit_m + height * offset)).sum(axis=1, keepdims=True)
    # From the cameras, not the rays: with the rays' noise in it, the fit gains by flying higher.
    baseline = (sign * offset).sum(axis=1, keepdims=True) - miss
    along = np.exp(-1j * np.angle(baseline))  # turns the baseline onto the real axis

    # Derivatives by each photo's six unknowns: (pairs, 2, 6, ties).
    swing, signed = spin / (1 - (seen * tilt.conj()).real), sign * along
    d_offset = [1j * offset, swing * (1 + level * seen.real), swing * (1j + level * seen.imag)]
    d_ray = signed[:, :, None] * np.stack(d_offset, axis=2)
    d_miss = np.empty((len(seen), 2, 6, MOST_TIES), complex)
    d_miss[:, :, 0] = signed / unit_m
    d_miss[:, :, 1] = 1j * d_miss[:, :, 0]
    d_miss[:, :, 2] = signed * height * offset - along * miss / 2
    d_miss[:, :, 3:] = height[..., None] * d_ray
    miss = miss * along
    # The unknowns also turn the baseline itself, which matters for points far from the plane.
    rise = miss.real * abs(baseline) / (abs(baseline) ** 2 + _NO_BASELINE**2)
    rise = rise.clip(-_HIGHEST_RISE, _HIGHEST_RISE)[:, :, None]
    d_across = (1 + rise) * d_miss.imag
    d_across[:, :, 3:] -= rise * d_ray.imag

    # Cauchy weights. A tie that misses across the baseline is wrong, so it has no say along it.
    miss = miss[:, 0]
    trust = used / (1 + (miss.imag / (_OUTLIER * misfit * slack)) ** 2)
    relief = misfit**2 + (_RELIEF * abs(baseline[:, 0])) ** 2
    weight = np.hstack(
        [
            trust / _SHARED_RELIEF / (relief + (miss.real / (_OFF_PLANE * slack)) ** 2),
            trust / _SHARED_SWAY / misfit**2,
        ]
    )
    rows = np.concatenate([d_miss.real, d_across], axis=3).reshape(len(seen), 12, -1)
    weighted = rows * weight[:, None]
    slopes = weighted @ np.hstack([miss.real, miss.imag])[..., None]
    return weighted @ rows.transpose(0, 2, 1), slopes[..., 0], abs(miss.imag)
