"""Genotypes ranked on each trait, after allowing for replicates and blocks."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from paddycount.agronomy.design import BLOCK_COLUMNS, GENOTYPE_COLUMNS, REPLICATE_COLUMNS, Design
from paddycount.tables.ids import some

MAX_BLOCKS = 1000  # with replicates; the time grows with their cube


class Trait(NamedTuple):
    name: str  # its column
    label: str
    decimals: int  # on a page
    is_lowest_first: bool = False


class Mean(NamedTuple):
    value: float
    standard_error: float | None
    rank: int  # equal means share one
    plots: int


@dataclass(frozen=True)
class Ranking:
    means: dict[str, Mean]  # by genotype, for those that have the trait in any plot
    lsd: float | None
    heritability: float | None


@dataclass(frozen=True)
class Genotypes:
    plots: dict[str, list[int]]  # each genotype's rows of the design, best in the first trait first
    rankings: dict[Trait, Ranking]
    lodged: Counter[str]  # how many of its plots
    column: str
    replicate_column: str | None
    block_column: str | None


class Roles(NamedTuple):
    """The design's columns that the user chose, where their names do not tell."""

    genotype: str | None = None
    replicate: str | None = None
    block: str | None = None


def rank_genotypes(
    design: Design,
    traits: Mapping[Trait, Sequence[float | None]],
    have_fallen: Sequence[bool],
    roles: Roles,
    notes: list[str],
) -> Genotypes | None:
    """None where the design has no genotype column. Sequences have an item for each of its rows."""
    if not (column := design.factor(GENOTYPE_COLUMNS, roles.genotype, "--genotype")):
        return None
    replicate = design.factor(REPLICATE_COLUMNS, roles.replicate, "--replicate")
    block = design.factor(BLOCK_COLUMNS, roles.block, "--block")
    strata = [design.names(name) for name in dict.fromkeys([replicate, block]) if name]
    places = [tuple(labels[row] for labels in strata) for row in range(len(design.plots))]
    if len(set(places)) > MAX_BLOCKS:
        notes.append(f"no ranking: the trial has {len(set(places)):,} blocks, over {MAX_BLOCKS:,}")
        return None

    named = {row: name for row, name in enumerate(design.names(column)) if name}
    usable = {row: name for row, name in named.items() if all(places[row])}
    if left_out := [plot for row, plot in enumerate(design.plots) if row not in usable]:
        notes.append(f"not ranked, for want of a genotype, replicate or block: {some(left_out)}")
    respelt = (
        f"{design.columns[column][row]} as {name}"
        for row, name in named.items()
        if design.columns[column][row] != name
    )
    if merged := dict.fromkeys(respelt):
        notes.append(f"read genotype {some(merged)}")
    rankings = {
        trait: ranking
        for trait, values in traits.items()
        if (ranking := _ranking(trait, values, usable, places))
    }
    plots: dict[str, list[int]] = {name: [] for name in named.values()}
    for row, name in usable.items():
        plots[name].append(row)
    lead = next(iter(rankings.values())).means if rankings else {}
    order = sorted(plots, key=lambda name: lead[name].rank if name in lead else len(plots) + 1)
    lodged = Counter(name for row, name in usable.items() if have_fallen[row])
    return Genotypes(
        {name: plots[name] for name in order}, rankings, lodged, column, replicate, block
    )


def _ranking(
    trait: Trait,
    values: Sequence[float | None],
    genotypes: Mapping[int, str],
    places: Sequence[tuple[str | None, ...]],
) -> Ranking | None:
    from paddycount.agronomy.mixed_model import fit_trial  # loads SciPy's optimisers

    known = {row: value for row in genotypes if (value := values[row]) is not None}
    if not known:
        return None
    names = [genotypes[row] for row in known]
    replicates, blocks = [places[row][:1] for row in known], [places[row] for row in known]
    fit = fit_trial(list(known.values()), names, replicates, blocks)
    keys = [round(mean if trait.is_lowest_first else -mean, 6) for mean in fit.means]
    ordered = sorted(keys)
    errors: Sequence[float | None] = fit.standard_errors or [None for _ in keys]
    means = {
        name: Mean(fit.means[at], errors[at], bisect_left(ordered, keys[at]) + 1, plots)
        for at, (name, plots) in enumerate(Counter(names).items())
    }
    return Ranking(means, fit.lsd, fit.heritability)
