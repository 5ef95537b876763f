"""The public calls of `yield` and `season`: runs are opened here, and results published."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from os import PathLike
from pathlib import Path

from paddycount.agronomy.genotypes import Roles
from paddycount.agronomy.options import File, Given, YieldOptions
from paddycount.agronomy.season import Season, SeasonOptions, season_of
from paddycount.agronomy.yields import YieldEstimate, yield_of
from paddycount.folders import publishing
from paddycount.report.agronomy import (
    SEASON_FILES,
    YIELD_FILES,
    write_season_files,
    write_yield_files,
)
from paddycount.report.agronomy.pages import TrueValues
from paddycount.survey.derived import open_counts, remember


def estimate_yield(
    run: File,
    *,
    spikelets: Given = None,
    filled: Given = None,
    grain_weight: Given = None,
    visible_share: Given = None,
    quadrats: File | None = None,
    quadrat_area: float | None = None,
    sheet: File | Sequence[File] | None = None,
    sheet_id: str | None = None,
) -> YieldEstimate:
    """t/ha = panicles/m² × spikelets per panicle × filled share × 1000-grain weight in g × 10⁻⁵.

    No component has a default. Each is a value, or a pair of a value and half its 95% interval.
    A plot's cell in a sheet comes before the argument.

    Args:
        run: A folder written by `count`. Of several flights, each plot's plateau is taken.
        spikelets: Spikelets per panicle.
        filled: The share of spikelets that are filled, 0 to 1.
        grain_weight: The weight of 1000 grains, in grams.
        visible_share: The share of panicles that the camera sees, 0 to 1.
        quadrats: A sheet of counts on the ground, to fit the visible share to.
        quadrat_area: A quadrat's area in m², where that sheet gives none.
        sheet: One or more sheets of components by plot, plots by image, or dates by flight.
        sheet_id: The sheets' column of plot IDs.

    Returns:
        `plots`, each a line of yield.csv; `mean_t_ha`; the quadrats' `fit`; and `notes`.
    """
    options = YieldOptions.read(
        spikelets=spikelets,
        filled=filled,
        grain_weight=grain_weight,
        visible_share=visible_share,
        quadrats=quadrats,
        quadrat_area=quadrat_area,
        sheet=sheet,
        sheet_id=sheet_id,
    )
    return yield_of([open_counts(Path(run))], options)


def write_yield(estimate: YieldEstimate, out: File) -> list[str]:
    """Write yield.csv and yield.html. In the run's folder, they follow each later correction.

    Args:
        estimate: From `estimate_yield`.
        out: The folder to write into.

    Returns:
        Notes on earlier results that the user had changed, and that were moved aside.
    """
    notes: list[str] = []
    with publishing(Path(out), YIELD_FILES, notes) as staging:
        write_yield_files(estimate, staging)
    remember(estimate.runs[0], "yield", Path(out), estimate.options.to_json())
    return notes


def track_season(
    runs: File | Iterable[File],
    *,
    sheet: File | Sequence[File] | None = None,
    sheet_id: str | None = None,
    sowing_date: date | None = None,
    genotype: str | None = None,
    replicate: str | None = None,
    block: str | None = None,
    spikelets: Given = None,
    filled: Given = None,
    grain_weight: Given = None,
    visible_share: Given = None,
    quadrats: File | None = None,
    quadrat_area: float | None = None,
) -> Season:
    """Each plot's curve, heading date, plateau and yield, and the ranking of the genotypes.

    Args:
        runs: One folder written by `count`, or several.
        sheet: One or more sheets of dates by flight, plots by image, or columns by plot.
        sheet_id: The sheets' column of plot IDs.
        sowing_date: For the plots that have none in a column `sowing_date`.
        genotype: The column of genotypes, where its name does not tell.
        replicate: The column of replicates, likewise.
        block: The column of blocks, likewise.
        spikelets, filled, grain_weight, visible_share, quadrats, quadrat_area: As for
            `estimate_yield`. Without them there is no yield.

    Returns:
        `plots`, each with `heading_date`, `plateau` and `curve`; `yields`; `genotypes`; `notes`.
    """
    options = YieldOptions.read(
        spikelets=spikelets,
        filled=filled,
        grain_weight=grain_weight,
        visible_share=visible_share,
        quadrats=quadrats,
        quadrat_area=quadrat_area,
        sheet=sheet,
        sheet_id=sheet_id,
    )
    folders = [runs] if isinstance(runs, str | PathLike) else runs
    counts = [open_counts(Path(folder)) for folder in folders]
    return season_of(counts, SeasonOptions(options, Roles(genotype, replicate, block), sowing_date))


def write_season(
    season: Season,
    out: File,
    *,
    breedbase: Mapping[str, str] | None = None,
    truth: TrueValues | None = None,
) -> list[str]:
    """Write trial.csv, genotypes.csv, heading.csv, season.csv and season.html.

    In the folder of the season's only run, or below it, they follow each later correction.

    Args:
        season: From `track_season`.
        out: The folder to write into.
        breedbase: For columns of trial.csv, their traits' full names in a Breedbase. With it,
            breedbase.csv is written too.
        truth: A simulated trial's true values, by trait's column and then by genotype, to show
            beside the ranking.

    Returns:
        Notes on earlier results that the user had changed, and that were moved aside.
    """
    notes: list[str] = []
    with publishing(Path(out), SEASON_FILES, notes) as staging:
        write_season_files(season, staging, breedbase, truth)
    options = {"season": season.options.to_json(), "breedbase": breedbase, "truth": truth}
    for run in season.runs:
        alone = json.dumps(options, default=dict) if len(season.runs) == 1 else None
        remember(run, "season", Path(out), alone)
    return notes
