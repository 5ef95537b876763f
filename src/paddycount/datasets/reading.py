"""Reading labels of any format, with their images, into a dataset."""

import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from paddycount.datasets.classes import panicle_classes
from paddycount.datasets.cleaning import clean_boxes
from paddycount.datasets.dataset import SPLITS, UNSPLIT, Dataset, LabelledImage
from paddycount.datasets.finding import ImageFinder, split_of_folders
from paddycount.datasets.label_files import FORMATS, read_labels
from paddycount.datasets.splitting import leak_notes
from paddycount.datasets.tally import Tally
from paddycount.detect.runtime import usable_cores
from paddycount.errors import InputError, UsageError
from paddycount.imagery.photo import open_photo

_LABEL_FOLDERS = {"annotation", "annotations", "ann", "labels", "json", "xml"}


def read_dataset(
    source: str | Path, classes: Sequence[str] = (), images: str | Path | None = None
) -> Dataset:
    """Read a label file or a folder. What fails is left out and listed, unless all of it does.

    `classes` are those that mean a panicle, where the names leave doubt. `images` is the folder
    of the images, where they do not lie with their labels.
    """
    for given in filter(None, (source, images)):
        if not Path(given).exists():
            raise UsageError(f"{given}: no such file or folder")
    path, tally = _absolute(source), Tally()
    entries = read_labels(path, tally)
    chosen = panicle_classes(
        Path(source), entries, [classes] if isinstance(classes, str) else classes
    )
    finder = ImageFinder(_absolute(images) if images else _home(path), tally)

    splits: dict[str, dict[Path, LabelledImage]] = defaultdict(dict)
    named: set[Path] = set()
    disputed: set[Path] = set()  # labelled twice, differently: neither can be trusted
    for entry in entries:
        try:
            image, split = entry.image, entry.split
            if not isinstance(image, Path):
                image = finder.find(image, entry.origin, split)
                named.add(image)
                split = split or split_of_folders(image, path)
            boxes = clean_boxes(entry, open_photo(image), chosen, tally)
            if boxes is not None:
                first = splits[split or UNSPLIT].setdefault(image, LabelledImage(image, boxes))
                if not np.array_equal(first.boxes, boxes):
                    disputed.add(image)
                    raise InputError(f"{entry.origin}: {image} already has other labels")
        except InputError as error:
            tally.unread.append(str(error))
    kept = {name: {p: some[p] for p in some if p not in disputed} for name, some in splits.items()}
    splits = {name: some for name, some in kept.items() if some}
    if not splits:
        raise InputError(
            _why_empty(Path(source), tally, bool(entries) and not named and not images)
        )

    if named and path.is_dir():
        for image in finder.unlabelled(named):
            tally.add("Images left out for having no labels", image)
    if len(splits) > 1:
        in_splits = {image for name in SPLITS for image in splits.get(name, ())}
        for image in splits.pop(UNSPLIT, {}):
            tally.add("Images left out for being in no split", image, image not in in_splits)
    ordered = {name: list(splits[name].values()) for name in (*SPLITS, UNSPLIT) if name in splits}
    for name, some in ordered.items():
        which = "Images" if name == UNSPLIT else f"Images of {name}"
        for empty in (one for one in some if not len(one.boxes)):
            tally.add(f"{which} with no box, taken to show no panicle", empty.path)
    return Dataset(Path(source), ordered, tally.notes() + leak_notes(ordered), tally.unread)


def without_damaged(dataset: Dataset, *splits: str) -> Dataset:
    """Move the images that do not decode to `unread`: reading labels looks only at headers.

    `splits` are those to check, by default all.
    """
    paths = [image.path for name in splits or dataset.splits for image in dataset.split(name)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        found = zip(paths, pool.map(_damage, paths), strict=True)
        damage = {path: cause for path, cause in found if cause}
    kept = {n: [i for i in some if i.path not in damage] for n, some in dataset.splits.items()}
    tally = Tally(unread=list(damage.values()))
    if not any(kept[name] for name in splits or kept):
        raise InputError(_why_empty(dataset.source, tally, images_missing=False))
    return Dataset(
        dataset.source,
        {name: some for name, some in kept.items() if some},
        dataset.notes + tally.notes(),
        dataset.unread + tally.unread,
    )


def _damage(path: Path) -> str | None:
    try:
        open_photo(path).whole(1 / 8)
    except InputError as error:
        return str(error)
    return None


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (links keep their names)


def _home(source: Path) -> Path:
    """The folder that a source's images are looked for in."""
    folder = source if source.is_dir() else source.parent
    return folder.parent if folder.name.lower() in _LABEL_FOLDERS else folder


def _why_empty(source: Path, tally: Tally, images_missing: bool) -> str:
    if tally.unread:
        more = f" (and {len(tally.unread) - 1:,} more)" if len(tally.unread) > 1 else ""
        advice = ". If the images are elsewhere, give `dataset` their folder with --images."
        return f"{tally.unread[0]}{more}{advice if images_missing else ''}"
    return " ".join([f"{source}: found no image with boxes in {FORMATS} form.", *tally.notes()])
