"""The one policy for output folders: paddycount replaces only what it wrote itself.

A command names its results by glob patterns. Any other file in the folder is left alone.

| A result's name is taken by                 | Then                        |
|---------------------------------------------|-----------------------------|
| A file of the user's                        | The folder is refused       |
| An earlier result                           | It is replaced              |
| An earlier result that the user has changed | It is moved to `kept-N/`    |
| Hours of work on another plan               | The folder is refused       |
"""

import itertools
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import xxhash

from paddycount.errors import PaddycountError, UsageError
from paddycount.files import replacing

LEDGER_FILE = ".results.json"
LEDGER_FORMAT = 1
ANY_FILE = ("[!.]*",)
KEPT_FOLDER = re.compile(r"kept-\d+")
_STAGING_FOLDER = ".partial-results"
_PAGE_MARK = b'<html lang="en" data-generator="paddycount">'

Ledger = dict[str, list[str]]  # the digests that a result may have, by its path in the folder


class BusyError(UsageError):
    """Another command is at work in the folder."""


class FileInUseError(PaddycountError):
    """A result cannot be replaced, as when Excel has it open on Windows."""


def require_free(folder: Path, results: Sequence[str], holds: str = "other files") -> None:
    """Refuse a folder in which the name of any result is taken."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder}: --out must be a folder, and this is a file")
    if taken := _matching(folder, results):
        raise UsageError(
            f"{folder} already holds {holds}, such as {taken[0]}. "
            "Choose another --out, or move what is there."
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other commands out of it. The lock dies with its process."""
    require_free(folder, ())
    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout as error:
        raise BusyError(f"{folder}: another run is writing there") from error
    except OSError as error:
        raise UsageError(f"{folder}: cannot be written to ({error.strerror})") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def resuming(
    folder: Path, plan_file: str, plan: Mapping[str, object], results: Sequence[str] = ANY_FILE
) -> Iterator[None]:
    """Lock the folder for long work: the same plan goes on in it, and any other is refused."""
    text, path = json.dumps(plan, indent=2), folder / plan_file
    is_same = False
    with suppress(OSError, ValueError):
        is_same = json.loads(path.read_bytes()) == json.loads(text)  # in which 3 equals 3.0
    if not is_same:
        holds = "the results of other labels or settings" if path.exists() else "other files"
        require_free(folder, results, holds)
    with locked(folder):
        if not is_same:
            with replacing(path) as partial:
                partial.write_text(text, encoding="utf-8")
        yield


@contextmanager
def publishing(
    folder: Path, results: Sequence[str], notes: list[str], *, is_own: bool = False
) -> Iterator[Path]:
    """Yield an empty folder whose files then replace the earlier results, all or none.

    An earlier result that is not written again is removed. `notes` is told of any that were
    moved. With `is_own`, the caller knows that the folder is paddycount's. The file that the last
    pattern names is away while the others change places, so it vouches for them.
    """
    if not (is_own or _holds_results(folder, results)):
        require_free(folder, results)
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / ".results.lock"):
        scratch = folder / _STAGING_FOLDER
        shutil.rmtree(scratch, ignore_errors=True)
        (staging := scratch / "new").mkdir(parents=True)
        try:
            yield staging
            _swap(folder, staging, results, notes)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def set_aside(folder: Path, results: Sequence[str]) -> str | None:
    """Move results out of harm's way. Returns their new folder's name, if there were any."""
    return _move_to_kept(folder, _matching(folder, results))


def free_folder(folder: Path, stem: str) -> Path:
    """The first of `stem-1`, `stem-2` and so on that the folder lacks."""
    places = (folder / f"{stem}-{number}" for number in itertools.count(1))
    return next(place for place in places if not os.path.lexists(place))


def read_ledger(folder: Path) -> Ledger:
    """Without it, earlier results pass for the user's: they are moved or refused, never lost."""
    with suppress(OSError, ValueError, KeyError):
        return dict(json.loads((folder / LEDGER_FILE).read_bytes())["results"])
    return {}


def write_ledger(folder: Path, ledger: Ledger) -> None:
    with replacing(folder / LEDGER_FILE) as partial:
        partial.write_text(json.dumps({"format": LEDGER_FORMAT, "results": ledger}), "ascii")


def digest(path: Path) -> str:
    hashed = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            hashed.update(block)
    return hashed.hexdigest()


def _holds_results(folder: Path, results: Sequence[str]) -> bool:
    """Up to 0.2.0 there was no ledger, and only the page tells whose the tables beside it are."""
    present = _matching(folder, results)
    pages = (folder / name for name in present if name.endswith(".html"))
    return not read_ledger(folder).keys().isdisjoint(present) or any(
        _PAGE_MARK in page.read_bytes()[:100] for page in pages if page.is_file()
    )


def _swap(folder: Path, staging: Path, results: Sequence[str], notes: list[str]) -> None:
    ledger = read_ledger(folder)
    new = {n: digest(staging / n) for n in _matching(staging, ["**/*"]) if (staging / n).is_file()}
    present = {*_matching(folder, results), *(name for name in new if (folder / name).exists())}
    old = {name: digest(folder / name) for name in present if (folder / name).is_file()}
    changed = sorted(n for n in old if old[n] not in (*ledger.get(n, ()), new.get(n)))
    # Both old and new are on record while they change places, in case of a kill.
    write_ledger(folder, ledger | {name: [*ledger.get(name, ()), new[name]] for name in new})

    last = results[-1]
    differing = sorted(n for n in {*old, *new} - {last} if old.get(n) != new.get(n))
    steps = [(name, name in new) for name in differing]
    if last in old or last in new:
        steps = [(last, False), *steps, (last, last in new)]
    earlier = staging.with_name("earlier")
    for name in old.keys() & {name for name, _ in steps}:
        _duplicate(folder / name, earlier / name)
    kept = free_folder(folder, "kept")
    for name in changed:
        _duplicate(folder / name, kept / name)
    try:
        _take_steps(steps, folder, staging, earlier)
    except FileInUseError:
        shutil.rmtree(kept, ignore_errors=True)
        raise
    others = {name: digests for name, digests in ledger.items() if name not in old}
    write_ledger(folder, others | {name: [new[name]] for name in new})
    if changed:
        names = ", ".join(changed)
        notes.append(f"Not as paddycount last wrote them, and so moved to {kept.name}: {names}.")


def _take_steps(steps: list[tuple[str, bool]], folder: Path, staging: Path, earlier: Path) -> None:
    """Put each new file in place, or remove the old one. If one fails, put the earlier back."""
    for number, (name, is_written) in enumerate(steps):
        try:
            _put(staging / name if is_written else None, folder / name)
        except OSError as error:
            for done in reversed(dict.fromkeys(name for name, _ in steps[:number])):
                _put(earlier / done if (earlier / done).exists() else None, folder / done)
            raise _in_use(folder, name, error) from error


def _put(source: Path | None, target: Path) -> None:
    if source is None:
        target.unlink(missing_ok=True)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


def _duplicate(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # memory cards have no links
        shutil.copy2(source, target)


def _move_to_kept(folder: Path, names: Sequence[str]) -> str | None:
    kept = free_folder(folder, "kept")
    for number, name in enumerate(names):
        try:
            _put(folder / name, kept / name)
        except OSError as error:
            for done in names[:number]:
                _put(kept / done, folder / done)
            shutil.rmtree(kept, ignore_errors=True)
            raise _in_use(folder, name, error) from error
    return kept.name if names else None


def _in_use(folder: Path, name: str, error: OSError) -> FileInUseError:
    return FileInUseError(
        f"{folder / name}: cannot be replaced ({error.strerror or error}). If a program has it "
        f"open, close {name} and try again. The earlier results are left whole."
    )


def _matching(folder: Path, patterns: Iterable[str]) -> list[str]:
    found = (path for pattern in patterns for path in folder.glob(pattern))
    return sorted({path.relative_to(folder).as_posix() for path in found})
