"""Adapting, and the quick fit, on a wheat site and on rice plots that the model never trained on.

Twenty of the field's photos, or half if it has fewer than forty, are counted, and their labels are
entered as checked windows. The model is adapted from that run, and fitted to it, and each way it
counts the field's other photos. The counting error is Σ|count − labels| / Σlabels. The rice labels
are model-labelled. The adapted models are for this measurement alone.
"""

import argparse
import csv
import math
import random
import shutil
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import paddycount
from paddycount.corrections.marks import Mark
from paddycount.corrections.store import Grid
from paddycount.datasets.augment import crop
from paddycount.datasets.dataset import Dataset, LabelledImage
from paddycount.detect.model import DEFAULT, load_model
from paddycount.imagery.raster import Size, Window
from paddycount.review.counted import CountedRun
from paddycount.review.dataset import FEWEST_TO_ADAPT
from paddycount.review.fitting import fit_run
from paddycount.review.windows import cell_window
from paddycount.training.train import train

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "recipes" / "rice"))
import sources  # noqa: E402

CHECKED_WINDOWS = 20


class Trial(NamedTuple):
    elsewhere: Dataset  # what a base model may learn from
    photos: list[list[LabelledImage]]  # the field's windows, by the photo that they are from
    gsd: float | None
    base: str | None = None  # a shipped model that never trained on the field


def wheat_trial(data, site, _work):
    with (data / "wheat/sites.csv").open() as file:
        sites = {row["image"]: row["site"] for row in csv.DictReader(file)}
    splits = paddycount.read_dataset(data / "wheat").splits
    elsewhere = {
        name: [image for image in splits[name] if sites[image.path.name] != site]
        for name in ("train", "val")
    }
    own = [[i] for images in splits.values() for i in images if sites[i.path.name] == site]
    return Trial(Dataset(data / "wheat", elsewhere), own, None)


def rice_trial(data, plots, work):
    """Windows are written at the working resolution.

    The field's are those of rice-boxes alone: one user is one labeller, and the recipe's further
    windows were labelled in another pass.
    """
    elsewhere, own, own_splits = defaultdict(list), defaultdict(list), set()
    (work / "windows").mkdir(parents=True, exist_ok=True)
    for split in ("train", "val"):
        windows = sources.rice_windows(data, split)
        for folder, samples in windows.items():
            rows = [row for row in window_rows(data, split) if row["source"].startswith(folder)]
            for number, (row, sample) in enumerate(zip(rows, samples, strict=True)):
                photo = row["source"]
                size = Size(*sample.pixels.shape[1::-1])
                scaled = crop(sample, Window(0, 0, *size), size.zoomed(sample.zoom))
                path = work / "windows" / f"{Path(photo).stem}-{number}.png"
                Image.fromarray(scaled.pixels).save(path, compress_level=1)
                if path.name.partition("_")[0] not in plots.split("+"):
                    elsewhere[split].append(LabelledImage(path, scaled.boxes))
                elif "split" in row:
                    own[photo].append(LabelledImage(path, scaled.boxes))
                    own_splits.add(split)
    base = DEFAULT if own_splits == {"val"} else None
    return Trial(Dataset(work, dict(elsewhere)), list(own.values()), sources.WORKING_GSD_MM, base)


def window_rows(data, split):
    """The row of each of `sources.rice_windows`, in its order."""
    for table in (data / "rice-boxes/windows.csv", sources.EXTRA_LABELS):
        with table.open() as file:
            yield from (r for r in csv.DictReader(file) if r.get("split", "train") == split)


def split_field(photos, seed):
    """The windows to check, and those of all the other photos."""
    if len(photos) < 2:
        sys.exit("That field is unknown, or has only one labelled photo.")
    photos = random.Random(seed).sample(photos, len(photos))
    count = min(CHECKED_WINDOWS, len(photos) // 2)
    return [photo[0] for photo in photos[:count]], [w for photo in photos[count:] for w in photo]


def check_windows(run_folder, images):
    """The labels play the user. Each image is one window, or several if there would be too few."""
    run, labels = CountedRun(run_folder), {image.path.name: image.boxes for image in images}
    grid = Grid(math.ceil(FEWEST_TO_ADAPT / len(images)), 1)
    for image in run.images.values():
        marks = [Mark("added", tuple(box)) for box in labels[image.path.name].tolist()]
        marks += [Mark("checked", cell_window(image.size, grid, n)) for n in range(grid.columns)]
        run.store.change(image.key, image.name, grid, lambda _, marks=marks: marks)


def counting_error(images, out, **options):
    run = paddycount.count([image.path for image in images], out, **options)
    counts = {Path(row.image).name: row.count for row in run.images}
    true = np.array([len(image.boxes) for image in images])
    return np.abs([counts[image.path.name] for image in images] - true).sum() / true.sum()


def timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def measure(name, trial, base, work, options):
    checked, others = split_field(trial.photos, options.seed)
    if not (base := base or trial.base):
        budget = options.base_epochs
        base = train(trial.elsewhere, work / "base", init="none", epochs=budget, gsd=trial.gsd).path
    work /= "adapting"
    shutil.rmtree(work, ignore_errors=True)
    paddycount.count([image.path for image in checked], work / "run", model=base, gsd=trial.gsd)
    check_windows(work / "run", checked)
    result, seconds = timed(paddycount.adapt, work / "run", work / "model", minutes=options.minutes)
    _, fit_seconds = timed(fit_run, work / "run")
    run = CountedRun(work / "run")
    fit, zoom_factor = run.corrections.fits[run.model], run.settings.zoom_factor
    threshold = max(fit.threshold, load_model(base).threshold / 2)

    error = partial(counting_error, others, gsd=trial.gsd)
    before = error(work / "before", model=base)
    fitted = error(work / "fitted", model=base, threshold=threshold, zoom_factor=zoom_factor)
    after = error(work / "after", model=result.model.path)
    print(
        f"| {name} | {len(checked)} | {len(others)} | {before:.3f} | {fitted:.3f} | {after:.3f} "
        f"| {fit.threshold:.2f}, {zoom_factor:g}, {fit.error_after:.3f}, {fit_seconds:.0f} s "
        f"| {result.error_before:.3f} to {result.error_after:.3f} "
        f"| {result.box_error_before:.3f} to {result.box_error_after:.3f} "
        f"| {'new' if result.is_better else 'initial'}, {seconds:.0f} s |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument(
        "--work", type=Path, default=ROOT / "runs" / "adapt", help="keeps the bases"
    )
    parser.add_argument("--only", choices=("wheat", "rice"))
    parser.add_argument("--wheat-site", default="arvalis_1")
    parser.add_argument(
        "--rice-plot", default="J1B265+J2N385", help="one, or several joined by +; val's by default"
    )
    parser.add_argument("--wheat-base", type=Path, help="a model trained without that site")
    parser.add_argument("--rice-base", type=Path, help="for a plot that is not in val")
    parser.add_argument("--base-epochs", type=float, default=10, help="to train a base not given")
    parser.add_argument("--minutes", type=float, default=3, help="to adapt")
    parser.add_argument("--seed", type=int, default=0, help="chooses the windows to check")
    options = parser.parse_args()
    print(
        "| Field | Checked | Other images | Error before | After the fit | After adapting "
        "| Fit: threshold, zoom, cross-validated error, time "
        "| Adapting, held out: counting error | Box error | Kept |\n" + "|---" * 10 + "|"
    )
    for kind, prepare, field, base in (
        ("wheat", wheat_trial, options.wheat_site, options.wheat_base),
        ("rice", rice_trial, options.rice_plot, options.rice_base),
    ):
        if options.only in (None, kind):
            work = options.work / f"{kind}-{field}"
            measure(f"{kind} {field}", prepare(options.data, field, work), base, work, options)


if __name__ == "__main__":
    main()
