"""The output folder: one run at a time, and nothing of the user's overwritten."""

import itertools
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import xxhash

from paddycount.errors import UsageError
from paddycount.survey.store import STORE_FILE, Store

# run.json is last: it is there only when the rest are whole and belong together.
OUTPUT_FILES = (
    *("counts.csv", "detections.csv", "plots.csv", "layers.gpkg", "density.tif"),
    *("report.html", "run.json"),
)
_LOCK_FILE = ".lock"
_STAGING_FOLDER = ".partial-results"
_KEPT_FOLDER = re.compile(r"kept-\d+")


def has_store(folder: Path) -> bool:
    return (folder / STORE_FILE).is_file()


def is_output_folder(folder: Path) -> bool:
    return has_store(folder) or all((folder / n).is_file() for n in ("run.json", "counts.csv"))


def is_result(path: Path) -> bool:
    has_own_name = path.name in OUTPUT_FILES or bool(_KEPT_FOLDER.fullmatch(path.name))
    return has_own_name and has_store(path.parent)


@contextmanager
def claim(folder: Path) -> Iterator[Store]:
    """Lock the folder, making it if need be, and open its store."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder}: --out must be a folder, and this is a file")
    foreign = [name for name in OUTPUT_FILES if (folder / name).exists()]
    if foreign and not has_store(folder):
        raise UsageError(
            f"{folder} holds {', '.join(foreign)}, which a run would overwrite. "
            "Choose another --out, or move what is there."
        )
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder), Store(folder) as store:
        yield store


def set_aside(store: Store, everything: bool = False) -> list[str]:
    """Move results that the user has changed, or else all, out of harm's way. Returns notes."""
    written = store.outputs()
    paths = [path for name in OUTPUT_FILES if (path := store.folder / name).exists()]
    if not everything:
        paths = [p for p in paths if p.is_dir() or (p.name, _digest(p)) not in written]
    if not paths:
        return []
    places = (store.folder / f"kept-{number}" for number in itertools.count(1))
    kept = next(place for place in places if not place.exists())
    kept.mkdir()
    for path in paths:
        path.rename(kept / path.name)
    if everything:
        return [f"The folder held the results of other images: they are now in {kept.name}."]
    names = ", ".join(path.name for path in paths)
    return [f"Changed since the last run, and so moved to {kept.name}: {names}."]


@contextmanager
def publishing(store: Store, notes: list[str]) -> Iterator[Path]:
    """Yield an empty folder whose files then take the place of the run's. Adds to `notes`."""
    staging = store.folder / _STAGING_FOLDER
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        yield staging
        notes += set_aside(store)
        new = {n: _digest(staging / n) for n in OUTPUT_FILES if (staging / n).exists()}
        # Both old and new are on record while they change places, in case of a kill.
        store.set_outputs(store.outputs() | new.items())
        (store.folder / OUTPUT_FILES[-1]).unlink(missing_ok=True)
        for name in OUTPUT_FILES:
            if name in new:
                (staging / name).replace(store.folder / name)
            else:
                (store.folder / name).unlink(missing_ok=True)
        store.set_outputs(set(new.items()))
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """SQLite's lock works on every system, dies with its process, and costs no import."""
    try:
        lock = sqlite3.connect(folder / _LOCK_FILE, timeout=0)
    except sqlite3.Error as error:
        raise UsageError(f"{folder}: cannot be written to ({error})") from error
    with closing(lock):
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE;")
        except sqlite3.Error as error:
            is_busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            cause = "another run is writing there" if is_busy else f"cannot be locked ({error})"
            raise UsageError(f"{folder}: {cause}") from error
        yield


def _digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
