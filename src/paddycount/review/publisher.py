"""Keeping a run's tables, layers and report in step with its corrections."""

import logging
import threading
import time
from pathlib import Path

from paddycount.corrections.store import Corrections, CorrectionStore
from paddycount.errors import PaddycountError
from paddycount.survey.measuring import Run
from paddycount.survey.results import take_up_corrections
from paddycount.survey.store import Store
from paddycount.survey.stored_counts import current_counts

_POLL_S = 1.0
_WRITING_SHARE = 0.1  # a large run takes a while to write, and the page must stay quick


class Publisher:
    """A review that was killed may have left the files behind, so its first look writes them."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._store = folder, CorrectionStore(folder)
        self.published = Corrections()  # those that the files hold
        self.problem: str | None = None  # why they could not be written
        self.writing = threading.Lock()
        self.notes: list[str] = []  # on files that were moved or are out of date
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self.catch_up()

    def catch_up(self) -> None:
        with self.writing:
            try:
                latest = self._store.read(self.published)
                if latest.revision != self.published.revision and self._is_behind():
                    self._tell(take_up_corrections(self._folder))
                self.published, self.problem = latest, None
            except (PaddycountError, OSError) as error:
                self.problem = str(error)

    def doubt(self) -> None:
        """Look at the files again: a count that was stopped may have left them behind."""
        self.published = Corrections(revision=-1)

    def _is_behind(self) -> bool:
        with Store(self._folder) as store:
            return current_counts(store) is None

    def _tell(self, run: Run) -> None:
        """The notes that the report lacks are on files that were moved or are out of date."""
        for note in run.notes:
            if note not in run.report.notes and note not in self.notes:
                self.notes.append(note)
                logging.getLogger(__name__).warning(note)

    def _follow(self) -> None:
        pause = _POLL_S
        while not self._stopping.wait(pause):
            started = time.monotonic()
            self.catch_up()
            pause = max(_POLL_S, (time.monotonic() - started) / _WRITING_SHARE)
