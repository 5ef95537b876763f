"""The entry point: gathers the commands, and turns errors into messages and exit statuses."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from paddycount import __version__
from paddycount.cli.count import count
from paddycount.cli.dataset import dataset, experiments
from paddycount.cli.demo import demo
from paddycount.cli.export import export
from paddycount.cli.models import evaluate, info, train
from paddycount.cli.plain_count import plain_count_arguments
from paddycount.cli.plots import plots
from paddycount.cli.review import review
from paddycount.cli.season import season
from paddycount.cli.yields import yield_
from paddycount.errors import PaddycountError, UsageError

_INTERRUPTED = 130  # the status into which Typer turns Ctrl-C

app = typer.Typer(
    help="Count rice panicles in drone photos and orthomosaics.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(count)
app.command()(plots)
app.command("yield")(yield_)
app.command()(season)
app.command()(review)
app.command()(dataset)
app.command()(train)
app.command()(evaluate)
app.command()(experiments)
app.command()(info)
app.command()(export)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"paddycount {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    pass


def _run() -> None:
    if (arguments := plain_count_arguments(sys.argv[1:])) is None:
        app()
        return
    try:
        count(**arguments)
    except typer.Exit as stop:
        sys.exit(stop.exit_code)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def main() -> None:
    atexit.register(gc.freeze)  # or Python's last sweeps for garbage take a tenth of a second
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A code page that lacks a name's letters, or "²", must not fail finished work.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run()
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            typer.echo("Stopped. Finished work is kept: the same command resumes.", err=True)
        raise
    except (PaddycountError, OSError) as error:
        typer.echo(f"paddycount: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
