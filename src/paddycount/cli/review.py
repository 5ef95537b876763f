"""`paddycount review`: check and correct a run in the browser."""

import signal
import threading
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from paddycount.errors import needs_extra


def review(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder written by `count`.")],
    port: Annotated[
        int, Option(min=0, max=65535, show_default="any free one", help="On 127.0.0.1.")
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page, besides printing its link.")] = True,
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
    import webbrowser

    with needs_extra("review"):
        from paddycount.review.server import serve

    def announce(link: str) -> None:
        typer.echo(f"Review: {link}")
        typer.echo("Each correction is saved at once. Press Ctrl-C to finish.", err=True)
        if browser:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    serve(run, port, minutes, announce)
    typer.echo(f"Report: {run / 'report.html'}")
