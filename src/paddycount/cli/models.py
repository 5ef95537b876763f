"""The commands that make and judge models: train, evaluate and info."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from paddycount.errors import UsageError, needs_extra

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A data.yaml, or other labelled images.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ModelName = Annotated[
    str | None, typer.Option(metavar="NAME_OR_FILE", help="swift (the default), cblp, or a file.")
]
Arch = Annotated[
    str | None,
    typer.Option(help="swift, cblp, yolo11n, or yolo11n with any of +cfcglu, +bifpn, +ldsdh."),
]


def train(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="Labelled images, or a reviewed run's folder.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where model.onnx is left.")],
    arch: Arch = None,
    loss: Annotated[
        str | None, typer.Option(help="piouv2 (the default), ciou, giou, siou, mpdiou or wiouv3.")
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL|none", help="The shipped weights, or a run's own.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Budget: 10, or 3 for a run.")] = None,
    epochs: Annotated[float | None, typer.Option(help="Budget, in passes over the data.")] = None,
    recipe: Annotated[str, typer.Option(help="default, or paper (640 px, SGD).")] = "default",
    gsd: Annotated[
        float | None, typer.Option(metavar="MM_PER_PX", help="The images' scale, if known.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    devices: Annotated[int, typer.Option(min=1, help="GPUs, or processes on a CPU.")] = 1,
) -> None:
    """Train a model on labelled images. The same command resumes a stopped run."""
    from rich.console import Console
    from rich.progress import Progress

    from paddycount.datasets.reading import read_dataset, without_damaged
    from paddycount.survey.folder import has_store

    with needs_extra("train"):
        from paddycount.review.adapting import adapt
        from paddycount.training import train as training
        from paddycount.training.adaptation import Adaptation

    labelled = None if has_store(data) else without_damaged(read_dataset(data))
    with Progress(console=Console(stderr=True, markup=False), transient=True) as bar:
        task = bar.add_task("Training", total=1)

        def show(spent: float, row: Mapping[str, float]) -> None:
            if "val_map50" in row:
                bar.update(task, description=f"Training, val mAP@0.5 {row['val_map50']:.3f}")
            bar.update(task, completed=spent)

        learn = partial(training.train, labelled) if labelled else partial(adapt, data)
        outcome = learn(
            out,
            arch=arch,
            loss=loss,
            init=init,
            minutes=minutes,
            epochs=epochs,
            recipe=recipe,
            gsd=gsd,
            seed=seed,
            devices=devices,
            progress=show,
            say=bar.console.print,
        )
    if isinstance(outcome, Adaptation):
        model = outcome.model
        typer.echo(
            f"Counting error on {outcome.held_out} windows that it did not train on: "
            f"{outcome.error_before:.1%} before, {outcome.error_after:.1%} after.\n"
            f"Missed and false boxes: {outcome.box_error_before:.1%} before, "
            f"{outcome.box_error_after:.1%} after.\n"
            f"Kept the {'new' if outcome.is_better else 'initial'} model."
        )
    else:
        model = outcome
        _show(model.card, as_json=False)
    typer.echo(f"\nCount with it: paddycount count PHOTOS --out RUN --model {model.path}")
    raise typer.Exit(1 if labelled and labelled.unread else 0)


def evaluate(
    data: Data,
    model: ModelName = None,
    split: Annotated[str | None, typer.Option(help="By default val, else test.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Leave a page of curves and worst images.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model's precision, recall, mAP and counting error on labelled images."""
    from paddycount.evaluation import scoring as evaluation

    result = evaluation.evaluate(data, model, split)
    for note in result.notes:
        typer.echo(note, err=True)
    _show({"split": result.split, "images": len(result.images), **result.scores.figures()}, as_json)
    if out:
        from paddycount.evaluation.page import write_evaluation

        say = partial(typer.echo, err=True)
        say(f"The curves are in {write_evaluation(result, out, say)}")
    raise typer.Exit(1 if result.unread else 0)


def info(arch: Arch = None, model: ModelName = None, as_json: AsJson = False) -> None:
    """Print a model's card, or an architecture's size (fused, at 640 × 640)."""
    if arch and model:
        raise UsageError("Give --arch or --model, not both")
    if arch:
        with needs_extra("train"):
            from paddycount.nn.network import build_network, measure
        _show({"arch": arch, **measure(build_network(arch))}, as_json)
    else:
        from paddycount.detect.model import load_model

        _show(load_model(model).describe(), as_json)


def _show(facts: Mapping[str, object], as_json: bool) -> None:
    from paddycount.evaluation.held_out import CARD_KEY

    facts = {key: value for key, value in facts.items() if key != CARD_KEY}
    if as_json:
        typer.echo(json.dumps(facts))
    else:
        import yaml

        rounded = {k: round(v, 4) if isinstance(v, float) else v for k, v in facts.items()}
        typer.echo(yaml.safe_dump(rounded, sort_keys=False, allow_unicode=True), nl=False)
