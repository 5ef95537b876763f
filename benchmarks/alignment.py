"""How the grid fit does on simulated point patterns, and its time at 5,000 plots.

    python benchmarks/alignment.py [TRIALS_OF_EACH_KIND]

A fit is right if every plot ends within 0.1 m of its crop, or with its count within 5% of the
right grid's on average. Trials vary in size, plots, alleys, rows, density, guards and failures.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import shapely

from paddycount.plots.align import fit_grid

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from plots.point_trials import PointTrial


def random_trial(seed, **fixed):
    rng = np.random.default_rng(seed)
    failing = rng.choice([0, 0, 0.1])
    settings = {
        "shape": (rng.integers(3, 10), rng.integers(2, 6)),
        "plot_m": (rng.choice([0.9, 1.2, 1.8]), rng.choice([1.3, 2.0, 3.0])),
        "alley_m": (rng.choice([0.3, 0.4, 0.6]), rng.choice([0.4, 0.5, 1.0])),
        "per_m2": rng.choice([30, 100, 200, 300]),
        "row_m": rng.choice([0.2, 0.25, 0.3]),
        "droop_m": rng.choice([0.03, 0.05, 0.08]),
        "guard": rng.choice([0, 0, 1]),
        "margin_m": rng.choice([0.3, 1.0, 3.0]),
        "degrees": rng.uniform(0, 180),
        "failed": lambda column, range_, rng: rng.random() < failing,
    }
    return PointTrial(seed, **settings | fixed), rng


def off_by(rng, trial, least, most):
    shares = rng.permutation([rng.uniform(least, most), rng.uniform(0, min(most, 0.3))])
    return {"shift_m": shares * rng.choice([-1, 1], 2) * trial.pitch}


def inner_rows(rng, trial):
    return {"size_m": np.subtract(trial.plot_m, (2 * trial.row_m, 0.5))}


def as_laid(rng, trial):
    return {}


NO_ALLEYS = {"alley_m": (0, 0)}
KINDS = {  # the trial's settings, and the grid's
    "Right": ({}, as_laid),
    "Right, no alleys": (NO_ALLEYS, as_laid),
    "Right, no alleys, failed plots": (
        NO_ALLEYS | {"failed": lambda column, range_, rng: rng.random() < 0.3},
        as_laid,
    ),
    "Right, inner rows": ({}, inner_rows),
    "Right, inner rows, no alleys": (NO_ALLEYS, inner_rows),
    "Right, alleys inside the outlines": ({}, lambda rng, trial: {"size_m": trial.pitch}),
    "Right, before heading": ({"per_m2": 0, "false_per_m2": 6}, as_laid),
    "Right, most plots failed": ({"failed": lambda c, r, rng: rng.random() < 0.7}, as_laid),
    "Right, an end column failed": ({"failed": lambda column, r, rng: column == 0}, as_laid),
    "Off by 0.1 to 0.4 pitches": ({}, lambda rng, trial: off_by(rng, trial, 0.1, 0.4)),
    "The same, no alleys": (NO_ALLEYS | {"guard": 0}, lambda r, t: off_by(r, t, 0.15, 0.4)),
    "Off by 0.4 to 0.6 pitches": ({"guard": 0}, lambda rng, trial: off_by(rng, trial, 0.4, 0.6)),
    "Off by 0.6 to 2 pitches": ({"guard": 0}, lambda rng, trial: off_by(rng, trial, 0.6, 2)),
    "Turned by 1° to 4°": ({"shape": (10, 6)}, lambda rng, t: {"degrees": rng.uniform(1, 4)}),
}


def outcome(seed, settings, grid):
    trial, rng = random_trial(seed, **settings)
    laid = grid(rng, trial)
    given, right = trial.outlines(**laid), trial.outlines(size_m=laid.get("size_m"))
    fit = fit_grid(given, trial.panicles, trial.covered)
    if fit.refusal:
        return "refused"
    fitted = fit.apply(given)
    if shapely.hausdorff_distance(fitted, right).max() > 0.1:
        found, true = (
            np.array([shapely.contains_xy(plot, trial.panicles).sum() for plot in plots])
            for plots in (fitted, right)
        )
        if abs(found - true).sum() > 0.05 * true.sum():
            return "wrong"
    return "fitted" if fit.moves else "left"


def main(trials=100):
    print("| Grid | Left | Fitted | Refused | Wrong |\n|---|---|---|---|---|")
    for name, kind in KINDS.items():
        tally = Counter(outcome(seed, *kind) for seed in range(trials))
        cells = (tally[key] for key in ("left", "fitted", "refused", "wrong"))
        print(f"| {name} |", *(f"{cell} |" for cell in cells), flush=True)
    trial = PointTrial(shape=(100, 50), plot_m=(1.5, 4.0))
    given, start = trial.outlines((0.6, -0.3)), time.process_time()
    fit = fit_grid(given, trial.panicles, trial.covered)
    seconds = time.process_time() - start
    print(
        f"\n5,000 plots, {len(trial.panicles):,} panicles: {seconds:.1f} s. {fit.describe(given)}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
