"""The user's corrections: an SQLite file of their own, which counting never empties.

Each image has a line of steps. A mark is made at one step and may be ended at a later one, so
undoing and redoing only move the image's `step`.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from paddycount import __version__
from paddycount.corrections.marks import Mark
from paddycount.errors import PaddycountError
from paddycount.imagery.raster import Window

CORRECTIONS_FILE = "corrections.sqlite"
CORRECTIONS_FORMAT = 2
_APPLICATION_ID = int.from_bytes(b"pdyr")
_LIVE = "made <= step AND (ended IS NULL OR ended > step)"
_FIRST_SCHEMA = (
    "CREATE TABLE revision (number INTEGER)",
    "INSERT INTO revision VALUES (0)",
    """CREATE TABLE images (image TEXT PRIMARY KEY, name TEXT, grid TEXT,
        step INTEGER DEFAULT 0, last_step INTEGER DEFAULT 0)""",
    """CREATE TABLE marks (image TEXT, kind TEXT, x_min REAL, y_min REAL, x_max REAL, y_max REAL,
        made INTEGER, ended INTEGER)""",
    "CREATE INDEX marks_by_image ON marks (image)",
    "CREATE TABLE draws (image TEXT, bounds TEXT, skipped INTEGER, UNIQUE (image, bounds))",
    "CREATE TABLE thresholds (model TEXT PRIMARY KEY, threshold REAL)",
    "CREATE TABLE lessons (model TEXT, image TEXT, bounds TEXT, trained INTEGER)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
)
# What leads from each format to the next. An empty file has format 0.
_UPGRADES = (
    _FIRST_SCHEMA,
    (
        """CREATE TABLE fits (model TEXT PRIMARY KEY, threshold REAL, counts TEXT,
            error_before REAL, error_after REAL)""",
    ),
)


class ConflictError(PaddycountError):
    """A change was made to something that has changed since it was shown."""


class Place(NamedTuple):
    image: str  # `Result.identity`
    window: Window


class Grid(NamedTuple):
    """How an image is cut into windows."""

    columns: int
    rows: int


@dataclass(frozen=True)
class ImageCorrections:
    """One image's corrections."""

    name: str
    grid: Grid  # kept, so that windows stay where they are when another model zooms otherwise
    step: int = 0
    last_step: int = 0
    marks: list[Mark] = field(default_factory=list)


@dataclass(frozen=True)
class Fit:
    """A threshold that was fitted to checked windows."""

    threshold: float
    counts: dict[Place, int]  # each window's, at the zoom and threshold that the others gave
    error_before: float
    error_after: float  # of those counts


@dataclass(frozen=True)
class Corrections:
    """All of them at one moment. Models go by their SHA-256."""

    revision: int = 0  # rises with every change
    images: dict[str, ImageCorrections] = field(default_factory=dict)
    draws: dict[Place, bool] = field(default_factory=dict)  # random windows: was it skipped?
    thresholds: dict[str, float] = field(default_factory=dict)
    # The windows that shaped a model: True if it trained on one, False if one set its threshold.
    windows_used: dict[str, dict[Place, bool]] = field(default_factory=dict)
    fits: dict[str, Fit] = field(default_factory=dict)

    def fit_at(self, model: str, threshold: float) -> Fit | None:
        """The model's fit, unless the threshold has been moved from it."""
        fit = self.fits.get(model)
        return fit if fit and fit.threshold == threshold else None

    def marks(self, image: str) -> list[Mark]:
        return self.images[image].marks if image in self.images else []

    def is_checked(self, place: Place) -> bool:
        return Mark("checked", place.window) in self.marks(place.image)


class CorrectionStore:
    """Safe across threads and processes. A change is on the disk when its call returns."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / CORRECTIONS_FILE

    def read(self, known: Corrections | None = None) -> Corrections:
        """`known` is handed back if nothing has changed since it was read."""
        if not self.path.exists():
            return Corrections()
        with self._transaction("DEFERRED") as db:
            if not (version := self._format(db)):
                return Corrections()
            [[revision]] = db.execute("SELECT number FROM revision")
            if known and known.revision == revision:
                return known
            found = Corrections(revision)
            for image, name, grid, *steps in db.execute("SELECT * FROM images"):
                found.images[image] = ImageCorrections(name, Grid(*json.loads(grid)), *steps)
                found.images[image].marks.extend(mark for _, mark in _live_marks(db, image))
            for image, bounds, skipped in db.execute("SELECT * FROM draws ORDER BY rowid"):
                found.draws[_place(image, bounds)] = bool(skipped)
            found.thresholds.update(db.execute("SELECT * FROM thresholds"))
            for model, image, bounds, trained in db.execute("SELECT * FROM lessons"):
                found.windows_used.setdefault(model, {})[_place(image, bounds)] = bool(trained)
            for model, threshold, rows, *errors in (
                db.execute("SELECT * FROM fits") if version > 1 else ()
            ):
                counts = {_place(*place): count for *place, count in json.loads(rows)}
                found.fits[model] = Fit(threshold, counts, *errors)
            return found

    def revision(self) -> int:
        """That of `read`, for much less work."""
        if not self.path.exists():
            return 0
        with self._transaction("DEFERRED") as db:
            has_schema = self._format(db) > 0
            return db.execute("SELECT number FROM revision").fetchone()[0] if has_schema else 0

    def change(
        self, image: str, name: str, grid: Grid, edit: Callable[[list[Mark]], Sequence[Mark]]
    ) -> None:
        """Replace an image's marks with what `edit` makes of them, as one step."""
        with self._writing() as db:
            _enter(db, image, name, grid)
            [[step]] = db.execute("SELECT step FROM images WHERE image = ?", (image,))
            before = {mark: row for row, mark in _live_marks(db, image)}
            after = dict.fromkeys(edit(list(before)))
            if after.keys() == before.keys():
                return
            db.execute("DELETE FROM marks WHERE image = ? AND made > ?", (image, step))
            db.execute("UPDATE marks SET ended = NULL WHERE image = ? AND ended > ?", (image, step))
            db.executemany(
                "UPDATE marks SET ended = ? WHERE rowid = ?",
                [(step + 1, row) for mark, row in before.items() if mark not in after],
            )
            db.executemany(
                "INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
                [(image, mark.kind, *mark.box, step + 1) for mark in after if mark not in before],
            )
            query = "UPDATE images SET step = step + 1, last_step = step + 1 WHERE image = ?"
            db.execute(query, (image,))

    def go_to_step(self, image: str, start: int, end: int) -> None:
        """Undo or redo, from the step that the user has in front of them."""
        query = "UPDATE images SET step = ? WHERE image = ? AND step = ? AND ? <= last_step"
        with self._writing() as db:
            if end < 0 or not db.execute(query, (end, image, start, end)).rowcount:
                raise ConflictError("This image was changed in another tab. Look, then try again.")

    def add_draw(self, place: Place, name: str, grid: Grid) -> None:
        with self._writing() as db:
            _enter(db, place.image, name, grid)
            db.execute("INSERT OR IGNORE INTO draws VALUES (?, ?, 0)", _row(place))

    def skip_draw(self, place: Place) -> None:
        with self._writing() as db:
            db.execute("UPDATE draws SET skipped = 1 WHERE image = ? AND bounds = ?", _row(place))

    def set_threshold(self, model: str, threshold: float | None) -> None:
        """None goes back to the threshold that the run was counted with."""
        with self._writing() as db:
            db.execute("DELETE FROM thresholds WHERE model = ?", (model,))
            if threshold is not None:
                db.execute("INSERT INTO thresholds VALUES (?, ?)", (model, threshold))

    def set_fit(self, model: str, fit: Fit | None) -> None:
        """It sets the model's threshold too. None drops both."""
        with self._writing() as db:
            db.execute("DELETE FROM fits WHERE model = ?", (model,))
            db.execute("DELETE FROM thresholds WHERE model = ?", (model,))
            if fit:
                counts = json.dumps([(*_row(place), n) for place, n in fit.counts.items()])
                row = model, fit.threshold, counts, fit.error_before, fit.error_after
                db.execute("INSERT INTO fits VALUES (?, ?, ?, ?, ?)", row)
                db.execute("INSERT INTO thresholds VALUES (?, ?)", row[:2])

    def set_windows_used(self, model: str, windows_used: Iterable[tuple[Place, bool]]) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM lessons WHERE model = ?", (model,))
            rows = [(model, *_row(place), trained) for place, trained in windows_used]
            db.executemany("INSERT INTO lessons VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("IMMEDIATE") as db:
            for statements in _UPGRADES[self._format(db) :]:
                for statement in (*statements, f"PRAGMA user_version = {CORRECTIONS_FORMAT}"):
                    db.execute(statement)
            db.execute("UPDATE revision SET number = number + 1")
            yield db

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as db, db:
                db.execute(f"BEGIN {mode}")
                yield db
        except sqlite3.Error as error:
            raise PaddycountError(f"{self.path}: {error}") from error

    def _format(self, db: sqlite3.Connection) -> int:
        if not db.execute("SELECT 1 FROM sqlite_master").fetchall():
            return 0
        [[owner]], [[version]] = map(db.execute, ("PRAGMA application_id", "PRAGMA user_version"))
        if owner != _APPLICATION_ID or not 1 <= version <= CORRECTIONS_FORMAT:
            raise PaddycountError(
                f"{self.path}: not corrections of format 1 to {CORRECTIONS_FORMAT}, which "
                f"paddycount {__version__} reads. The file is left as it is."
            )
        return int(version)


def _enter(db: sqlite3.Connection, image: str, name: str, grid: Grid) -> None:
    query = "INSERT OR IGNORE INTO images (image, name, grid) VALUES (?, ?, ?)"
    db.execute(query, (image, name, json.dumps(grid)))


def _live_marks(db: sqlite3.Connection, image: str) -> list[tuple[int, Mark]]:
    query = f"""SELECT marks.rowid, kind, x_min, y_min, x_max, y_max FROM marks JOIN images
        USING (image) WHERE image = ? AND {_LIVE} ORDER BY marks.rowid"""
    return [(row, Mark(kind, tuple(box))) for row, kind, *box in db.execute(query, (image,))]


def _row(place: Place) -> tuple[str, str]:
    return place.image, json.dumps(place.window)


def _place(image: str, bounds: str) -> Place:
    return Place(image, Window(*json.loads(bounds)))
