"""Yield and season as tables, and as pages that work offline."""

from collections.abc import Mapping
from pathlib import Path

from paddycount.agronomy.season import Season
from paddycount.agronomy.yields import YieldEstimate
from paddycount.report.agronomy import tables
from paddycount.report.agronomy.pages import TrueValues, write_season_page, write_yield_page

YIELD_FILES = ("yield.csv", "yield.html")
SEASON_FILES = (
    *("trial.csv", "genotypes.csv", "heading.csv", "season.csv", "breedbase.csv"),
    "season.html",
)


def write_yield_files(estimate: YieldEstimate, folder: Path) -> None:
    tables.write_yields(folder / "yield.csv", estimate)
    write_yield_page(folder / "yield.html", estimate)


def write_season_files(
    season: Season,
    folder: Path,
    breedbase: Mapping[str, str] | None = None,
    truth: TrueValues | None = None,
) -> None:
    if breedbase:
        tables.write_breedbase(folder / "breedbase.csv", season, breedbase)
    tables.write_trial(folder / "trial.csv", season)
    if season.genotypes:
        tables.write_genotypes(folder / "genotypes.csv", season.genotypes)
    tables.write_headings(folder / "heading.csv", season)
    tables.write_curves(folder / "season.csv", season)
    write_season_page(folder / "season.html", season, truth or {})
