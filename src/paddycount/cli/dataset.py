"""`paddycount dataset` and `paddycount experiments`: a researcher's own labels."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from paddycount.cli.models import Data
from paddycount.errors import UsageError

Weights = Annotated[
    str | None,
    Option(
        metavar="FILE|download",
        help="Real-ESRGAN's weights: a file, or 'download' for the authors' (67 MB).",
    ),
]


def dataset(
    source: Annotated[
        Path,
        Argument(
            metavar="SOURCE",
            help="Labels: YOLO, COCO, VOC, LabelMe, CVAT, Label Studio, CSV or a GIS layer.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    classes: Annotated[
        list[str] | None,
        Option("--class", metavar="NAME", help="A class that means a panicle; may be repeated."),
    ] = None,
    images: Annotated[
        Path | None,
        Option(metavar="DIR|FILE", help="The images or mosaic, if not with the labels."),
    ] = None,
    layer: Annotated[str | None, Option(metavar="NAME", help="In a GeoPackage of several.")] = None,
    tile: Annotated[int, Option(metavar="PX", help="0 leaves photos whole.")] = 512,
    overlap: Annotated[float, Option(metavar="SHARE", help="Of neighbouring tiles.")] = 0.1,
    split: Annotated[
        str | None,
        Option(
            metavar="TRAIN:VAL:TEST",
            help="Split afresh, by photo. By default the set's own splits, or else 8:1:1.",
        ),
    ] = None,
    drop_empty: Annotated[
        bool, Option("--drop-empty", help="Leave out tiles with no box: for part-labelled photos.")
    ] = False,
    augment: Annotated[
        int, Option(metavar="N", help="Augmented copies of each training tile.")
    ] = 0,
    super_resolve: Weights = None,
    super_scale: Annotated[
        int, Option(metavar="N", help="Size of the super-resolved copies: 1 to 4 times.")
    ] = 1,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Turn labelled photos into tiles for training, as YOLO and COCO. The same command resumes."""
    from paddycount.datasets.making import PAGE_FILE, make_dataset

    with _progress() as progress:
        made = make_dataset(
            source,
            out,
            classes=classes or (),
            images=images,
            layer=layer,
            tile=tile,
            overlap=overlap,
            split=None if split is None else _shares(split),
            drop_empty=drop_empty,
            augment=augment,
            super_resolve=super_resolve,
            super_scale=super_scale,
            seed=seed,
            progress=progress,
        )
    for note in made.notes:
        typer.echo(note, err=True)
    for name, tiles in made.splits.items():
        boxes = sum(len(tile.boxes) for tile in tiles)
        typer.echo(f"{name:<5} {len(tiles):>7,} images {boxes:>9,} boxes")
    typer.echo(f"Check the boxes in {out / PAGE_FILE}, then: paddycount train {out} --out MODEL")
    raise typer.Exit(1 if made.unread else 0)


def experiments(
    data: Data,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    epochs: Annotated[float, Option(help="The budget of each of the 21 runs.")] = 20,
    recipe: Annotated[str, Option(help="default, or paper (640 px, SGD).")] = "default",
    tables: Annotated[
        list[str] | None,
        Option("--table", metavar="1|2|3|counting", help="Only this table; may be repeated."),
    ] = None,
    super_resolve: Weights = None,
    super_every: Annotated[
        int, Option(metavar="N", help="Super-resolve every Nth training image.")
    ] = 3,
    originals: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Smaller files, by the same names, that images were enlarged from."
        ),
    ] = None,
) -> None:
    """Repeat the paper's Tables 1 to 3 and counting regression. The same command resumes."""
    from paddycount.datasets.reading import read_dataset, without_damaged
    from paddycount.experiments.running import run_experiments

    labelled = without_damaged(read_dataset(data))
    with _progress() as progress:
        page = run_experiments(
            labelled,
            out,
            epochs=epochs,
            recipe=recipe,
            tables=tables or (),
            super_resolve=super_resolve,
            super_every=super_every,
            originals=originals,
            progress=progress,
            say=lambda text: print(text, file=sys.stderr),  # Rich keeps this above its bars
        )
    typer.echo(f"The tables are in {page}, and beside it as CSV.")
    raise typer.Exit(1 if labelled.unread else 0)


def _shares(text: str) -> tuple[float, float, float]:
    try:
        train, val, test = map(float, text.split(":"))
    except ValueError:
        raise UsageError(f"--split takes three shares such as 8:1:1, not {text!r}") from None
    return train, val, test


@contextmanager
def _progress() -> Iterator[Callable[[str, float, float], None]]:
    """A bar for each stage, with the time that it has left."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    # A step may take minutes, so the speed is averaged over far longer than Rich's 30 s.
    with Progress(console=Console(stderr=True), transient=True, speed_estimate_period=3600) as bar:
        tasks: dict[str, TaskID] = {}

        def show(stage: str, done: float, total: float) -> None:
            if stage not in tasks:
                tasks[stage] = bar.add_task(stage, completed=int(done))
            bar.update(tasks[stage], completed=done, total=total)

        yield show
