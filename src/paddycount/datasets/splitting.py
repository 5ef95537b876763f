"""Splitting by source photo: tiles and copies of one photo share pixels, so they stay together."""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from paddycount.datasets.dataset import SPLITS, UNSPLIT, Dataset, LabelledImage, LabelledMosaic
from paddycount.errors import UsageError
from paddycount.tables.ids import plain_name

Shares = tuple[float, float, float]  # of train, val and test
PAPER_SHARES = (8, 1, 1)
# What `dataset` and Roboflow add to a photo's name.
_ADDED = re.compile(r"(_x\d+_y\d+|_aug\d+|_sr|(_[A-Za-z]{3,4})?\.rf\.[0-9a-zA-Z]+)+$")


def source_photos(paths: Sequence[Path]) -> dict[Path, str]:
    """A name for each image's photo. Unmarked namesakes, as in two card folders, stay apart."""
    stems = {path: _ADDED.sub("", plain_name(path.stem)) for path in paths}
    derived = {stem for path, stem in stems.items() if stem != plain_name(path.stem)}
    return {path: stem if stem in derived else str(path) for path, stem in stems.items()}


def leak_notes(splits: Mapping[str, Sequence[LabelledImage]]) -> list[str]:
    # Each split takes its own patches of a mosaic.
    splits = {n: [i for i in splits[n] if not isinstance(i, LabelledMosaic)] for n in splits}
    photos = source_photos([image.path for images in splits.values() for image in images])
    seen = {name: {photos[image.path] for image in splits.get(name, ())} for name in SPLITS}
    return [
        f"Photos in both train and {name}, which flatters its figures: {len(shared):,}. "
        "`dataset --split 8:1:1` splits afresh."
        for name in SPLITS[1:]
        if (shared := seen["train"] & seen[name])
    ]


def split_by_photo(dataset: Dataset, shares: Shares, seed: int = 0) -> Dataset:
    """Deal all photos out afresh. A split with a share gets a photo with boxes while any last."""
    if len(shares) != 3 or shares[0] <= 0 or not all(0 <= s < float("inf") for s in shares):
        raise UsageError(f"A split is three shares such as 8:1:1, the first above 0, not {shares}")
    images = {image.path: image for some in dataset.splits.values() for image in some}
    photos = source_photos(list(images))
    boxed = {photos[path] for path, image in images.items() if len(image.boxes)}
    rng, dealt = random.Random(seed), dict.fromkeys(photos.values(), "train")
    for least, group in ((1, sorted(boxed)), (0, sorted(dealt.keys() - boxed))):
        rng.shuffle(group)
        sizes = [max(least, round(len(group) * s / sum(shares))) if s else 0 for s in shares]
        for name, size in zip(SPLITS[1:], sizes[1:], strict=True):
            dealt |= {group.pop(): name for _ in range(min(size, len(group) - 1))}

    splits = {
        name: [image for path, image in images.items() if dealt[photos[path]] == name]
        for name in SPLITS
        if name in dealt.values()
    }
    sizes_text = ", ".join(f"{list(dealt.values()).count(name):,} {name}" for name in splits)
    lacking = [name for name, s in zip(SPLITS, shares, strict=True) if s and name not in splits]
    too_few = f" There are too few for {' or '.join(lacking)}." if lacking else ""
    stale = leak_notes(dataset.splits)
    notes = [note for note in dataset.notes if note not in stale]
    return replace(
        dataset, splits=splits, notes=[*notes, f"Split by photo: {sizes_text}.{too_few}"]
    )


def with_splits(dataset: Dataset, seed: int = 0) -> Dataset:
    """The set's own splits, if it has several that share no file; else the paper's 8:1:1."""
    paths = [image.path for images in dataset.splits.values() for image in images]
    if len(dataset.splits) > 1 and len(set(paths)) == len(paths):
        return dataset
    return split_by_photo(dataset, PAPER_SHARES, seed)


def with_validation(dataset: Dataset) -> Dataset:
    """A set with no splits gives up a tenth of its photos, the same whatever the training seed."""
    return split_by_photo(dataset, (9, 1, 0)) if UNSPLIT in dataset.splits else dataset
