"""`paddycount season`: heading dates and the trial's tables from repeated flights."""

from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from paddycount.cli.yields import (
    Filled,
    GrainWeight,
    QuadratArea,
    Quadrats,
    SheetId,
    Sheets,
    Spikelets,
    VisibleShare,
    echo_notes,
    echo_statuses,
    measured,
)
from paddycount.wording import quantity

_BEST_SHOWN = 3


def season(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Folders written by `count`.")],
    out: Annotated[Path, Option(help="Folder for the tables and season.html.")] = Path("season"),
    sheet: Sheets = None,
    sheet_id: SheetId = None,
    sowing_date: Annotated[
        datetime | None,
        Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="For plots that have none in a column sowing_date.",
        ),
    ] = None,
    genotype: Annotated[
        str | None, Option(metavar="COLUMN", help="The genotypes, if no name tells.")
    ] = None,
    replicate: Annotated[
        str | None, Option(metavar="COLUMN", help="The replicates, if no name tells.")
    ] = None,
    block: Annotated[
        str | None, Option(metavar="COLUMN", help="The blocks, if no name tells.")
    ] = None,
    spikelets: Spikelets = None,
    filled: Filled = None,
    grain_weight: GrainWeight = None,
    visible_share: VisibleShare = None,
    quadrats: Quadrats = None,
    quadrat_area: QuadratArea = None,
    breedbase: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=TRAIT",
            help="Write breedbase.csv, with this column of trial.csv under the trait's full name "
            "in your Breedbase. Give it once for each trait.",
        ),
    ] = None,
) -> None:
    """Find each plot's heading date, plateau and yield, and rank the genotypes."""
    from paddycount.report.agronomy import SEASON_FILES
    from paddycount.survey.agronomy import track_season, write_season

    result = track_season(
        runs,
        sheet=sheet,
        sheet_id=sheet_id,
        sowing_date=sowing_date.date() if sowing_date else None,
        genotype=genotype,
        replicate=replicate,
        block=block,
        spikelets=measured(spikelets),
        filled=measured(filled),
        grain_weight=measured(grain_weight),
        visible_share=measured(visible_share),
        quadrats=quadrats,
        quadrat_area=quadrat_area,
    )
    moved = write_season(
        result, out, breedbase=dict(p.partition("=")[::2] for p in breedbase or ())
    )
    dates = [plot.heading_date for plot in result.plots if plot.heading_date]
    span = f", from {min(dates)} to {max(dates)}" if dates else ""
    typer.echo(f"Heading dates for {len(dates):,} of {quantity(len(result.plots), 'plot')}{span}")
    echo_statuses(result.statuses)
    for trait, ranking in result.genotypes.rankings.items() if result.genotypes else ():
        best = islice(sorted(ranking.means.items(), key=lambda pair: pair[1].rank), _BEST_SHOWN)
        line = ", ".join(f"{name} {mean.value:.{trait.decimals}f}" for name, mean in best)
        if ranking.lsd is not None:
            line += (
                f"; LSD {ranking.lsd:.{trait.decimals}f}, heritability {ranking.heritability:.2f}"
            )
        typer.echo(f"{trait.label}: {line}")
    echo_notes(result.fit, [*result.notes, *moved])
    typer.echo(f"Wrote {', '.join(n for n in SEASON_FILES if (out / n).exists())} in {out}")
