"""Adapting to a wheat site, and to a rice plot, that the base model has never seen.

Twenty of the field's images are counted, and their labels are entered as checked windows. The
model is adapted from that run, and both models count the field's other images. The counting error
is Σ|count − labels| / Σlabels. The rice labels are model-labelled.
"""

import argparse
import csv
import random
import shutil
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import paddycount
from paddycount.corrections.marks import Mark
from paddycount.corrections.store import Grid
from paddycount.datasets.augment import crop
from paddycount.datasets.dataset import Dataset, LabelledImage
from paddycount.imagery.raster import Size, Window
from paddycount.review.counted import CountedRun
from paddycount.training.train import train

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "recipes" / "rice"))
import sources  # noqa: E402

CHECKED_WINDOWS = 20


class Trial(NamedTuple):
    elsewhere: Dataset  # what a base model may learn from
    photos: list[list[LabelledImage]]  # the field's windows, by the photo that they are from
    gsd: float | None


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


def rice_trial(data, plot, work):
    """Windows are written at the working resolution.

    The field's are those of rice-boxes alone: one user is one labeller, and the recipe's further
    windows were labelled in another pass.
    """
    elsewhere, own = defaultdict(list), defaultdict(list)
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
                if not path.name.startswith(f"{plot}_"):
                    elsewhere[split].append(LabelledImage(path, scaled.boxes))
                elif "split" in row:
                    own[photo].append(LabelledImage(path, scaled.boxes))
    return Trial(Dataset(work, dict(elsewhere)), list(own.values()), sources.WORKING_GSD_MM)


def window_rows(data, split):
    """The row of each of `sources.rice_windows`, in its order."""
    for table in (data / "rice-boxes/windows.csv", sources.EXTRA_LABELS):
        with table.open() as file:
            yield from (r for r in csv.DictReader(file) if r.get("split", "train") == split)


def split_field(photos, seed):
    """The windows to check, and those of all the other photos."""
    photos, checked = random.Random(seed).sample(photos, len(photos)), []
    while photos and len(checked) < CHECKED_WINDOWS:
        checked.append(photos.pop()[0])
    if not photos:
        sys.exit(f"That field is unknown, or has no more than {CHECKED_WINDOWS} labelled photos.")
    return checked, [window for photo in photos for window in photo]


def check_windows(run_folder, images):
    """The labels play the user, who leaves each image as one checked window."""
    run, labels = CountedRun(run_folder), {image.path.name: image.boxes for image in images}
    for image in run.images.values():
        marks = [Mark("added", tuple(box)) for box in labels[image.path.name].tolist()]
        marks.append(Mark("checked", Window(0, 0, *image.size)))
        run.store.change(image.key, image.name, Grid(1, 1), lambda _, marks=marks: marks)


def counting_error(model, images, gsd, out):
    run = paddycount.count([image.path for image in images], out, model=model, gsd=gsd)
    counts = {Path(row.image).name: row.count for row in run.images}
    true = np.array([len(image.boxes) for image in images])
    return np.abs([counts[image.path.name] for image in images] - true).sum() / true.sum()


def measure(name, trial, base, work, options):
    checked, others = split_field(trial.photos, options.seed)
    if base is None:
        budget = options.base_epochs
        base = train(trial.elsewhere, work / "base", init="none", epochs=budget, gsd=trial.gsd).path
    work /= "adapting"
    shutil.rmtree(work, ignore_errors=True)
    paddycount.count([image.path for image in checked], work / "run", model=base, gsd=trial.gsd)
    check_windows(work / "run", checked)
    start = time.perf_counter()
    result = paddycount.adapt(work / "run", work / "model", minutes=options.minutes)
    seconds = time.perf_counter() - start
    before = counting_error(base, others, trial.gsd, work / "before")
    after = counting_error(result.model.path, others, trial.gsd, work / "after")
    print(
        f"| {name} | {len(others)} | {before:.3f} | {after:.3f} "
        f"| {result.error_before:.3f} to {result.error_after:.3f} "
        f"| {result.box_error_before:.3f} to {result.box_error_after:.3f} "
        f"| {'new' if result.is_better else 'initial'} | {seconds:.0f} |",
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
    parser.add_argument("--rice-plot", default="J1B206")
    parser.add_argument("--wheat-base", type=Path, help="a model trained without that site")
    parser.add_argument("--rice-base", type=Path, help="a model trained without that plot")
    parser.add_argument("--base-epochs", type=float, default=10, help="to train a base not given")
    parser.add_argument("--minutes", type=float, default=3, help="to adapt")
    parser.add_argument("--seed", type=int, default=0, help="chooses the windows to check")
    options = parser.parse_args()
    print(
        "| Field | Other images | Error before | After | Held out: counting error | Box error "
        "| Kept | Seconds |\n|---|---|---|---|---|---|---|---|"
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
