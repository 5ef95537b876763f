"""The CSV files of `yield` and `season`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from statistics import fmean

from paddycount.agronomy.design import Design
from paddycount.agronomy.genotypes import Genotypes
from paddycount.agronomy.histories import UNDATED
from paddycount.agronomy.season import DAYS_TO_HEADING, HEADING_DAY, PLATEAU, Season, days_of_year
from paddycount.agronomy.yields import PlotYield, YieldEstimate
from paddycount.errors import UsageError
from paddycount.tables import Cell, write_csv
from paddycount.tables.ids import columns_named, free_name

Columns = dict[str, Sequence[Cell]]

_BREEDBASE_NAMES = ("observationunit_name", "plot_name")
_BREEDBASE_TRAIT = re.compile(r".+\|[^|:]+:[^|:]+")


def write_yields(path: Path, estimate: YieldEstimate) -> None:
    own = _attributes(estimate.plots, (field.name for field in fields(PlotYield)))
    _write(path, own | _design(estimate.design, own))


def write_trial(path: Path, season: Season) -> None:
    own = _trial(season)
    _write(path, {"plot": own["plot"]} | _design(season.design, own) | own)


def write_headings(path: Path, season: Season) -> None:
    own = _attributes(season.plots, ["plot", "heading_date"])
    own |= {
        "heading_day_of_year": [
            plot.heading_date and plot.heading_date.timetuple().tm_yday for plot in season.plots
        ],
        "plateau": [_rounded(plot.plateau, 1) for plot in season.plots],
        "measure": [plot.measure for plot in season.plots],
        "flights": [len(plot.curve) for plot in season.plots],
        "status": [plot.status for plot in season.plots],
    }
    _write(path, own | _design(season.design, own))


def write_curves(path: Path, season: Season) -> None:
    names = ["plot", "date", "count", "density_per_m2", "fitted", "status"]
    design = _design(season.design, names)
    rows: list[list[Cell]] = []
    for row, plot in enumerate(season.plots):
        cells = [column[row] for column in design.values()]
        for day, seen in plot.flights.items():
            fitted = None
            if plot.rise and UNDATED.toordinal() < day.toordinal() <= plot.rise.last_day:
                fitted = round(plot.rise.plateau * plot.rise.share_at(day.toordinal()), 3)
            figures = seen.count, seen.density_per_m2, fitted
            shown = (None if figure is None else f"{figure:.7g}" for figure in figures)
            rows.append([plot.plot, None if day == UNDATED else day, *shown, seen.status, *cells])
    write_csv(path, [*names, *design], rows)


def write_genotypes(path: Path, genotypes: Genotypes) -> None:
    columns: Columns = {
        "genotype": list(genotypes.plots),
        "plots": [len(rows) for rows in genotypes.plots.values()],
    }
    for trait, ranking in genotypes.rankings.items():
        means = [ranking.means.get(name) for name in genotypes.plots]
        columns[trait.name] = [mean and round(mean.value, 4) for mean in means]
        columns[f"{trait.name}_se"] = [mean and _rounded(mean.standard_error, 4) for mean in means]
        columns[f"{trait.name}_rank"] = [mean and mean.rank for mean in means]
        columns[f"{trait.name}_plots"] = [mean.plots if mean else 0 for mean in means]
    columns["lodged_plots"] = [genotypes.lodged[name] for name in genotypes.plots]
    _write(path, columns)


def write_breedbase(path: Path, season: Season, terms: Mapping[str, str]) -> None:
    """Breedbase's simple phenotype upload takes every column but the plot's name for a trait."""
    trial = _trial(season)
    offered = [name for name in trial if name not in ("plot", "east_m", "north_m", "status")]
    for column, term in terms.items():
        if column not in offered:
            raise UsageError(f"--breedbase: '{column}' is none of {', '.join(offered)}")
        if not _BREEDBASE_TRAIT.fullmatch(term) or list(terms.values()).count(term) > 1:
            raise UsageError(
                f"--breedbase: '{term}' must be one trait's full name in your database, "
                "in the form 'name|ONTOLOGY:number'"
            )
    named = columns_named(season.design.columns, _BREEDBASE_NAMES)
    names = season.design.columns[named[0]] if named else season.design.plots
    rows = zip(names, *(trial[column] for column in terms), strict=True)
    # One row with no name, or with the name of a filler plot that it lacks, fails the upload.
    measured = (row for row in rows if row[0] and any(cell is not None for cell in row[1:]))
    write_csv(path, [_BREEDBASE_NAMES[0], *terms.values()], measured)


def _trial(season: Season) -> Columns:
    columns = _attributes(season.plots, ["plot", "heading_date"])
    columns[HEADING_DAY.name] = days_of_year(season.plots)
    for trait in (DAYS_TO_HEADING, PLATEAU):
        columns[trait.name] = [None] * len(season.plots)
    columns |= {trait.name: values for trait, values in reversed(season.traits.items())}
    if season.yields:
        columns |= _attributes(season.yields, ["yield_t_ha", "yield_low", "yield_high"])
    columns["lodged"] = [int(bool(plot.fall)) if plot.plateau else None for plot in season.plots]
    if outlines := season.outlines:
        corners = [set(map(tuple, outlines.get(plot, ()))) for plot in season.design.plots]
        for axis, name in enumerate(["east_m", "north_m"]):
            columns[name] = [
                round(fmean(c[axis] for c in own), 2) if own else None for own in corners
            ]
    return columns | {"status": season.statuses}


def _attributes(rows: Sequence[object], names: Iterable[str]) -> Columns:
    return {name: [getattr(row, name) for row in rows] for name in names}


def _design(design: Design, taken: Iterable[str]) -> Columns:
    columns: Columns = {}
    for name, cells in design.columns.items():
        columns[free_name(name, [*taken, *columns], "plot_")] = cells
    return columns


def _rounded(value: float | None, decimals: int) -> float | None:
    return None if value is None else round(value, decimals)


def _write(path: Path, columns: Columns) -> None:
    write_csv(path, list(columns), zip(*columns.values(), strict=True))
