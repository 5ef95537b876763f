"""YOLO: one text file an image, in shares of its size, with or without a data.yaml."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from paddycount.datasets.dataset import FORMAT, FORMAT_KEY
from paddycount.datasets.finding import files_under, images_under, split_named, split_of_folders
from paddycount.datasets.formats.annotation import (
    Annotation,
    ImageLabels,
    around,
    bounds,
    label_bytes,
    parsing,
    text_lines,
)
from paddycount.datasets.tally import Tally
from paddycount.errors import InputError

_NAME_FILES = ("classes.txt", "obj.names", "labels/classes.txt")
_MOST_SHARE = 2  # beyond any rounding or overhang: the numbers are pixels


def read_layout(path: Path) -> dict[str, Any]:
    """Every value stays text, so that a class `no` or a folder `007` keeps its name."""
    with parsing(path):
        layout = yaml.load(label_bytes(path), yaml.BaseLoader)
    return layout if isinstance(layout, dict) else {}


def read_yaml(path: Path, tally: Tally) -> Iterator[ImageLabels]:
    """A `download` key, which other tools run as a script, is never looked at."""
    layout = read_layout(path)
    splits = [(split, value) for key, value in layout.items() if (split := split_named(key))]
    if not splits:
        raise InputError(f"{path}: names no train, val or test images")
    with parsing(path):
        if int(layout.get(FORMAT_KEY, FORMAT)) > FORMAT:
            raise ValueError(f"dataset format {layout[FORMAT_KEY]} needs a newer paddycount")
        names = _class_names(layout.get("names", []))
        bases = [path.parent / _as_path(layout.get("path", "")), path.parent]
        for split, value in splits:
            for item in value if isinstance(value, list) else [value]:
                if item in ("", "~", "null", "None"):
                    continue
                place = _locate(item, bases)
                if place is None:
                    tally.remarks.append(f"{path.name} lists {item} for {split}: it is missing.")
                    continue
                images = _images(place, bases, tally)
                for image, label in _paired(images, place.is_dir(), tally):
                    yield from _entry(image, label, names, split, "kpt_shape" in layout, tally)


def read_folder(root: Path, tally: Tally) -> Iterator[ImageLabels]:
    """As labelImg, Label Studio and CVAT export it: images, text files and a list of classes."""
    pairs: list[tuple[Path | list[str], Path]]
    if images := images_under(root, tally):
        pairs = list(_paired(images, True, tally))
    else:  # labels alone: their images are looked for by name
        texts = filter(_may_hold_labels, files_under(root, ".txt"))
        pairs = [([f"{text.stem}.jpg"], text) for text in texts]
    folders = [root, *(label.parent for _, label in pairs[:1])]
    names: dict[int, str] = {}
    if listing := _first_file([folder / name for folder in folders for name in _NAME_FILES]):
        with parsing(listing):
            names = _class_names(list(filter(None, text_lines(listing))))
    for image, label in pairs:
        yield from _entry(image, label, names, split_of_folders(label, root), False, tally)


def _class_names(names: Any) -> dict[int, str]:
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    if isinstance(names, str):
        return {0: names} if names else {}
    return {int(number): name.strip() for number, name in pairs}


def _as_path(text: str) -> Path:
    return Path(os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111 (it never raises)


def _locate(text: str, bases: Sequence[Path]) -> Path | None:
    """As written or, in a set that has moved, by its last parts: so Roboflow's `../train` too."""
    path = _as_path(text)
    parts = [part for part in PurePosixPath(path.as_posix()).parts if part not in ("/", "..")]
    tails = [Path(*parts[start:]) for start in range(max(1, len(parts) - 1)) if parts]
    places = (Path(os.path.normpath(base / tail)) for tail in (path, *tails) for base in bases)
    return next((place for place in places if place.exists()), None)


def _images(place: Path, bases: Sequence[Path], tally: Tally) -> list[Path]:
    if place.is_dir():
        return images_under(place, tally)
    if place.suffix.lower() != ".txt":
        return [place]
    with parsing(place):
        lines = [line for line in text_lines(place) if line and not line.startswith("#")]
    found = {line: _locate(line, [place.parent, *bases]) for line in lines}
    tally.unread += [f"{place}: {line} is missing" for line, path in found.items() if not path]
    return [path for path in found.values() if path]


def _may_hold_labels(text: Path) -> bool:
    return text.name not in _NAME_FILES and not split_named(text.stem)


def _first_file(paths: Sequence[Path]) -> Path | None:
    return next((path for path in paths if path.is_file()), None)


def _label_file(image: Path) -> Path | None:
    """Under `labels` for the last `images` in its path, else beside it or its folder."""
    text = image.with_suffix(".txt")
    at = [n for n, part in enumerate(text.parts) if part.lower() in ("images", "jpegimages")]
    mirrored = [
        Path(*text.parts[:n], name, *text.parts[n + 1 :])
        for n in at[-1:]
        for name in ("labels", "Labels")
    ]
    places = [*mirrored, text, text.parent / "labels" / text.name]
    return _first_file([*places, *(place.with_suffix(".TXT") for place in places)])


def _paired(images: list[Path], whole_folder: bool, tally: Tally) -> Iterator[tuple[Path, Path]]:
    labels = {image: _label_file(image) for image in images}
    for image, label in labels.items():
        if label:
            yield image, label
        else:
            tally.add("Images left out for having no label file", image)
    if whole_folder:
        used = {label for label in labels.values() if label}
        for folder in sorted({label.parent for label in used}):
            for spare in sorted(set(folder.glob("[!.]*.txt")) - used):
                if _may_hold_labels(spare):
                    tally.add("Text files left out for having no image", spare)


def _entry(
    image: Path | list[str],
    label: Path,
    names: dict[int, str],
    split: str | None,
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
        yield ImageLabels(label, image, shapes, "shares", split, tuple(names.values()))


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
