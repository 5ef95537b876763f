"""Files and folders as a sheet names them."""

from collections import defaultdict
from collections.abc import Iterable

from paddycount.tables.ids import plain_name


class PathMatcher:
    """Finds paths from how a sheet names them: whole, by their end, or without the extension."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._whole: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._ends: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, path in enumerate(paths):
            parts = _parts(path)
            self._whole[parts].append(index)
            for form in {parts, (*parts[:-1], parts[-1].rsplit(".", 1)[0])}:
                for start in range(len(form)):
                    self._ends[form[start:]].append(index)

    def __call__(self, spelling: str) -> list[int]:
        """The places of all the paths that fit best."""
        parts = _parts(spelling)
        if parts not in self._whole and parts in self._ends:
            return self._ends[parts]
        tails = (parts[start:] for start in range(len(parts)))
        return next((self._whole[tail] for tail in tails if tail in self._whole), [])


def _parts(path: str) -> tuple[str, ...]:
    parts = plain_name(path).casefold().replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in {"", ".", ".."}) or ("",)
