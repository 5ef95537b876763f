"""YOLO: one text file an image, in shares of its size, with or without a data.yaml."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from paddycount.datasets.dataset import FORMAT, FORMAT_KEY
from paddycount.datasets.finding import files_under, images_under
from paddycount.datasets.formats.annotation import Annotation, ImageLabels, around, bounds
from paddycount.datasets.names import Locator, StemIndex, folded, written_path
from paddycount.datasets.parsing import label_bytes, parsing, text_lines
from paddycount.datasets.split_names import split_named
from paddycount.datasets.tally import Tally
from paddycount.errors import InputError

_NAME_FILES = ("classes.txt", "obj.names", "labels/classes.txt")
_NOT_LABELS = re.compile("classes$|readme|licen[cs]e")
_BLANK = ("", "~", "null", "None")
_MOST_SHARE = 2  # beyond any rounding or overhang: the numbers are pixels


def read_layout(path: Path) -> dict[str, Any]:
    """Every value stays text, so that a class `no` or a folder `007` keeps its name."""
    with parsing(path):
        layout = yaml.load(label_bytes(path), yaml.BaseLoader)
    return layout if isinstance(layout, dict) else {}


def read_yaml(path: Path, images_elsewhere: bool, tally: Tally) -> Iterator[ImageLabels]:
    """A `download` key, which other tools run as a script, is never looked at."""
    layout, locator = read_layout(path), Locator()
    splits = [(split, value) for key, value in layout.items() if (split := split_named(key))]
    if not splits:
        raise InputError(f"{path}: names no train, val or test images")
    with parsing(path):
        if int(layout.get(FORMAT_KEY, FORMAT)) > FORMAT:
            raise ValueError(f"dataset format {layout[FORMAT_KEY]} needs a newer paddycount")
        names, pose = _class_names(layout.get("names", [])), "kpt_shape" in layout
        items = [
            (split, item)
            for split, value in splits
            for item in (value if isinstance(value, list) else [value])
            if item not in _BLANK
        ]
        bases, places = _places(path, layout.get("path", ""), [i for _, i in items], locator)
        own = Tally()
        listed = [_images(place, bases, locator, own) if place else [] for place in places]
        if images_elsewhere and not any(listed):  # an export without its images
            yield from read_folder(path.parent, True, tally, names)
            return
        tally.take_in(own)
        for (split, item), place, images in zip(items, places, listed, strict=True):
            if place is None:
                tally.remarks.append(f"{path.name} lists {item} for {split}: it is missing.")
                continue
            pairs = _paired(images, locator, tally)
            for spare in _spare_labels(pairs) if place.is_dir() else ():
                tally.add("Text files left out for having no image", spare)
            for image, label in pairs:
                for labels in _read_file(image, label, names, pose, tally):
                    yield replace(labels, split=split)


def read_folder(
    root: Path, images_elsewhere: bool, tally: Tally, names: dict[int, str] | None = None
) -> Iterator[ImageLabels]:
    """As labelImg, Label Studio and CVAT export it: images, text files and a list of classes."""
    own = Tally()
    found = _paired(images_under(root, tally), Locator(), own)
    pairs: list[tuple[Path | list[str], Path]] = [*found]
    texts = set(filter(_may_hold_labels, files_under(root, ".txt")))
    if texts and (images_elsewhere or not found):  # their images are looked for by name
        texts -= {label for _, label in found}
        pairs += [([f"{text.stem}.jpg"], text) for text in sorted(texts)]
    else:
        tally.take_in(own)
        for spare in _spare_labels(found):
            tally.add("Text files left out for having no image", spare)
    folders = [root, *(label.parent for _, label in pairs[:1])]
    listings = (folder / name for folder in folders for name in _NAME_FILES)
    if not names and (listing := next(filter(None, map(Locator().existing, listings)), None)):
        with parsing(listing):
            names = _class_names(list(filter(None, text_lines(listing))))
    for image, label in pairs:
        yield from _read_file(image, label, names or {}, False, tally)


def _class_names(names: Any) -> dict[int, str]:
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    if isinstance(names, str):
        return {0: names} if names else {}
    return {int(number): name.strip() for number, name in pairs}


def _places(
    layout_file: Path, prefix: str, items: Sequence[str], locator: Locator
) -> tuple[list[Path], list[Path | None]]:
    """Where each item lies, and the folders that paths start from.

    The file may lie in a subfolder of its set. All items are taken from the nearest folder that
    has any, or a missing split could be borrowed from a neighbouring set.
    """
    for folder in layout_file.parents[:3]:
        bases = [folder / Path(written_path(prefix)).expanduser(), folder]
        places = []
        for item in items:
            # A last part alone says too little, unless it names the split.
            fewest = 1 if split_named(written_path(item).name) else 2
            whole = str(written_path(prefix) / written_path(item))
            places.append(
                locator.locate(whole, [folder], fewest) or locator.locate(item, bases, fewest)
            )
        if any(places):
            break
    return bases, places


def _images(place: Path, bases: Sequence[Path], locator: Locator, tally: Tally) -> list[Path]:
    if place.is_dir():
        return images_under(place, tally)
    if place.suffix.lower() != ".txt":
        return [place]
    with parsing(place):
        lines = [line for line in text_lines(place) if line and not line.startswith("#")]
    found = {line: locator.locate(line, [place.parent, *bases]) for line in lines}
    tally.unread += [f"{place}: {line} is missing" for line, path in found.items() if not path]
    return [path for path in found.values() if path]


def _may_hold_labels(text: Path) -> bool:
    return not _NOT_LABELS.match(folded(text.stem)) and not split_named(text.stem)


def _texts(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[tT][xX][tT]"))


def _label_folders(folder: Path, locator: Locator) -> list[Path]:
    """`labels` for the last `images` in its path; else the images' folder, or one inside it."""
    parts = folder.parts
    at = [n for n, part in enumerate(parts) if folded(part) in ("images", "jpegimages")]
    mirrored = [Path(*parts[:n], "labels", *parts[n + 1 :]) for n in at[-1:]]
    return list(filter(None, map(locator.existing, [*mirrored, folder, folder / "labels"])))


def _paired(images: list[Path], locator: Locator, tally: Tally) -> list[tuple[Path, Path]]:
    """An image with no label file of its very name takes those whose names could be its own."""
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for image in images:
        by_folder[image.parent].append(image)
    labels: dict[Path, list[Path]] = defaultdict(list)
    for folder, inside in by_folder.items():
        texts = [text for place in _label_folders(folder, locator) for text in _texts(place)]
        by_stem = {text.stem: text for text in reversed(texts)}
        labels |= {image: [by_stem[image.stem]] for image in inside if image.stem in by_stem}
        others = StemIndex(image for image in inside if image not in labels)
        for stem in sorted(by_stem.keys() - {image.stem for image in inside}):
            for image in others.named(stem):
                labels[image].append(by_stem[stem])
    for image in images:
        tally.add("Images left out for having no label file", image, not labels[image])
    return [(image, label) for image in images for label in labels[image]]


def _spare_labels(pairs: list[tuple[Path, Path]]) -> list[Path]:
    used = {label for _, label in pairs}
    texts = (text for folder in sorted({label.parent for label in used}) for text in _texts(folder))
    return [text for text in texts if text not in used and _may_hold_labels(text)]


def _read_file(
    image: Path | list[str],
    label: Path,
    names: dict[int, str],
    pose: bool,
    tally: Tally,
) -> Iterator[ImageLabels]:
    """One bad line loses the image: its panicle would otherwise be taught as background."""
    shapes = []
    try:
        with parsing(label):
            for number, line in enumerate(text_lines(label), 1):
                if words := line.partition("#")[0].split():
                    try:
                        shapes.append(_shape(words[:5] if pose else words, names))
                    except ValueError as error:
                        raise ValueError(f"line {number}: {error}") from error
    except InputError as error:
        tally.unread.append(str(error))
    else:
        yield ImageLabels(label, image, shapes, "shares", classes=tuple(names.values()))


def _shape(words: list[str], names: dict[int, str]) -> Annotation:
    class_number, *values = map(float, words)
    if not class_number.is_integer():
        raise ValueError(f"{words[0]} is not a class number")
    label = names.get(int(class_number), str(int(class_number)))
    if len(values) < 4 or (len(values) > 5 and len(values) % 2):
        raise ValueError(f"{len(words)} numbers are neither a box nor a polygon")
    is_box = len(values) <= 5  # a fifth is a score or a track's number
    if not all(abs(value) <= _MOST_SHARE for value in (values[:4] if is_box else values)):
        raise ValueError("coordinates must be shares of the image's size, from 0 to 1")
    if is_box:
        return Annotation(label, "box", around(*values[:4]))
    return Annotation(label, "polygon", bounds(values))
