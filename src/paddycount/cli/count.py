"""`paddycount count`: photos and mosaics into counts, densities and a report."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

_SCALE, _PLOTS, _MORE = "Scale (the first one given wins)", "Plots", "Model and machines"
_MOST_ERRORS = 20


def count(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT", help="Photos, folders of them, or orthomosaics.")
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="Folder for the results. Work found there is reused.")
    ],
    gsd: Annotated[
        float | None,
        Option(metavar="MM_PER_PX", help="Size of a pixel on the canopy.", rich_help_panel=_SCALE),
    ] = None,
    distance: Annotated[
        float | None,
        Option(metavar="M", help="From the camera down to the panicles.", rich_help_panel=_SCALE),
    ] = None,
    canopy_height: Annotated[
        float | None,
        Option(metavar="M", help="Of the panicles above take-off level.", rich_help_panel=_SCALE),
    ] = None,
    plots: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="GeoPackage, shapefile, GeoJSON or KML. A recount keeps them, until `none`.",
            rich_help_panel=_PLOTS,
        ),
    ] = None,
    cameras: Annotated[
        list[Path] | None,
        Option(
            metavar="PROJECT",
            help="Place the photos by an OpenDroneMap, Metashape, Pix4D or BlocksExchange project, "
            "in place of GPS. Repeat it for several. A recount keeps them, until `none`.",
            rich_help_panel=_PLOTS,
        ),
    ] = None,
    plot_buffer: Annotated[
        float | None,
        Option(metavar="M", help="Leave out this much of each border.", rich_help_panel=_PLOTS),
    ] = None,
    plot_id: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of plot IDs.", rich_help_panel=_PLOTS)
    ] = None,
    plot_layer: Annotated[
        str | None, Option(metavar="NAME", help="The layer of plots.", rich_help_panel=_PLOTS)
    ] = None,
    align: Annotated[
        bool | None,
        Option(
            "--align/--no-align",
            help="Fit a grid that clearly misses the crop.",
            show_default="align",
            rich_help_panel=_PLOTS,
        ),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME_OR_FILE",
            help="A shipped model, or yours. A recount keeps it.",
            rich_help_panel=_MORE,
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="SCORE",
            help="The least score that counts.",
            show_default="the model's",
            rich_help_panel=_MORE,
        ),
    ] = None,
    zoom_factor: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Enlarge the images for the model. The review fits it, and a recount keeps it.",
            show_default="1",
            rich_help_panel=_MORE,
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="A Dask scheduler to count on.", rich_help_panel=_MORE),
    ] = None,
    watch: Annotated[
        bool,
        Option("--watch", help="Count photos as they land, until Ctrl-C.", rich_help_panel=_MORE),
    ] = False,
) -> None:
    """Count panicles, and write tables, map layers and a report.

    Exits with 0 if every input was read, 1 if some could not be, and 2 for a wrong call.
    """
    if "numpy" not in sys.modules:  # a process of its own, and no program that calls this
        _start_quickly(model)
    from paddycount.survey import pipeline as survey
    from paddycount.survey.summary import summarise

    if watch:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # how a service is stopped
        typer.echo("Watching for photos. Press Ctrl-C to finish.", err=True)
    with _progress_bar() as progress:
        run = survey.count(
            inputs,
            out,
            model=model,
            gsd=gsd,
            distance=distance,
            canopy_height=canopy_height,
            cameras=cameras,
            plots=plots,
            plot_buffer=plot_buffer,
            plot_id=plot_id,
            plot_layer=plot_layer,
            align=align,
            threshold=threshold,
            zoom_factor=zoom_factor,
            cluster=cluster,
            watch=watch,
            progress=progress,
        )
    for line in (*summarise(run), f"Report: {out / 'report.html'}"):
        typer.echo(line)
    for error in run.errors[:_MOST_ERRORS]:
        typer.echo(f"paddycount: {error}", err=True)
    if len(run.errors) > _MOST_ERRORS:
        typer.echo(f"paddycount: and {len(run.errors) - _MOST_ERRORS} more: see run.json", err=True)
    raise typer.Exit(1 if run.errors else 0)


def _start_quickly(model: str | None) -> None:
    """Loading is most of one photo's time, so the networks load beside the other imports."""
    # Counting fills the cores itself. OpenBLAS's threads would only spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # imports make much that lasts, and no garbage
    from paddycount.detect.ahead import load_ahead

    load_ahead(model)
    import_module("paddycount.survey.pipeline")
    gc.freeze()
    gc.enable()


@contextmanager
def _progress_bar() -> Iterator[Callable[[float, int], None] | None]:
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(_drawn_bar()))

        def show(done: float, total: int) -> None:
            # One photo is counted in less time than the bar takes to load.
            if total != 1 or 0 < done < 1 or bar.cache_info().currsize:
                bar()(done, total)

        yield show if sys.stderr.isatty() else None


@contextmanager
def _drawn_bar() -> Iterator[Callable[[float, int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task("Counting", total=None)

        def show(done: float, total: int) -> None:
            step = "Counting" if done < total else "Mapping and writing"
            bar.update(task, completed=done, total=total, description=step)

        yield show
