"""What a review server holds: the run, its open images, and the work in the background."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from paddycount.errors import InputError, PaddycountError
from paddycount.folders import free_folder
from paddycount.imagery.discover import file_stamp
from paddycount.review import adapted
from paddycount.review.counted import CountedRun
from paddycount.review.dataset import export_checked
from paddycount.review.jobs import Jobs
from paddycount.review.pixels import Tiles
from paddycount.review.publisher import Publisher

if TYPE_CHECKING:
    from paddycount.review.plot_views import PlotViews


class Session:
    def __init__(self, folder: Path, minutes: float) -> None:
        """`minutes` is the budget of the Adapt button."""
        self.folder, self.minutes = folder.absolute(), minutes
        self._stamp, self._reloading = self._run_stamp(), threading.Lock()
        self._run = CountedRun(self.folder)
        self.tiles = Tiles(self._run.images)
        self.publisher = Publisher(self.folder)
        interrupted = adapted.unfinished(self.folder)
        self.jobs = Jobs({"kind": "adapt", "status": "stopped"} if interrupted else None)
        self._plot_views: PlotViews | None = None
        self._exports: dict[tuple[str, int], tuple[int, Path]] = {}
        self._reading_plots, self._exporting = threading.Lock(), threading.Lock()

    @property
    def run(self) -> CountedRun:
        """As last counted, by this process or another."""
        with self._reloading:
            if (stamp := self._run_stamp()) not in (self._stamp, None):
                latest, self._stamp = CountedRun(self.folder), stamp
                if latest.version != self._run.version:
                    self._run, self.tiles = latest, Tiles(latest.images)
            return self._run

    def warm_up(self) -> None:
        """Work out what the page asks for first, while the browser starts."""
        with suppress(PaddycountError):  # the page's own request will explain it
            run = self.run
            run.counts(run.lowest_threshold)
            if run.has_plots:
                self.plot_views(run).on(next(iter(run.images.values())), run.corrections)

    def plot_views(self, run: CountedRun) -> "PlotViews":
        from paddycount.review.plot_views import PlotViews

        with self._reading_plots:
            if self._plot_views is None or self._plot_views.run is not run:
                self._plot_views = PlotViews(run)
            return self._plot_views

    def export(self) -> tuple[int, Path]:
        """The number of windows and their folder. Asked twice for the same, it writes once."""
        with self._exporting:
            state = (run := self.run).version, run.corrections.revision
            if not (state in self._exports and self._exports[state][1].exists()):
                out = free_folder(self.folder, "checked")
                self._exports[state] = export_checked(self.folder, out), out
            return self._exports[state]

    def _run_stamp(self) -> str | None:
        with suppress(InputError):  # it is away while a count puts its files in place
            return file_stamp(self.folder / "run.json")
        return None
