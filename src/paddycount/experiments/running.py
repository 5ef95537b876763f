"""`experiments`: the paper's Tables 1 to 3 and its counting regression, on any dataset."""

import json
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from paddycount.datasets.augment import NO_AUGMENTATION
from paddycount.datasets.dataset import Dataset, LabelledImage, fingerprint
from paddycount.datasets.plans import resuming
from paddycount.datasets.reading import read_dataset, without_damaged
from paddycount.datasets.splitting import with_splits
from paddycount.datasets.super_resolution import (
    Progress,
    Upscaler,
    as_upscaler,
    super_resolve_in_place,
)
from paddycount.detect.model import Model
from paddycount.errors import UsageError, needs_extra
from paddycount.evaluation.scoring import score_model
from paddycount.experiments.paper import TABLES, chosen_tables, runs_for
from paddycount.experiments.tables import PAGE_FILE, write_tables
from paddycount.files import replacing
from paddycount.tables import read_sheet
from paddycount.training.recipe import RECIPES, Recipe


def run_experiments(
    data: str | Path | Dataset,
    out: str | Path,
    *,
    epochs: float,
    recipe: str | Recipe = "default",
    tables: Collection[str] = (),
    super_resolve: str | Path | Upscaler | None = None,
    super_every: int = 3,  # the paper's training set grows from about 1,024 images to 1,536
    originals: str | Path | None = None,
    progress: Progress = lambda *_: None,
    say: Callable[[str], None] = lambda _: None,
) -> Path:
    """Train each of the paper's models from scratch, and write its tables. The same call resumes.

    Args:
        data: Labelled images, in any format that `read_dataset` reads.
        out: A new or empty folder. Its tables are rewritten after each run.
        epochs: Each run's budget.
        recipe: "default", "paper", or a `Recipe`.
        tables: Any of "1", "2", "3" and "counting"; by default all.
        super_resolve: Real-ESRGAN's weights, or "download". Without it two rows are left out,
            and a later call may add them.
        super_every: One training image in this many is super-resolved.
        originals: A folder of smaller files, by the same names, that images were enlarged from.
        progress: Called with the stage, its work done, and its work in all.
        say: Called with each note for the user.

    Returns:
        The path of `tables.md`.
    """
    with needs_extra("train"):
        from paddycount.training.train import train

    out, base = Path(out), RECIPES.get(recipe) if isinstance(recipe, str) else recipe
    if base is None:
        raise UsageError(f"Unknown recipe {recipe!r}: use {' or '.join(RECIPES)}")
    if not 0 < epochs < math.inf:
        raise UsageError(f"--epochs must be more than 0, not {epochs}")
    if super_every < 1:
        raise UsageError(f"--super-every must be 1 or more, not {super_every}")
    if originals and not Path(originals).is_dir():
        raise UsageError(f"{originals}: no such folder of originals")
    wanted = chosen_tables(tables)
    runs = {setup.run_name(seed): (setup, seed) for setup, seed in runs_for(wanted)}
    dataset = with_splits(
        data if isinstance(data, Dataset) else without_damaged(read_dataset(data))
    )
    scored_on = "test" if "test" in dataset.splits else "val"
    training, scored = dataset.split("train"), dataset.split(scored_on)
    upscaler = as_upscaler(super_resolve)
    prints = {name: fingerprint(images) for name, images in dataset.splits.items()}
    setting = [
        f"Each run: {epochs:g} epochs from scratch on {len(training):,} images, in batches of "
        f"{base.batch} crops of {base.crop_px} px. Scored on the {len(scored):,} images of the "
        f"{scored_on} split{', which also set the counting thresholds' * (scored_on == 'val')}."
    ]
    with resuming(out, {"epochs": float(epochs), "recipe": asdict(base), "data": prints}):
        for note in dataset.notes:
            say(note)
        folder, replaced = out / "super-resolved", training[::super_every]
        if upscaler:
            how = {"weights": upscaler.sha256, "every": super_every, "small": bool(originals)}
            with resuming(folder, how, results=["*.jpg"]):
                pass  # only the plan is checked: the outer folder's lock covers this one

        names = (setup.run_name(seed) for setup, seed in runs_for(TABLES))
        files = {name: out / "runs" / name / "figures.json" for name in names}
        results = {
            name: json.loads(path.read_bytes()) for name, path in files.items() if path.exists()
        }
        left = [n for n in runs if n not in results and (upscaler or not runs[n][0].super_resolved)]
        write_tables(out, wanted, results, setting)
        for done, name in enumerate(left):
            (setup, seed), images = runs[name], list(training)
            if upscaler and setup.super_resolved:
                # Replaced, not added, so that an epoch keeps its steps.
                images[::super_every] = super_resolve_in_place(
                    replaced, Path(originals) if originals else None, folder, upscaler, progress
                )
            say(f"Run {done + 1} of {len(left)}: {name}")
            model = train(
                Dataset(dataset.source, dataset.splits | {"train": images}),
                files[name].parent,
                arch=setup.arch,
                loss=setup.loss,
                init="none",
                epochs=epochs,
                recipe=base if setup.augmented else replace(base, augmentation=NO_AUGMENTATION),
                seed=seed,
                progress=partial(_report, progress, done, len(left)),
            )
            results[name] = _figures(model, scored)
            if setup.super_resolved:
                results[name] |= {"super_resolved_images": len(replaced)}
            with replacing(files[name]) as unfinished:
                unfinished.write_text(json.dumps(results[name]))
            write_tables(out, wanted, results, setting)
    return out / PAGE_FILE


def _report(progress: Progress, done: int, total: int, spent: float, _: object) -> None:
    progress("Training", done + spent, total)


def _figures(model: Model, images: Sequence[LabelledImage]) -> dict[str, float | None]:
    steps = read_sheet(model.path.with_name("curves.csv"), ["step"]).numbers("step")[-1]
    sizes = {name: model.card[name] for name in ("parameters", "gflops")}
    return {"steps": steps and round(steps), **score_model(model, images).figures(), **sizes}
