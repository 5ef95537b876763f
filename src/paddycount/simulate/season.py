"""A simulated variety trial through heading: genotypes in replicates, and a mosaic for each flight.

The crop is rendered twice, with no panicle out and with all. A flight's mosaic takes the second
round each panicle that is out by then, so any number of flights cost the same.
"""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from paddycount.simulate.arrays import Array, Rng
from paddycount.simulate.crop import Crop
from paddycount.simulate.mosaic import SimulatedMosaic, count_by_plot, write_mosaics
from paddycount.simulate.pinhole import Pinhole
from paddycount.simulate.trial import Trial, breeding_line, plant_trial
from paddycount.simulate.truth import Sighting, sight

_TILLERS_PER_M2, _DAYS_TO_HEADING = (110, 240), (86, 94)  # the genotypes span these
_REPLICATE_SD, _PLOT_SD = 0.05, 0.04  # shares of the tillers
_PLOT_SD_DAYS = 0.5
_RISE_DAYS = 1.6  # a plot goes from 10% to 90% headed in a week


@dataclass(frozen=True)
class VarietyTrial:
    """`genotypes` and `replicates` have an item for each of the trial's plots."""

    trial: Trial
    genotypes: list[str]
    replicates: list[int]
    panicle_plots: Array  # for each panicle, its plot's place among the trial's
    panicle_days: Array  # for each panicle, the days from sowing until it is out


def plant_varieties(
    seed: int,
    *,
    genotypes: int = 6,
    replicates: int = 3,
    plot_m: tuple[float, float] = (0.75, 0.8),
    alley_m: float = 0.3,
) -> VarietyTrial:
    """Randomised complete blocks, a range for each. Genotypes differ in tillers, date and looks."""
    rng = np.random.default_rng(seed)
    tillers = rng.permutation(np.linspace(*_TILLERS_PER_M2, genotypes))
    heading_days = rng.permutation(np.linspace(*_DAYS_TO_HEADING, genotypes))
    crops = [breeding_line(rng, Crop(), density) for density in tillers]
    entries = np.concatenate([rng.permutation(genotypes) for _ in range(replicates)])
    blocks = np.repeat(np.arange(replicates), genotypes)
    vigour = rng.normal(1, _REPLICATE_SD, replicates)[blocks] + rng.normal(0, _PLOT_SD, len(blocks))
    lines = [
        replace(crops[entry], tillers_per_m2=float(tillers[entry] * share))
        for entry, share in zip(entries, vigour, strict=True)
    ]
    trial = plant_trial(
        seed, ranges=replicates, columns=genotypes, plot_m=plot_m, alley_m=alley_m, lines=lines
    )

    middles = np.array([plot.corners_m.mean(axis=0) for plot in trial.plots])
    plots = np.linalg.norm(trial.panicles_m[:, None, :2] - middles, axis=2).argmin(axis=1)
    plot_days = rng.normal(heading_days[entries], _PLOT_SD_DAYS)
    names = [f"SIM-{entry + 1}" for entry in entries]
    days = rng.logistic(plot_days[plots], _RISE_DAYS)
    return VarietyTrial(trial, names, (blocks + 1).tolist(), plots, days)


def write_season_mosaics(
    varieties: VarietyTrial,
    paths: Mapping[int, Path],
    *,
    gsd_mm: float = 2.0,
    margin_m: float = 0.2,
) -> list[SimulatedMosaic]:
    """A GeoTIFF at each of `paths`, which are by the days from sowing."""
    trial, bare_trial = varieties.trial, varieties.trial.before_heading()

    def look(rng: Rng, camera: Pinhole) -> tuple[list[Array], Sighting]:
        bare = helper.submit(bare_trial.photograph, rng.spawn(1)[0], camera)
        headed, rendering, ids = trial.photograph(rng, camera)
        seen = sight(rendering, headed)
        days = _days_until_out(rendering.panicles, varieties.panicle_days[ids], camera.size)
        images = [
            cv2.copyTo(headed, (days <= day).view(np.uint8), bare.result()[0].copy())
            for day in paths
        ]
        return images, replace(seen, panicles=ids[seen.panicles])

    with ThreadPoolExecutor(1) as helper:
        every = write_mosaics(trial, list(paths.values()), look, gsd_mm, margin_m)
    mosaics = []
    for day, path in paths.items():
        out = varieties.panicle_days[every.panicles] <= day
        counts = count_by_plot(trial, points_m := every.points_m[out])
        mosaics.append(
            SimulatedMosaic(path, every.panicles[out], every.boxes[out], points_m, counts)
        )
    return mosaics


def _days_until_out(panicles: Array, days: Array, size: tuple[int, int]) -> Array:
    """For each pixel, the day of the nearest panicle, so that its shadow comes with it."""
    ids: Array = cv2.resize(panicles.astype(np.int32), size, interpolation=cv2.INTER_NEAREST_EXACT)
    is_panicle = ids >= 0
    _, nearest = cv2.distanceTransformWithLabels(
        (~is_panicle).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    # OpenCV numbers the panicles' pixels from 1, row by row, and gives 0 where there are none.
    return np.append(np.inf, days[ids[is_panicle]]).astype(np.float32)[nearest.astype(np.intp)]
