"""Finding a dataset's files: the image that a label names, and the split that a name implies."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from paddycount.datasets.dataset import PLAN_FILE
from paddycount.datasets.tally import Tally
from paddycount.errors import InputError
from paddycount.imagery.discover import discover

_SPLIT_NAME = re.compile(r"(?:(train)(?:ing)?|(val)(?:id|idation)?|(test)(?:ing)?)\d*")


def split_named(name: str) -> str | None:
    """`Validation`, `valid` and `val2017` all name the val split."""
    match = _SPLIT_NAME.fullmatch(name.lower())
    return next(filter(None, match.groups())) if match else None


def split_in_name(name: str) -> str | None:
    """As in `instances_train2017`."""
    found = set(filter(None, map(split_named, re.findall(r"[A-Za-z]+", name))))
    return found.pop() if len(found) == 1 else None


def split_of_folders(path: Path, root: Path) -> str | None:
    """By the folders between `root` and the file: those above it say nothing of the set."""
    folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else ()
    return next(filter(None, map(split_named, folders)), None)


def images_under(root: Path, tally: Tally) -> list[Path]:
    """Datasets that were written into `root` are no part of it."""
    found = discover([root], is_result=lambda path: (path / PLAN_FILE).is_file())
    tally.remarks += found.notes
    return [source.path for source in found.sources]


def files_under(root: Path, *suffixes: str) -> list[Path]:
    paths = []
    for folder, inner, names in os.walk(root):
        inner[:] = [n for n in inner if n[0] != "." and not Path(folder, n, PLAN_FILE).exists()]
        paths += [Path(folder, n) for n in names if n[0] != "." and n.lower().endswith(suffixes)]
    return sorted(paths)


class ImageFinder:
    """Label files hold paths of the machine that made them, so most images are found by name."""

    def __init__(self, root: Path, tally: Tally) -> None:
        self.root, self._tally = root, tally

    def find(self, names: Sequence[str], origin: Path, split: str | None) -> Path:
        written = [PurePosixPath(name.replace("\\", "/")) for name in names if name]
        for name in written:
            near = [origin.parent] if origin.is_relative_to(self.root) else []
            for place in (Path(os.path.normpath(base / name)) for base in (*near, self.root)):
                if place.is_file():
                    return place
            if paths := self._by_stem.get(_folded(name.stem)) or self._by_stem.get(
                _folded(name.name)
            ):
                return self._best(paths, name, origin, split)
        name_shown = written[0] if written else "that it names"
        raise InputError(f"{origin}: the image {name_shown} is not in {self.root}")

    def unlabelled(self, labelled: set[Path]) -> list[Path]:
        """The other images in the folders that hold labelled ones."""
        folders = {path.parent for path in labelled}
        paths = (path for paths in self._by_stem.values() for path in paths)
        return [path for path in paths if path.parent in folders and path not in labelled]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in images_under(self.root, self._tally):
            index[_folded(path.stem)].append(path)
        return index

    def _best(
        self, paths: list[Path], name: PurePosixPath, origin: Path, split: str | None
    ) -> Path:
        def fit(path: Path) -> tuple[int, bool, int, int]:
            same_split = split_of_folders(path, self.root) == split
            return (
                _shared(path.parts[::-1], name.parts[::-1]),
                same_split,
                _shared(path.parent.parts, origin.parent.parts),
                _shared(path.parent.parts[::-1], origin.parent.parts[::-1]),
            )

        best, *others = sorted(paths, key=fit, reverse=True)
        if others and fit(others[0]) == fit(best):
            raise InputError(f"{origin}: the image {name} could be {best} or {others[0]}")
        return best


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _shared(a: Sequence[str], b: Sequence[str]) -> int:
    """How many parts agree, from the start."""
    differing = (n for n, (x, y) in enumerate(zip(a, b, strict=False)) if _folded(x) != _folded(y))
    return next(differing, min(len(a), len(b)))
