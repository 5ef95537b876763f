"""The local workers: a thread for each core, and a detector that stays loaded between runs."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from importlib import import_module
from pathlib import Path
from typing import Self, TypeVar

from paddycount.boxes import Detections
from paddycount.detect.detector import Detector
from paddycount.detect.model import load_model
from paddycount.detect.tiling import Tile
from paddycount.detect.zoom import load_gauges
from paddycount.imagery.discover import InputImage, file_stamp
from paddycount.imagery.raster import Raster
from paddycount.survey.photos import PhotoJob, examine_photo
from paddycount.survey.records import Finding, Result

Key = TypeVar("Key")
Value = TypeVar("Value")

_loaded: dict[str | Path | None, tuple[str, Detector]] = {}
_loading = threading.Lock()


def load_detector(model: str | Path | None) -> Detector:
    """Loading a network takes longer than counting a photo, so the last one is kept."""
    with _loading:
        if model in _loaded:
            stamp, detector = _loaded[model]
            if detector.model.path.exists() and file_stamp(detector.model.path) == stamp:
                return detector
        detector = Detector(load_model(model))
        _loaded.clear()
        _loaded[model] = file_stamp(detector.model.path), detector
        return detector


class Workers:
    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.model_sha256 = detector.model.sha256
        self.pool = ThreadPoolExecutor(self.detector.workers, "paddycount")
        # Apart from `pool`, whose threads wait for these.
        self._helpers = ThreadPoolExecutor(self.detector.workers, "paddycount-tiles")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.pool.shutdown(cancel_futures=True)
        self._helpers.shutdown(cancel_futures=True)

    def capacity(self) -> int:
        """How many jobs to have under way, so that no worker waits while results are stored."""
        return 4 * self.detector.workers

    def warm_up(self) -> None:
        """Start loading all else beside the first decode. A failure recurs at its first use."""
        self._helpers.submit(self.detector.warm_up)
        self._helpers.submit(load_gauges)
        self._helpers.submit(import_module, "paddycount.report.page")

    def photo(
        self, job: PhotoJob, recall: Callable[[str], Sequence[Result]], of: int
    ) -> Future[Finding | Result]:
        """With fewer photos than cores (`of` says how many), each spreads its tiles."""
        spread = self._helpers.map if of < self.detector.workers else map
        return self.pool.submit(examine_photo, job, self.detector, recall, spread)

    def tile(
        self, source: InputImage, mosaic: Raster, zoom: float, tile: Tile
    ) -> Future[Detections]:
        return self.pool.submit(self.detector.detect_tile, mosaic, zoom, tile)

    def work_through(
        self,
        keys: Iterable[Key],
        start: Callable[[Key], Future[Value]],
        finish: Callable[[Key, Future[Value]], None],
    ) -> None:
        """Start jobs in order, a few at a time, and finish each in this thread as it ends."""
        running: dict[Future[Value], Key] = {}
        capacity = 0

        def finish_some() -> None:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                finish(running.pop(future), future)

        try:
            for key in keys:
                running[start(key)] = key
                if len(running) >= capacity:
                    capacity = self.capacity()  # a cluster may have grown
                while len(running) >= capacity:
                    finish_some()
            while running:
                finish_some()
        finally:
            # What could not be called off may be reading a file that the caller is about to close.
            wait([future for future in running if not future.cancel()])
