"""The run's memory: one SQLite file, in which each finished piece of work is one transaction.

Results are keyed by (content, model, zoom), so a change to any of them finds nothing to reuse.
"""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np

from paddycount import __version__
from paddycount.boxes import Detections
from paddycount.errors import PaddycountError
from paddycount.imagery.camera import Camera
from paddycount.imagery.raster import Window
from paddycount.survey.migration import from_format_1
from paddycount.survey.records import Finding, Preview, Result, RunImage, RunSettings, Survey
from paddycount.survey.stored_plots import plots_to_json

STORE_FILE = "run.sqlite"
STORE_FORMAT = 2
_APPLICATION_ID = int.from_bytes(b"pdyc")
_NOT_COUNTED = 0.0  # stands for a zoom of None in keys
_PIECE_BYTES = 1 << 20
_SET_VALUE = "REPLACE INTO run VALUES (?, ?)"
_KEY = "content = ? AND model = ? AND zoom = ?"

_SCHEMA = f"""
BEGIN;
CREATE TABLE run (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE entries (name TEXT, path BLOB, content TEXT, zoom REAL, error TEXT);
CREATE TABLE files (path BLOB PRIMARY KEY, stamp TEXT, content TEXT) WITHOUT ROWID;
CREATE TABLE results (content TEXT, model TEXT, zoom REAL, facts TEXT, detections BLOB,
    previews TEXT, jpegs BLOB, version TEXT, PRIMARY KEY (content, model, zoom));
CREATE TABLE tiles (content TEXT, model TEXT, zoom REAL, tile TEXT, detections BLOB,
    PRIMARY KEY (content, model, zoom, tile));
CREATE TABLE ties (first TEXT, second TEXT, points BLOB, PRIMARY KEY (first, second));
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {STORE_FORMAT};
COMMIT;
"""
# These can be made again from the images, so they are no part of the format.
_PICTURES = (
    "CREATE TABLE IF NOT EXISTS pictures "
    "(name TEXT PRIMARY KEY, facts TEXT, previews TEXT, jpegs BLOB);"
)


class StoreError(PaddycountError):
    """The run cannot go on: unlike an InputError, this is no one image's fault."""


class Store:
    """Safe across threads. `model` is a model file's SHA-256."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        self._is_closed = False
        with self._explaining():
            self._db = sqlite3.connect(folder / STORE_FILE, check_same_thread=False)
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._db.close()
            self._is_closed = True

    @contextmanager
    def opened(self) -> Iterator["Store"]:
        """This store, or a new connection to it once its run is over."""
        with Store(self.folder) if self._is_closed else nullcontext(self) as store:
            yield store

    # Work that is finished

    def content_at(self, path: Path, stamp: str) -> str | None:
        """The file's digest, if it has not been touched since it was last read."""
        query = "SELECT content FROM files WHERE path = ? AND stamp = ?"
        return next((row[0] for row in self._rows(query, os.fsencode(path), stamp)), None)

    def results(self, model: str, content: str) -> list[Result]:
        """Those of this version alone: another may read tags or cut tiles differently."""
        query = (
            "SELECT facts FROM results WHERE (content, model, version) = (?, ?, ?) ORDER BY zoom"
        )
        rows = self._rows(query, content, model, __version__)
        return [Result.from_json(json.loads(row[0])) for row in rows]

    def photo_sizes(self) -> set[str]:
        """Of the files that have been read, as they open their stamps."""
        return {stamp.partition(":")[0] for [stamp] in self._rows("SELECT stamp FROM files")}

    def save(self, model: str, path: Path, stamp: str, found: Finding | Result) -> Result:
        """Note which image the file holds and, if they are new, keep its results."""
        result = found.result if isinstance(found, Finding) else found
        with self._writing() as db:
            db.execute(
                "REPLACE INTO files VALUES (?, ?, ?)", (os.fsencode(path), stamp, result.content)
            )
            if isinstance(found, Finding):
                key = _key(model, result)
                row = json.dumps(result.to_json()), _pack(found.detections)
                query = "REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
                db.execute(query, (*key, *row, *_pack_previews(found.previews), __version__))
                db.execute(f"DELETE FROM tiles WHERE {_KEY}", key)
        return result

    def detections(self, model: str, result: Result) -> Detections:
        """Read in pieces, or a hectare's millions would be in memory three times over."""
        with self._explaining():
            [[row]] = self._rows(f"SELECT rowid FROM results WHERE {_KEY}", *_key(model, result))
            with self._db.blobopen("results", "detections", row, readonly=True) as blob:
                packed = bytearray(len(blob))
                for start in range(0, len(packed), _PIECE_BYTES):
                    packed[start : start + _PIECE_BYTES] = blob.read(_PIECE_BYTES)
        return _unpack(packed)

    def previews(self, model: str, result: Result) -> list[Preview]:
        query = f"SELECT previews, jpegs FROM results WHERE {_KEY}"
        [[index, jpegs]] = self._rows(query, *_key(model, result))
        return _unpack_previews(index, jpegs)

    def pictures(self, name: str) -> tuple[Any, list[Preview]]:
        """What was saved under this name; None and no pictures if nothing was."""
        query = "SELECT facts, previews, jpegs FROM pictures WHERE name = ?"
        for facts, index, jpegs in self._rows(query, ascii(name)):
            return json.loads(facts), _unpack_previews(index, jpegs)
        return None, []

    def save_pictures(self, name: str, facts: object, pictures: Sequence[Preview]) -> None:
        row = ascii(name), json.dumps(facts), *_pack_previews(pictures)
        with self._writing() as db:
            db.execute("REPLACE INTO pictures VALUES (?, ?, ?, ?)", row)

    def keep_pictures(self, names: Iterable[str]) -> None:
        """Forget all others."""
        stale = set(self._rows("SELECT name FROM pictures")) - {(ascii(name),) for name in names}
        with self._writing() as db:
            db.executemany("DELETE FROM pictures WHERE name = ?", stale)

    def tiles(self, model: str, result: Result) -> dict[str, Detections]:
        """The finished tiles of an unfinished mosaic."""
        self._forget_unless("version", __version__, "tiles")
        query = f"SELECT tile, detections FROM tiles WHERE {_KEY}"
        rows = self._rows(query, *_key(model, result))
        return {tile: _unpack(bytearray(packed)) for tile, packed in rows}

    def save_tile(self, model: str, result: Result, tile: str, detections: Detections) -> None:
        with self._writing() as db:
            row = *_key(model, result), tile, _pack(detections)
            db.execute("REPLACE INTO tiles VALUES (?, ?, ?, ?, ?)", row)

    def ties(self, matcher: int) -> list[tuple[str, str, bytes]]:
        """Those that this version of the matcher found. Any others are forgotten."""
        self._forget_unless("matcher", f"{__version__}:{matcher}", "ties")
        return self._rows("SELECT first, second, points FROM ties")

    def save_ties(self, first: str, second: str, points: bytes) -> None:
        with self._writing() as db:
            db.execute("REPLACE INTO ties VALUES (?, ?, ?)", (first, second, points))

    # The run as it stands

    def settings(self) -> RunSettings | None:
        """None until a first count is finished."""
        stored = self.value("settings")
        return None if stored is None else RunSettings.from_json(stored)

    def images(self, model: str) -> list[RunImage]:
        query = """SELECT name, path, facts, error FROM entries LEFT JOIN results
            ON (results.content, model, results.zoom) = (entries.content, ?, entries.zoom)
            ORDER BY entries.rowid"""
        return [
            RunImage(
                name, Path(os.fsdecode(path)), facts and Result.from_json(json.loads(facts)), why
            )
            for name, path, facts, why in self._rows(query, model)
        ]

    def cameras(self) -> dict[str, Camera]:
        return {name: Camera.from_json(c) for name, c in (self.value("cameras") or {}).items()}

    def save_survey(self, survey: Survey) -> None:
        """In one step with it, the counts that were last published stop being current."""

        def row(image: RunImage) -> tuple[Any, ...]:
            content, _, zoom = _key("", image.result) if image.result else (None, None, None)
            return image.name, os.fsencode(image.path), content, zoom, image.error

        values = {
            "settings": asdict(survey.settings),
            "plots": survey.plots and plots_to_json(survey.plots),
            "cameras": {name: camera.to_json() for name, camera in survey.cameras.items()},
            "counts": None,
        }
        with self._writing() as db:
            db.executemany(_SET_VALUE, [(name, json.dumps(v)) for name, v in values.items()])
            db.execute("DELETE FROM entries")
            db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", map(row, survey.images))

    def value(self, name: str) -> Any:
        """What was set under this name, as JSON holds it; None if nothing was."""
        rows = self._rows("SELECT value FROM run WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def set_value(self, name: str, value: object) -> None:
        with self._writing() as db:
            db.execute(_SET_VALUE, (name, json.dumps(value)))

    def _prepare(self) -> None:
        [[owner]], [[version]] = map(self._rows, ("PRAGMA application_id", "PRAGMA user_version"))
        is_new = not self._rows("SELECT 1 FROM sqlite_master")
        if not is_new and (owner != _APPLICATION_ID or not 1 <= version <= STORE_FORMAT):
            raise StoreError(
                f"{self.folder / STORE_FILE}: not a store of format 1 to {STORE_FORMAT}, which "
                f"paddycount {__version__} reads. Choose another folder."
            )
        with self._explaining():
            # With a write-ahead log, NORMAL survives a power cut without a sync for each photo.
            self._db.executescript(
                "PRAGMA page_size = 16384; PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL;"
                + (_SCHEMA if is_new else "")
                + _PICTURES
            )
            if version == 1:
                from_format_1(self._db, self.folder)

    def _forget_unless(self, name: str, value: str, table: str) -> None:
        """Empty the table, unless it was filled while `name` had this value."""
        if not self._rows("SELECT 1 FROM run WHERE name = ? AND value = ?", name, value):
            with self._writing() as db:
                db.execute(f"DELETE FROM {table}")
                db.execute(_SET_VALUE, (name, value))

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._explaining():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._explaining(), self._db:
            yield self._db

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        path = self.folder / STORE_FILE
        try:
            with self._lock:
                yield
        except sqlite3.OperationalError as error:
            raise StoreError(
                f"{path}: {error}. Finished work is kept: see that the folder has room and can be "
                "written to, and run the same command again."
            ) from error
        except sqlite3.DatabaseError as error:
            raise StoreError(f"{path}: {error}. Count into another folder.") from error


def _key(model: str, result: Result) -> tuple[str, str, float]:
    return result.content, model, result.zoom or _NOT_COUNTED


def _pack(detections: Detections) -> memoryview:
    rows = np.column_stack([detections.boxes, detections.scores])
    return np.ascontiguousarray(rows, "<f4").data


def _unpack(packed: bytearray) -> Detections:
    rows = np.frombuffer(packed, "<f4").reshape(-1, 5).astype(np.float32, copy=False)
    return Detections(rows[:, :4], rows[:, 4])


def _pack_previews(previews: Sequence[Preview]) -> tuple[str, bytes]:
    index = [(len(preview.jpeg), preview.window, preview.caption) for preview in previews]
    return json.dumps(index), b"".join(preview.jpeg for preview in previews)


def _unpack_previews(index: str, jpegs: bytes) -> list[Preview]:
    previews, start = [], 0
    for length, window, caption in json.loads(index):
        previews.append(Preview(jpegs[start : start + length], Window(*window), caption))
        start += length
    return previews
