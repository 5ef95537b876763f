"""`paddycount season`: curves and heading dates from repeated flights."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def season(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Folders written by `count`.")],
    sheet: Annotated[
        Path | None,
        Option(
            help="Dates that EXIF lacks (columns run, date), or the plot of each image "
            "(columns image, plot, and optionally date)."
        ),
    ] = None,
    out: Annotated[Path, Option(help="Folder for heading.csv, season.csv and season.html.")] = Path(
        "season"
    ),
) -> None:
    """Find each plot's heading date: the day its panicles reach half their plateau."""
    from paddycount.agronomy.season import track_season
    from paddycount.report.agronomy import write_season

    result = track_season(runs, sheet=sheet)
    write_season(result, out)
    dates = [plot.heading_date for plot in result.plots if plot.heading_date]
    span = f", from {min(dates)} to {max(dates)}" if dates else ""
    typer.echo(f"Heading dates for {len(dates)} of {len(result.plots)} plots{span}")
    for status, plots in Counter(p.status for p in result.plots if not p.heading_date).items():
        typer.echo(f"  {plots} without: {status}")
    for note in result.notes:
        typer.echo(f"  {note}")
    typer.echo(f"Wrote heading.csv, season.csv and season.html in {out}")
