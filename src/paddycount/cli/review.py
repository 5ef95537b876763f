"""`paddycount review`: check and correct a run in the browser."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from paddycount.cli.pages import Browser, Port, announcer
from paddycount.errors import needs_extra


def review(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder written by `count`.")],
    port: Port = 0,
    browser: Browser = True,
    minutes: Annotated[float, Option(min=0.01, help="The Adapt button's training budget.")] = 3,
    export: Annotated[
        Path | None,
        Option(metavar="DIR", help="Only write the checked windows there, as a YOLO dataset."),
    ] = None,
) -> None:
    """Check and correct the boxes in a browser, measure the error, and adapt the model."""
    if export:
        from paddycount.review.dataset import export_checked

        typer.echo(f"Wrote {export_checked(run, export)} checked windows: {export / 'data.yaml'}")
        return
    with needs_extra("review"):
        from paddycount.review.server import serve

    serve(run, port, minutes, announcer("Review", "Each correction is saved at once.", browser))
    typer.echo(f"Report: {run / 'report.html'}")
