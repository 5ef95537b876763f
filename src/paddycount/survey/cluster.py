"""The same jobs on a Dask cluster, whose workers see the images and the model at the same paths."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from functools import lru_cache
from typing import NamedTuple

from paddycount import __version__
from paddycount.boxes import Detections
from paddycount.detect.detector import Detector
from paddycount.detect.model import SHIPPED
from paddycount.detect.tiling import Tile
from paddycount.errors import PaddycountError, UsageError, needs_extra
from paddycount.imagery.discover import InputImage
from paddycount.imagery.raster import Raster
from paddycount.survey.photos import PhotoJob, examine_photo
from paddycount.survey.records import Finding, Result
from paddycount.survey.workers import Workers, load_detector

with needs_extra("cluster"):
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError
    from distributed.utils import silence_logging_cmgr

CONNECT_TIMEOUT_S = 10
_opening = threading.Lock()


class _Wanted(NamedTuple):
    """The model, and the code, that a worker must have for its counts to be this run's."""

    model: str
    sha256: str
    version: str


class ClusterWorkers(Workers):
    """Dask repeats the jobs of a worker that dies. The store stays with this process."""

    def __init__(self, detector: Detector, address: str) -> None:
        super().__init__(detector)
        model = detector.model
        name = model.name if model.name in SHIPPED else str(model.path.resolve())
        self._wanted = _Wanted(name, self.model_sha256, __version__)
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"--cluster {address}: no Dask scheduler answers ({error})") from error
        self._executor = self._client.get_executor(pure=False)
        if not self._client.nthreads():
            logging.getLogger(__name__).warning("Waiting for a worker to join %s.", address)
        # Dask logs a traceback for each attempt to reach a scheduler that has died.
        self._quiet = ExitStack()
        self._quiet.enter_context(silence_logging_cmgr(logging.CRITICAL))

    def __exit__(self, *failure: object) -> None:
        error = failure[1] if isinstance(failure[1], Exception) else None
        # Once the scheduler is gone, Dask's calls fail in many ways.
        is_lost = error is not None and self._client.status != "running"
        with self._quiet:
            self._client.close()
        super().__exit__(*failure)
        if isinstance(error, KilledWorker):
            cause = "its workers keep dying"
        elif is_lost or isinstance(error, CancelledError | CommClosedError):
            cause = "its scheduler no longer answers"
        else:
            return
        raise PaddycountError(
            f"The cluster failed: {cause}. Finished work is kept: the same command resumes."
        ) from error

    def capacity(self) -> int:
        return 4 * max(1, sum(self._client.nthreads().values()))

    def warm_up(self) -> None:
        """The network runs on the workers."""

    def photo(
        self, job: PhotoJob, recall: Callable[[str], Sequence[Result]], of: int
    ) -> Future[Finding | Result]:
        future: Future[Finding | Result] = self._executor.submit(_photo, self._wanted, job)
        return future

    def tile(
        self, source: InputImage, mosaic: Raster, zoom: float, tile: Tile
    ) -> Future[Detections]:
        future: Future[Detections] = self._executor.submit(_tile, self._wanted, source, zoom, tile)
        return future


def _photo(wanted: _Wanted, job: PhotoJob) -> Finding | Result:
    return examine_photo(job, _detector(wanted))


def _tile(wanted: _Wanted, source: InputImage, zoom: float, tile: Tile) -> Detections:
    with _opening:
        mosaic = _open_mosaic(source, source.stamp())
    return _detector(wanted).detect_tile(mosaic, zoom, tile)


@lru_cache(maxsize=1)
def _open_mosaic(source: InputImage, stamp: str) -> Raster:
    from paddycount.imagery.mosaic import open_mosaic

    return open_mosaic(source.path, source.tiles)


def _detector(wanted: _Wanted) -> Detector:
    detector = load_detector(wanted.model)
    if (detector.model.sha256, __version__) != (wanted.sha256, wanted.version):
        raise PaddycountError(
            f"A worker has another model, or paddycount {__version__} in place of {wanted.version}."
        )
    return detector
