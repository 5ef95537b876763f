"""Finding a dataset's files, and the image that a label names."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qs, unquote, urlsplit

from paddycount.datasets.dataset import PLAN_FILE
from paddycount.datasets.names import Locator, StemIndex, shared_parts, written_path
from paddycount.datasets.split_names import split_of_folders
from paddycount.datasets.tally import Tally
from paddycount.errors import InputError
from paddycount.imagery.discover import discover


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

    def __init__(self, root: Path, is_given: bool, tally: Tally) -> None:
        self.root, self._tally, self._locator = root, tally, Locator()
        self.is_given = is_given  # by the user, and not merely the labels' own folder

    @cached_property
    def images(self) -> list[Path]:
        return images_under(self.root, self._tally)

    @cached_property
    def index(self) -> StemIndex:
        return StemIndex(self.images)

    def find(self, names: Sequence[str], origin: Path, split: str | None) -> Path:
        written = [written_path(_without_server(name)) for name in names if name]
        for name in written:
            near = [origin.parent] if origin.is_relative_to(self.root) else []
            for place in (Path(os.path.normpath(base / name)) for base in (*near, self.root)):
                if os.path.isfile(place):  # noqa: PTH113 (it never raises)
                    return place
            if paths := self.index.named(name.stem) or self.index.named(name.name):
                return self._best(paths, name, origin, split)
        for name in written:  # the labels may lie in a subfolder, beside that of the images
            if len(name.parts) > 1 and not self.is_given:
                beside = self._locator.locate(str(name), [self.root.parent])
                if beside and beside.is_file():
                    return beside
        name_shown = written[0] if written else "that it names"
        raise InputError(f"{origin}: the image {name_shown} is not in {self.root}")

    def unlabelled(self, labelled: set[Path]) -> list[Path]:
        """The other images in the folders that hold labelled ones."""
        folders = {path.parent for path in labelled}
        return [path for path in self.images if path.parent in folders and path not in labelled]

    def _best(
        self, paths: list[Path], name: PurePosixPath, origin: Path, split: str | None
    ) -> Path:
        def fit(path: Path) -> tuple[int, bool, int, int, bool]:
            return (
                shared_parts(path.parts[::-1], name.parts[::-1]),
                split_of_folders(path, self.root) == split,
                shared_parts(path.parent.parts, origin.parent.parts),
                shared_parts(path.parent.parts[::-1], origin.parent.parts[::-1]),
                path.stem == name.stem,
            )

        best, *others = sorted(paths, key=fit, reverse=True)
        if others and fit(others[0]) == fit(best):
            raise InputError(f"{origin}: the image {name} could be {best} or {others[0]}")
        return best


def _without_server(name: str) -> str:
    """An address is never fetched: only its path is used, to find a copy on this machine."""
    if "://" not in name and "?d=" not in name:
        return name
    try:
        parts = urlsplit(name)
    except ValueError:
        return name
    return parse_qs(parts.query).get("d", [unquote(parts.path)])[0]  # `d` is Label Studio's
