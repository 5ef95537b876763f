"""`train`: a dataset into a model file, in a folder from which a killed run resumes."""

import math
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

import torch

from paddycount import __version__
from paddycount.datasets.augment import SamplePool
from paddycount.datasets.dataset import Dataset, LabelledImage, fingerprint
from paddycount.datasets.plans import resuming
from paddycount.datasets.reading import read_dataset, without_damaged
from paddycount.datasets.samples import load_samples
from paddycount.datasets.splitting import with_validation
from paddycount.detect.model import (
    DEFAULT,
    SHIPPED,
    WEIGHTS,
    WORKING_GSD_MM,
    Model,
    Settings,
    load_model,
)
from paddycount.errors import InputError, UsageError
from paddycount.evaluation.held_out import card_digests
from paddycount.evaluation.scoring import score_model
from paddycount.exporting.model_file import read_weights
from paddycount.nn.network import Network, build_network, count_parameters
from paddycount.tables.writing import write_csv
from paddycount.training.curves import write_curves
from paddycount.training.finishing import draft, finish
from paddycount.training.fitting import Progress, Row, fit
from paddycount.training.learner import blend
from paddycount.training.recipe import RECIPES, Budget, Recipe
from paddycount.training.zooms import as_they_appear, image_zooms, usual_zoom

DEFAULT_MINUTES = 10
FINE_TUNING_RATE = 0.4  # of the recipe's, so that what the initial model knows is kept
MOST_CHECKED_IMAGES = 200
_RESULTS = ("model.*", "checkpoint.ckpt", "curves.csv", "curves.html")


def train(
    data: str | Path | Dataset,
    out: str | Path,
    *,
    arch: str | None = None,
    loss: str | None = None,
    init: str | Path | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    recipe: str | Recipe = "default",
    gsd: float | None = None,
    zooms: Mapping[Path, float] | None = None,
    keep: float = 0,
    seed: int = 0,
    devices: int = 1,
    progress: Progress | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Model:
    """Train a model, and leave it as `out/model.onnx`. The same call resumes a stopped one.

    Args:
        data: Labelled images, in any format that `read_dataset` reads. The model trains on the
            `train` split; `val`, or failing that `train`, sets its counting threshold. A set with
            no splits gives up a tenth of its photos as `val`.
        out: The folder for the model, its curves and its checkpoint.
        arch: The architecture; by default that of `init`.
        loss: The box loss; by default the recipe's.
        init: A model to start from, or "none"; by default the shipped one of that architecture.
        minutes: The budget in time; 10 if neither it nor `epochs` is given.
        epochs: The budget in passes over the images.
        recipe: "default", "paper", or a `Recipe`.
        gsd: The images' scale in mm/px, if it is known.
        zooms: The zoom at which `init` sees each image. The new model then zooms as `init` does.
        keep: The share of `init`'s weights in the result.
        seed: For the initial weights and the augmentation.
        devices: The number of GPUs, or of processes on a CPU.
        progress: Called with the share of the budget spent, and the curves' latest row.
        say: Called with each note for the user.

    Returns:
        The model, with its `path`, `threshold` and `card`.
    """
    out, start = Path(out), _initial_model(init, arch)
    arch = start.settings.arch if start else arch or DEFAULT
    chosen = _recipe(recipe, loss, seed, fine_tuning=start is not None)
    if gsd is not None and not 0.05 <= gsd <= 10:
        raise UsageError(f"--gsd must be between 0.05 and 10 mm/px, not {gsd}")
    torch.manual_seed(seed)
    network = read_weights(start.weights_path, arch) if start else build_network(arch)

    dataset = data if isinstance(data, Dataset) else without_damaged(read_dataset(data))
    dataset = with_validation(dataset)
    images = dataset.split("train")
    if not any(len(image.boxes) for image in images):
        raise InputError(f"{dataset.source}: the train split holds no box")
    for note in dataset.notes:
        say(note)
    if minutes is None and epochs is None:
        minutes = DEFAULT_MINUTES
    Budget(None if epochs is None else math.ceil(epochs), minutes)  # refuse a wrong one early
    plan = {"arch": arch, "init": start and _identity(start), "recipe": asdict(chosen), "gsd": gsd}
    plan |= {"keep": keep} if keep else {}
    budget_and_data = {"minutes": minutes, "epochs": epochs, "data": fingerprint(images)}
    # With several devices, Lightning runs this call again in a process for each further one.
    is_first = os.environ.get("LOCAL_RANK", "0") == "0"
    folder = resuming(out, plan | budget_and_data, "training.json", _RESULTS) if is_first else None
    with folder or nullcontext():
        if (out / "model.onnx").exists():
            say(f"{out} already holds this run, finished.")
            return load_model(out)

        check_split = "val" if dataset.splits.get("val") else "train"
        checked = _spread(dataset.split(check_split), MOST_CHECKED_IMAGES)
        if start and zooms:
            settings = start.settings
            train_zooms, checked_zooms = (
                [zooms[i.path] for i in some] for some in (images, checked)
            )
        else:
            usual = gsd / WORKING_GSD_MM if gsd else usual_zoom(images)
            train_zooms, checked_zooms = (
                [usual] * len(some) if gsd else image_zooms(some, usual)
                for some in (images, checked)
            )
            settings = replace(
                Settings.for_arch(arch),
                working_gsd_mm=WORKING_GSD_MM if gsd else None,
                usual_zoom=usual,
            )
            settings = as_they_appear(settings, images, train_zooms)
        pools = [SamplePool(load_samples(images, train_zooms, out))]

        def validate(candidate: Network) -> Row:
            scores = score_model(draft(candidate, settings), checked, checked_zooms)
            return {} if (map50 := scores.figures()["map50"]) is None else {"val_map50": map50}

        steps = None if epochs is None else math.ceil(epochs * _steps_per_epoch(pools[0], chosen))
        say(f"Training {arch} from {start.name if start else 'scratch'} on {len(images)} images.")
        network, curves = fit(
            network,
            pools,
            chosen,
            Budget(steps, minutes),
            out / "checkpoint.ckpt",
            devices=devices,
            validate=validate if check_split == "val" else None,
            progress=progress,
        )
        if start and keep:
            initial = read_weights(start.weights_path, arch)
            # A run that an earlier release began may have other widths than today's shipped model.
            if count_parameters(initial) == count_parameters(network):
                blend(network, initial, keep)
        card = {
            "summary": f"{arch}, trained by paddycount {__version__} on {len(images)} images.",
            "training": f"{curves[-1]['step']:.0f} steps of {chosen.batch} crops, "
            f"loss {chosen.loss}.",
            "figures_on": f"{len(checked)} images of the {check_split} split, "
            "which set the threshold.",
        }
        if start:
            card |= {"started_from": start.name, "data": start.card.get("data", [])}
        columns = list(dict.fromkeys(name for row in curves for name in row))
        write_csv(out / "curves.csv", columns, curves)
        write_curves(out / "curves.html", curves)
        settings = replace(settings, card=card | card_digests(start, dataset))
        model = finish(out / "model.onnx", network, settings, pools, checked, checked_zooms)
        (out / "checkpoint.ckpt").unlink()
        return model


def _initial_model(init: str | Path | None, arch: str | None) -> Model | None:
    if init == "none" or (init is None and arch not in (None, *SHIPPED)):
        return None
    model = load_model(init or arch)
    if arch not in (None, model.settings.arch):
        raise UsageError(f"--init {init} is a {model.settings.arch} model, but --arch is {arch}")
    return model


def _identity(model: Model) -> str:
    """A shipped model goes by its name, so that a run outlives an upgrade that replaces it."""
    return model.path.stem if model.path.parent == WEIGHTS else model.sha256


def _recipe(recipe: str | Recipe, loss: str | None, seed: int, fine_tuning: bool) -> Recipe:
    if isinstance(recipe, str):
        if recipe not in RECIPES:
            raise UsageError(f"Unknown recipe {recipe!r}: use {' or '.join(RECIPES)}")
        gentler = FINE_TUNING_RATE if fine_tuning and recipe == "default" else 1
        recipe = replace(RECIPES[recipe], learning_rate=RECIPES[recipe].learning_rate * gentler)
    return replace(recipe, loss=(loss or recipe.loss).lower(), seed=seed)


def _spread(images: list[LabelledImage], most: int) -> list[LabelledImage]:
    return images[:: math.ceil(len(images) / most)]


def _steps_per_epoch(source: SamplePool, recipe: Recipe) -> float:
    """An epoch is as many crops as cover the images once, and at least one for each image."""
    crops = (s.pixels.size / 3 * (s.zoom / recipe.crop_px) ** 2 for s in source.samples)
    return sum(max(1, count) for count in crops) / recipe.batch
