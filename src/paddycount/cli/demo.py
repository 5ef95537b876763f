"""`paddycount demo`: a first run that needs no photos."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Folder for the simulated trial and its results.")
    ] = Path("demo"),
) -> None:
    """Count a simulated trial, and show the result beside the known truth."""
    from paddycount import demonstration

    typer.echo("Simulating a trial's orthomosaic, then counting it...", err=True)
    run = demonstration.demo(out)
    truth = run.report.truth
    assert truth is not None
    rows = [(plot.plot, plot.count, truth.plots[plot.plot]) for plot in run.plots]
    typer.echo(f"{'Plot':<12}{'Counted':>9}{'Truth':>9}{'Error':>9}")
    for name, counted, known in (*rows, ("Whole mosaic", run.total, truth.total)):
        assert counted is not None and known
        typer.echo(f"{name:<12}{counted:>9,}{known:>9,}{counted / known - 1:>+9.1%}")
    typer.echo("The field is simulated: this is not the accuracy on real rice.")
    typer.echo(f"Report: {out / 'report.html'}")
