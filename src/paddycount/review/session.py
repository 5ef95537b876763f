"""What a review server holds: the run, its open images, and the work in the background."""

import itertools
import threading
from contextlib import suppress
from pathlib import Path

from paddycount.errors import InputError
from paddycount.imagery.discover import file_stamp
from paddycount.review.counted import CountedRun
from paddycount.review.jobs import Jobs
from paddycount.review.pixels import Tiles
from paddycount.review.publisher import Publisher


class Session:
    def __init__(self, folder: Path, minutes: float) -> None:
        """`minutes` is the budget of the Adapt button."""
        self.folder, self.minutes = folder.absolute(), minutes
        self._stamp, self._reloading = self._run_stamp(), threading.Lock()
        self._run = CountedRun(self.folder)
        self.tiles = Tiles(self._run.images)
        self.publisher, self.jobs = Publisher(self.folder), Jobs()

    @property
    def run(self) -> CountedRun:
        """As last counted, by this process or another."""
        with self._reloading:
            if (stamp := self._run_stamp()) not in (self._stamp, None):
                latest, self._stamp = CountedRun(self.folder), stamp
                if latest.version != self._run.version:
                    self._run, self.tiles = latest, Tiles(latest.images)
            return self._run

    def new_folder(self, stem: str) -> Path:
        folders = (self.folder / f"{stem}-{number}" for number in itertools.count(1))
        return next(f for f in folders if not f.exists() and not f.is_symlink())

    def _run_stamp(self) -> str | None:
        with suppress(InputError):  # it is away while a count puts its files in place
            return file_stamp(self.folder / "run.json")
        return None
