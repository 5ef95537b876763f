"""Matching the names in label files with files that other tools and systems have renamed."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from paddycount.tables.ids import plain_name

# Label Studio puts a hash before each name that it stores. A date such as 20240812- is no hash.
_UPLOAD_PREFIX = re.compile(r"(?!20\d\d[01]\d[0-3]\d)([0-9a-f]{8}-|([0-9a-f]{6}|[0-9a-f]{8})__)")


def folded(name: str) -> str:
    """Equal for names that look alike, or that differ only in letter case."""
    return plain_name(name).strip().casefold()


def written_path(text: str) -> PurePosixPath:
    """A path as any system may have written it."""
    return PurePosixPath(text.replace("\\", "/"))


def shared_parts(a: Sequence[str], b: Sequence[str]) -> int:
    """How many parts of two paths agree, from the start."""
    differing = (n for n, (x, y) in enumerate(zip(a, b, strict=False)) if folded(x) != folded(y))
    return next(differing, min(len(a), len(b)))


class StemIndex:
    """Files by their names without the suffix."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._folded: dict[str, list[Path]] = defaultdict(list)
        self._as_uploaded: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            stem = folded(path.stem)
            self._folded[stem].append(path)
            # An upload's spaces become underscores, and its other punctuation goes.
            self._as_uploaded[re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))].append(path)

    def named(self, stem: str) -> list[Path]:
        """The files that `stem` names, under the closest spelling that any of them has."""
        found = self._folded.get(folded(stem))
        stem = folded(unquote(stem))
        found = found or self._folded.get(stem)
        while not found and (prefix := _UPLOAD_PREFIX.match(stem)):
            stem = stem[prefix.end() :]
            found = self._folded.get(stem) or self._as_uploaded.get(stem)
        return found or []


class Locator:
    """Follows paths that were written on another machine. It lists each folder once."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def existing(self, path: Path) -> Path | None:
        """The path as this disk spells it: Windows ignores case, and macOS an accent's form."""
        if os.path.exists(path):  # noqa: PTH110 (it never raises)
            return path
        if path.parent == path or not (folder := self.existing(path.parent)):
            return None
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            with suppress(OSError):
                for inner in folder.iterdir():
                    self._listings[folder][folded(inner.name)].append(inner)
        alike = self._listings[folder].get(folded(path.name), [])
        return alike[0] if len(alike) == 1 else None

    def locate(self, text: str, bases: Sequence[Path], fewest_parts: int = 2) -> Path | None:
        """As written or, in a set that has moved, by its last parts: Roboflow's `../train` too."""
        path = written_path(os.path.expanduser(text))  # noqa: PTH111 (it never raises)
        parts = [part for part in path.parts if part not in ("/", "//", "..")]
        tails = [Path(*parts[n:]) for n in range(max(1, len(parts) - fewest_parts + 1)) if parts]
        places = (Path(os.path.normpath(base / tail)) for tail in (path, *tails) for base in bases)
        return next(filter(None, map(self.existing, places)), None)
