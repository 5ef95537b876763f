"""What was derived from a run's counts: redone with them, or else said to be out of date."""

import glob
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

import xxhash

from paddycount.agronomy.counted import RunCounts
from paddycount.errors import PaddycountError
from paddycount.folders import publishing
from paddycount.survey.store import Store
from paddycount.survey.stored_counts import to_json

Command = Literal["yield", "season"]
_COMMANDS: tuple[Command, ...] = ("yield", "season")


class _Follower(NamedTuple):
    command: Command
    inside: PurePosixPath  # its folder, from the run's
    options: str

    @property
    def files(self) -> Sequence[str]:
        from paddycount.report.agronomy import SEASON_FILES, YIELD_FILES

        return YIELD_FILES if self.command == "yield" else SEASON_FILES


def follow(
    store: Store, counts: RunCounts, command: Command, out: Path, options: str | None
) -> None:
    """With its `options`, a result in the run's folder is redone. Any other is only watched.

    A run writes nothing outside its folder: its copy must not overwrite the original's yield.
    """
    out, home = out.resolve(), store.folder.resolve()
    followers, watched = (store.value(f"{command} {how}") or {} for how in ("options", "watched"))
    from_home = str(out)
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        from_home = Path(os.path.relpath(out, home)).as_posix()
    followers.pop(from_home, None)
    watched.pop(from_home, None)
    if options is not None and out.is_relative_to(home):
        followers[from_home] = options
    else:
        watched[from_home] = [str(out), _digest(counts)]
    store.set_value(f"{command} options", followers)
    store.set_value(f"{command} watched", watched)


def forget_derived(store: Store) -> None:
    for command in _COMMANDS:
        store.set_value(f"{command} options", None)
        store.set_value(f"{command} watched", None)


def derived_results(store: Store, *, in_subfolders: bool = False) -> list[str]:
    """Patterns for the files that `redo_derived` writes beside the run's own."""
    return [
        glob.escape(str(follower.inside / name))
        for follower in _followers(store)
        if in_subfolders or not follower.inside.parts
        for name in follower.files
    ]


def redo_derived(store: Store, counts: RunCounts, staging: Path, notes: list[str]) -> None:
    """A subfolder keeps its own record of what is paddycount's, so it is published alone."""
    for follower in _followers(store):
        with (
            publishing(store.folder / follower.inside, follower.files, notes, is_own=True)
            if follower.inside.parts
            else nullcontext(staging)
        ) as folder:
            try:
                _redo(follower, counts, folder)
            except PaddycountError as error:
                table = follower.inside / follower.files[0]
                notes.append(f"{table} is removed, as these counts give none: {error}")


def outdated_notes(store: Store, counts: RunCounts) -> list[str]:
    notes = []
    for command in _COMMANDS:
        for from_home, (old_path, digest) in (store.value(f"{command} watched") or {}).items():
            places = (store.folder.resolve() / from_home).resolve(), Path(old_path)
            if (out := next(filter(Path.is_dir, places), None)) and digest != _digest(counts):
                notes.append(f"The {command} in {out} is of earlier counts: run `{command}` again.")
    return notes


def _redo(follower: _Follower, counts: RunCounts, folder: Path) -> None:
    from paddycount.agronomy.options import YieldOptions
    from paddycount.agronomy.season import SeasonOptions, season_of
    from paddycount.agronomy.yields import yield_of
    from paddycount.report.agronomy import write_season_files, write_yield_files

    if follower.command == "yield":
        write_yield_files(yield_of([counts], YieldOptions.from_json(follower.options)), folder)
    else:
        stored = json.loads(follower.options)
        season = season_of([counts], SeasonOptions.from_json(stored["season"]))
        truth = stored["truth"] if counts.is_simulated else None
        write_season_files(season, folder, stored["breedbase"], truth)


def _followers(store: Store) -> Iterator[_Follower]:
    """A run may come from someone else, and must not lead the writing out of its folder."""
    home = store.folder.resolve()
    for command in _COMMANDS:
        for inside, options in (store.value(f"{command} options") or {}).items():
            if (
                not Path(inside).anchor
                and ".." not in Path(inside).parts
                and (home / inside).resolve().is_relative_to(home)
                and (home / inside).is_dir()
            ):
                yield _Follower(command, PurePosixPath(inside), options)


def _digest(counts: RunCounts) -> str:
    stored = to_json(counts)
    return xxhash.xxh3_64_hexdigest(json.dumps([stored["flights"], stored["design"]]).encode())
