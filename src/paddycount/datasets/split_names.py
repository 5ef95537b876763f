"""Which split a name, a folder or a list of images implies."""

import re
from collections import defaultdict
from pathlib import Path, PurePath

from paddycount.datasets.dataset import SPLITS
from paddycount.datasets.names import Locator, folded, shared_parts, written_path
from paddycount.datasets.parsing import parsing, text_lines
from paddycount.imagery.discover import IMAGE_SUFFIXES

_SPLIT = r"(?:(train)(?:ing|val)?|(val)(?:id|idation)?|(test)(?:ing)?)"
# Words that say nothing more. Any other may: `test_field` is a place.
_FILLER = r"(?:obj|data|set|split|images?|imgs?|labels?|annotations?|[\d_ -])"
_SPLIT_NAME = re.compile(f"{_FILLER}*{_SPLIT}{_FILLER}*")


def split_named(name: str) -> str | None:
    """`Validation`, `val2017`, `valid_images` and CVAT's `obj_Validation_data` all name val."""
    match = _SPLIT_NAME.fullmatch(folded(name))
    return next(filter(None, match.groups())) if match else None


def split_in_name(name: str) -> str | None:
    """As in `instances_train2017`."""
    found = set(filter(None, map(split_named, re.findall(r"[a-z]+", folded(name)))))
    return found.pop() if len(found) == 1 else None


def split_of_folders(path: Path, root: Path) -> str | None:
    """By the folders between `root` and the file: those above it say nothing of the set."""
    folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else ()
    return next(filter(None, map(split_named, folders)), None)


class SplitLists:
    """Lists such as Darknet's `train.txt`, CVAT's `Validation.txt` and VOC's `ImageSets/Main`."""

    def __init__(self, root: Path) -> None:
        self._listed: dict[str, list[tuple[PurePath, str]]] = defaultdict(list)
        for folder in filter(None, (root, Locator().existing(root / "ImageSets" / "Main"))):
            named = {path: split_named(path.stem) for path in folder.glob("*.[tT][xX][tT]")}
            lists = {path: split for path, split in named.items() if split}
            # Tools write a lone train.txt for a set that has no splits.
            for path, split in lists.items() if folder != root or len(lists) > 1 else ():
                with parsing(path):
                    self._add(text_lines(path), split)

    def _add(self, lines: list[str], split: str) -> None:
        for path in map(written_path, filter(None, lines)):
            stem = path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name
            self._listed[folded(stem)].append((path.parent, split))

    def split_of(self, path: Path) -> str | None:
        """Namesakes are told apart by their folders. What `trainval` and `val` both list is val."""

        def fit(listed: tuple[PurePath, str]) -> tuple[int, int]:
            folder, split = listed
            return shared_parts(folder.parts[::-1], path.parent.parts[::-1]), SPLITS.index(split)

        own = split_named(path.parent.name)
        listed = [
            (folder, split)
            for folder, split in self._listed.get(folded(path.stem), ())
            if not own or split_named(folder.name) in (None, own)
        ]
        if any(split == own and not folder.parts for folder, split in listed):
            return own
        return max(listed, key=fit)[1] if listed else None
