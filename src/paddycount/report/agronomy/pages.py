"""yield.html and season.html."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import StatisticsError, correlation

from paddycount.agronomy.design import GENOTYPE_COLUMNS
from paddycount.agronomy.season import Season
from paddycount.agronomy.yields import YieldEstimate
from paddycount.report.agronomy import drawing
from paddycount.report.rendering import write_page
from paddycount.tables.ids import columns_named

TrueValues = Mapping[str, Mapping[str, float]]  # of a simulated trial: by trait, then genotype


def write_yield_page(path: Path, estimate: YieldEstimate) -> None:
    shown = columns_named(estimate.design.columns, GENOTYPE_COLUMNS)[:1]
    write_page(path, "agronomy/yield.html", estimate=estimate, shown=shown)


def write_season_page(path: Path, season: Season, truth: TrueValues) -> None:
    shown: Sequence[str | None] = []
    if genotypes := season.genotypes:
        shown = [genotypes.column, genotypes.replicate_column, genotypes.block_column]
    tops: dict[str, float] = {}
    for plot in season.plots:
        tops[plot.measure] = max(tops.get(plot.measure, 0), plot.plateau or 0, *plot.curve.values())
    write_page(
        path,
        "agronomy/season.html",
        season=season,
        shown=list(dict.fromkeys(filter(None, shown))),
        truth=truth,
        agreement=_agreement(season, truth),
        trial_map=drawing.trial_map(season.design.plots, season.outlines),
        tops=tops,
        drawing=drawing,
    )


def _agreement(season: Season, truth: TrueValues) -> dict[str, float]:
    """For each trait, the correlation of the genotypes' means with their true values."""
    found = {}
    for trait, ranking in season.genotypes.rankings.items() if season.genotypes else ():
        true = truth.get(trait.name, {})
        names = [name for name in ranking.means if name in true]
        with suppress(StatisticsError):  # too few, or all alike
            means = [ranking.means[name].value for name in names]
            found[trait.name] = correlation(means, [true[name] for name in names])
    return found
