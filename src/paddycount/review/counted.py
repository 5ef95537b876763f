"""A run as the review sees it: its counted images, and the corrections on them."""

import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from paddycount.boxes import Detections
from paddycount.corrections.marks import Mark, corrected
from paddycount.corrections.store import Corrections, CorrectionStore
from paddycount.corrections.trust import Trust, measure_trust
from paddycount.errors import UsageError
from paddycount.imagery.raster import Size
from paddycount.survey.flights import split_into_flights
from paddycount.survey.folder import open_store, read_settings
from paddycount.survey.moving import locate_images
from paddycount.survey.placing import find_copies
from paddycount.survey.records import Result
from paddycount.survey.store import Store


@dataclass(frozen=True)
class CountedImage:
    name: str
    path: Path
    result: Result
    zoom: float
    flight: int  # its place among the run's flights

    @property
    def key(self) -> str:
        return self.result.identity

    @property
    def size(self) -> Size:
        return self.result.camera.size


class _Scores(NamedTuple):
    marks: list[Mark]
    corrected: NDArray[np.float32]  # with those marks
    lowest_found: float


class CountedRun:
    """The images and the model's boxes are those of one count; corrections are always current."""

    def __init__(self, folder: Path) -> None:
        with open_store(folder) as store:
            settings = read_settings(store)
            stored = store.images(settings.model_sha256)
            self._layout = settings.plots and store.value("plots"), store.value("quadrats")
        self.has_plots = bool(settings.plots or self._layout[1])
        self.copy_of = find_copies(stored)
        self.flights = split_into_flights(stored, self.copy_of)
        flown_in = {i.name: n for n, flight in enumerate(self.flights) for i in flight.images}
        images = locate_images(stored, settings, folder)
        self.folder, self.settings, self.model = folder, settings, settings.model_sha256
        self.images: dict[str, CountedImage] = {}  # flight by flight, with no exact copies
        for one in sorted(images, key=lambda image: flown_in[image.name]):
            if (result := one.result) and result.zoom and one.name not in self.copy_of:
                image = CountedImage(one.name, one.path, result, result.zoom, flown_in[one.name])
                self.images.setdefault(image.key, image)
        if not self.images:
            raise UsageError(f"{folder}: no image was counted, so there is nothing to review")
        self.store = CorrectionStore(folder)
        self.found = lru_cache(maxsize=32)(self._found)
        self._corrections = self.store.read()
        self._scores: dict[str, _Scores] = {}
        self._lock = threading.Lock()

    @cached_property
    def version(self) -> str:
        """Changes when a new count gives other images or boxes, and with the plots."""
        images = [(i.name, i.path, i.result.content, i.zoom) for i in self.images.values()]
        return xxhash.xxh3_64_hexdigest(ascii((self.settings, images, self._layout)).encode())

    @property
    def corrections(self) -> Corrections:
        self._corrections = current = self.store.read(self._corrections)
        return current

    @property
    def threshold(self) -> float:
        return self.corrections.thresholds.get(self.model, self.settings.threshold)

    @cached_property
    def lowest_threshold(self) -> float:
        """Boxes that score less were not stored."""
        lowest = min(scores.lowest_found for scores in self._current_scores().values())
        return min(self.settings.threshold, math.floor(100 * lowest) / 100)

    def counts(self, threshold: float) -> dict[str, int]:
        """Each image's corrected count."""
        return {
            key: int(np.count_nonzero(scores.corrected >= np.float32(threshold)))
            for key, scores in self._current_scores().items()
        }

    def trust(self, threshold: float) -> Trust:
        return measure_trust(self.corrections, self.model, threshold, self.images, self.found)

    def overview(self, key: str) -> bytes:
        with Store(self.folder) as store:
            return store.previews(self.model, self.images[key].result)[0].jpeg

    def _current_scores(self) -> dict[str, _Scores]:
        """They are kept, so that a slider can ask often."""
        marks, kept = self.corrections.marks, self._scores
        with self._lock:
            stale = [key for key in self.images if key not in kept or kept[key].marks != marks(key)]
            boxes = self._read(stale) if len(stale) > 1 else map(self.found, stale)
            for key, found in zip(stale, boxes, strict=True):
                scores = corrected(found, marks(key)).scores.copy()  # a view would hold the boxes
                kept[key] = _Scores(marks(key), scores, float(found.scores.min(initial=1)))
            return dict(kept)

    def _found(self, key: str) -> Detections:
        [found] = self._read([key])
        return found

    def _read(self, keys: Iterable[str]) -> Iterator[Detections]:
        """Opening the store takes longer than reading an image's boxes, so it is opened once."""
        with Store(self.folder) as store:
            for key in keys:
                yield store.detections(self.model, self.images[key].result)
