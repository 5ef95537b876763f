"""`paddycount.demo`: a simulated trial's season, from its mosaics to the ranking and its truth."""

import os
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from paddycount.agronomy.season import DAYS_TO_HEADING, PLATEAU, YIELD, Season
from paddycount.detect.model import DEFAULT
from paddycount.folders import require_free
from paddycount.report.agronomy import SEASON_FILES
from paddycount.report.agronomy.pages import TrueValues
from paddycount.results.rows import Truth
from paddycount.simulate.mosaic import SimulatedMosaic
from paddycount.simulate.season import VarietyTrial, plant_varieties, write_season_mosaics
from paddycount.simulate.trial import write_plot_file
from paddycount.survey.agronomy import track_season, write_season
from paddycount.survey.folder import RESULTS
from paddycount.survey.measuring import Run
from paddycount.survey.pipeline import count
from paddycount.survey.results import rewrite

INPUTS_FOLDER, SEASON_FOLDER = "simulated-trial", "season"
_SOWN, _FLIGHT_DAYS = date(2025, 5, 20), range(81, 107, 5)
_PLOT_M = 0.75, 0.8
_SPIKELETS, _FILLED, _GRAIN_WEIGHT_G = 130, 0.85, 25.0


@dataclass(frozen=True)
class Demonstration:
    run: Run  # of all the flights
    season: Season
    truth: TrueValues


def demo(out: str | os.PathLike[str] = "demo") -> Run:
    """Simulate a variety trial's flights under `out`, then do what `count` and `season` would.

    Args:
        out: A folder that holds no other run. It gets report.html, and season/season.html.

    Returns:
        The run's last flight, on which the crop has headed, with its truth in `report.truth`.
    """
    run = demonstrate(Path(out)).run
    last = run.flights[-1]
    return replace(
        run,
        flights=[last],
        images=last.images,
        plots=last.plots,
        total=last.figures.total,
        area_m2=last.figures.area_m2,
        density=last.figures.density,
        report=replace(run.report, flights=[last], flight_pictures=tuple),
    )


def demonstrate(folder: Path) -> Demonstration:
    inputs = folder / INPUTS_FOLDER
    if not inputs.is_dir():
        require_free(folder, [*RESULTS, *(f"{SEASON_FOLDER}/{name}" for name in SEASON_FILES)])
    inputs.mkdir(parents=True, exist_ok=True)

    varieties = plant_varieties(seed=2, plot_m=_PLOT_M)
    paths = {day: inputs / f"simulated-{_SOWN + timedelta(day)}.tif" for day in _FLIGHT_DAYS}
    *earlier, last = write_season_mosaics(varieties, paths)
    write_plot_file(varieties.trial, inputs / "plots.geojson", _design(varieties))

    run = count(list(paths.values()), folder, model=DEFAULT, plots=inputs / "plots.geojson")
    by_flight = {
        f.name: mosaic.plot_counts for f, mosaic in zip(run.flights, earlier, strict=False)
    }
    run = rewrite(folder.absolute(), Truth(len(last.boxes), last.plot_counts, by_flight))

    season = track_season(
        folder,
        spikelets=_SPIKELETS,
        filled=_FILLED,
        grain_weight=_GRAIN_WEIGHT_G,
        # In a real field, quadrats that are counted on the ground give this.
        visible_share=round(sum(last.plot_counts.values()) / len(varieties.panicle_plots), 2),
    )
    truth = _true_means(varieties, last)
    write_season(season, folder / SEASON_FOLDER, truth=truth)
    return Demonstration(run, season, truth)


def _design(varieties: VarietyTrial) -> dict[str, dict[str, str]]:
    rows = zip(varieties.trial.plots, varieties.genotypes, varieties.replicates, strict=True)
    return {
        plot.id: {"genotype": genotype, "replicate": str(replicate), "sowing_date": str(_SOWN)}
        for plot, genotype, replicate in rows
    }


def _true_means(varieties: VarietyTrial, headed: SimulatedMosaic) -> TrueValues:
    """Of each genotype's plots. Yield is from all their panicles, the hidden ones too."""
    plots, area_m2 = varieties.panicle_plots, np.prod(_PLOT_M)
    t_ha_for_each_per_m2 = _SPIKELETS * _FILLED * _GRAIN_WEIGHT_G * 1e-5
    by_plot = {
        YIELD: np.bincount(plots) / area_m2 * t_ha_for_each_per_m2,
        PLATEAU: np.array(list(headed.plot_counts.values())) / area_m2,
        DAYS_TO_HEADING: np.array(
            [np.median(varieties.panicle_days[plots == plot]) for plot in np.unique(plots)]
        ),
    }
    genotypes = np.array(varieties.genotypes)
    return {
        trait.name: {name: float(values[genotypes == name].mean()) for name in varieties.genotypes}
        for trait, values in by_plot.items()
    }
