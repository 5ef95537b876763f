"""Give a registered block its true size, from GPS baselines or from the stated range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paddycount.mapping.pose import Plane, Pose
from paddycount.mapping.scale import USUAL_CANOPY_ERROR_M, WIDEST_BOUNDS, Range

# Bounds, as for the stated errors of a photo's scale.
GPS_DRIFT = 0.5  # share of the position error that may change over a flight, and not average out
FIT_ERROR = 0.02  # of a range: unknown lens distortion, and the height of the panicles
COMPASS_ERROR = 0.1  # radians


@dataclass(frozen=True)
class Anchor:
    centre: complex
    stretch: float  # true metres per metre of the fitted poses
    length_error: float  # bound, as a share
    measured: bool  # False if the size rests on a guess at the canopy's height, and a poor one
    position_error_m: float
    overlap_ranges: list[Range] | None  # for each photo, where the GPS baselines are good enough
    mismatch: float | None  # stated range over measured range, where their bounds do not meet

    def place(self, points: Plane) -> Plane:
        return self.centre + self.stretch * (points - self.centre)


def anchor(
    fitted: Sequence[Pose], gps: Plane, stated: Sequence[Range], on_panicles: bool, on_ties: bool
) -> Anchor:
    """`fitted` heights are above the panicles, or else above the tie points, or else as stated."""
    errors_m = np.array([pose.gps_error_m for pose in fitted])
    heights_m = np.array([pose.height_m for pose in fitted])
    nadirs = np.array([pose.nadir for pose in fitted])
    weights = errors_m**-2 / np.sum(errors_m**-2)
    centre = complex(weights @ nadirs)
    arms, gps_arms = nadirs - centre, gps - weights @ gps
    radius_m = max(math.sqrt(weights @ abs(arms) ** 2), 1e-9)
    by_gps = float((weights @ (gps_arms * arms.conj())).real) / radius_m**2
    scatter_m = math.sqrt(weights @ abs(gps_arms - by_gps * arms) ** 2)
    gps_error_m = max(float(weights @ errors_m), 2 * scatter_m)
    noise_m = 2 * scatter_m * math.sqrt(weights @ weights)
    baseline_error = math.hypot(GPS_DRIFT * gps_error_m, noise_m) / radius_m
    if not (on_panicles or on_ties):
        baseline_error = math.inf  # with no parallax, baselines measure no range

    height_m = float(np.median(heights_m))
    by_range = float(np.median([found.metres for found in stated] / heights_m))
    stated_error = float(np.median([found.error for found in stated]))
    guessed = sum(found.source == "altitude" for found in stated) > len(stated) / 2
    # Tie points may lie anywhere from the soil to the leaf tips.
    layer_error = 0 if on_panicles else USUAL_CANOPY_ERROR_M / height_m
    sway_error = 2 * max(pose.misfit for pose in fitted)
    overlap_error = math.hypot(baseline_error, FIT_ERROR, layer_error, sway_error)

    overlap_ranges = mismatch = None
    if _is_tight(overlap_error):
        if not guessed or overlap_error < stated_error:
            overlap_ranges = [
                Range(by_gps * h, overlap_error, "overlap") for h in heights_m.tolist()
            ]
        if not guessed and abs(by_range / by_gps - 1) > overlap_error + stated_error:
            mismatch = by_range / by_gps
    if baseline_error < min(stated_error, 0.5):
        stretch, length_error = by_gps, math.hypot(baseline_error, FIT_ERROR)
    else:
        stretch, length_error = by_range, stated_error

    has_compass = all(pose.camera.yaw_deg is not None for pose in fitted)
    heading_error = min(COMPASS_ERROR if has_compass else 2, baseline_error)
    reach_m = stretch * max(pose.reach_m() for pose in fitted)
    position_error_m = gps_error_m + math.hypot(heading_error, length_error) * reach_m
    measured = not guessed or _is_tight(length_error)
    return Anchor(
        centre, stretch, length_error, measured, position_error_m, overlap_ranges, mismatch
    )


def _is_tight(length_error: float) -> bool:
    return (1 + length_error) ** 2 <= 1 + WIDEST_BOUNDS
