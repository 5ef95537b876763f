"""Reading labels of any format, with their images, into a dataset."""

import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from paddycount.datasets.classes import panicle_classes
from paddycount.datasets.cleaning import clean_boxes, read_header
from paddycount.datasets.dataset import SPLITS, UNSPLIT, Dataset, LabelledImage, LabelledMosaic
from paddycount.datasets.finding import ImageFinder
from paddycount.datasets.label_files import FORMATS, read_labels
from paddycount.datasets.split_names import SplitLists, split_of_folders
from paddycount.datasets.splitting import leak_notes
from paddycount.datasets.tally import Tally
from paddycount.detect.runtime import usable_cores
from paddycount.errors import InputError, UsageError
from paddycount.imagery.photo import open_photo

_LABEL_FOLDERS = {"annotation", "annotations", "ann", "labels", "json", "xml"}


def read_dataset(
    source: str | Path,
    classes: Sequence[str] = (),
    images: str | Path | None = None,
    layer: str | None = None,
) -> Dataset:
    """Read labels with their images. What fails is left out and listed, unless all of it does.

    Args:
        source: A label file, or a folder of them.
        classes: Those that mean a panicle, where their names leave doubt.
        images: The images' folder, or the mosaic, if it is not with the labels.
        layer: The layer of boxes, in a GeoPackage that has several.

    Returns:
        `splits`, which lists images by split, each with its `path` and its `boxes` in pixels;
        `notes` on what was converted or dropped; and `unread`, each failed file with its cause.
    """
    for given in filter(None, (source, images)):
        if not Path(given).exists():
            raise UsageError(f"{given}: no such file or folder")
    path, tally = _absolute(source), Tally()
    finder = ImageFinder(_absolute(images) if images else _home(path), bool(images), tally)
    labelled = read_labels(path, layer, finder, tally)
    chosen = panicle_classes(
        Path(source), labelled, [classes] if isinstance(classes, str) else classes
    )
    lists = SplitLists(path) if path.is_dir() and not all(one.split for one in labelled) else None

    splits: dict[str, dict[Path, LabelledImage]] = defaultdict(dict)
    named: set[Path] = set()
    disputed: set[Path] = set()  # labelled twice, differently: neither can be trusted
    for labels in labelled:
        try:
            image, origin = labels.image, labels.origin
            split = labels.split or split_of_folders(origin, path)
            if not isinstance(image, Path):
                image = finder.find(image, origin, split)
                named.add(image)
            if lists and not labels.split:
                split = lists.split_of(image) or lists.split_of(origin) or split
            split = split or split_of_folders(image, finder.root) or UNSPLIT
            header = read_header(image, labels.on_map)
            if (boxes := clean_boxes(labels, header, chosen, tally)) is not None:
                kind = LabelledMosaic if header.is_mosaic else LabelledImage
                if not np.array_equal(
                    splits[split].setdefault(image, kind(image, boxes)).boxes, boxes
                ):
                    disputed.add(image)
                    raise InputError(f"{origin}: {image} already has other labels")
        except InputError as error:
            tally.unread.append(str(error))
    kept = {name: {p: some[p] for p in some if p not in disputed} for name, some in splits.items()}
    splits = {name: some for name, some in kept.items() if some}
    if not splits:
        raise InputError(
            _why_empty(Path(source), tally, bool(labelled) and not named and not images)
        )

    if list(splits) == ["train"] and (path / "obj_train_data").is_dir():
        splits = {UNSPLIT: splits["train"]}  # CVAT's name for the images of a task with no subset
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


def without_mosaics(dataset: Dataset, keep_whole: bool = False) -> Dataset:
    """With an image of each labelled patch in place of its mosaic."""
    if not any(isinstance(i, LabelledMosaic) for some in dataset.splits.values() for i in some):
        return dataset
    from paddycount.datasets.patches import cut_out_patches  # loads the GIS libraries

    return cut_out_patches(dataset, keep_whole)


def without_damaged(dataset: Dataset, *splits: str) -> Dataset:
    """Move the images that do not decode to `unread`: reading labels looks only at headers.

    `splits` are those to check, by default all. Mosaics give way to their labelled patches.
    """
    dataset = without_mosaics(dataset)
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
