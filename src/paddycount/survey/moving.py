"""Finding a run's files after the run, or the folder that holds both, was moved or copied."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from paddycount.survey.records import RunImage, RunSettings

_MOST_LEVELS_UP = 3


def places(stored: str, settings: RunSettings, folder: Path) -> Iterator[Path]:
    """Where a path of the run in `folder` may be now, the likeliest first.

    Its place beside the run comes before its old one, so that a copy uses its own files.
    """
    path, folder = _as_written(stored), Path(os.path.abspath(folder))  # noqa: PTH100 (keeps links)
    if settings.home and (home := _as_written(settings.home)).anchor == path.anchor:
        shared = len(shared_start([home.parts, path.parts]))
        with suppress(IndexError):
            above = [folder, *folder.parents][len(home.parts) - shared]
            yield above.joinpath(*path.parts[shared:])
    yield Path(stored)
    if settings.home is None:  # a run of format 1 does not know where it was
        for start in range(1, len(path.parts)):
            for above in [folder, *folder.parents][: _MOST_LEVELS_UP + 1]:
                yield above.joinpath(*path.parts[start:])


def locate(stored: str, settings: RunSettings, folder: Path) -> Path:
    """The first of its `places` that exists, or else the path as it was."""
    return next(filter(os.path.exists, places(stored, settings, folder)), Path(stored))


def locate_images(
    images: Sequence[RunImage], settings: RunSettings, folder: Path
) -> list[RunImage]:
    """Each with its path of today. Whoever reads one must still check that it is the same image."""
    moves = {_as_written(root): locate(root, settings, folder) for root in settings.inputs}

    def moved(path: Path) -> Path:
        then = _as_written(str(path))
        root = next((above for above in (then, *then.parents) if above in moves), None)
        now = path if root is None else moves[root].joinpath(*then.relative_to(root).parts)
        return path if now != path and not now.exists() else now

    return [replace(image, path=moved(image.path)) for image in images]


def shared_start(paths: Sequence[Sequence[str]]) -> list[str]:
    """The parts with which all the paths begin."""
    levels = zip(*paths, strict=False)
    return [parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, levels)]


def _as_written(path: str) -> PurePath:
    """A run may have been counted on another system."""
    return (
        PureWindowsPath(path)
        if PureWindowsPath(path).drive
        else PurePosixPath(path.replace(os.sep, "/"))
    )
