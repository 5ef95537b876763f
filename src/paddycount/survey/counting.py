"""Bringing the store up to date with the inputs, doing only what it lacks."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import NamedTuple

import xxhash

from paddycount.errors import InputError
from paddycount.imagery.discover import InputImage, file_stamp
from paddycount.imagery.mosaic_files import is_mosaic, mosaic_files
from paddycount.mapping.scale import Scale, ScaleOptions
from paddycount.survey.photos import PhotoJob
from paddycount.survey.previews import sharp_pixels
from paddycount.survey.records import Finding, Result, RunImage
from paddycount.survey.store import Store
from paddycount.survey.workers import Workers
from paddycount.survey.zoom import reusable

# Called with the images done, which may include part of a mosaic, and the images in all.
Progress = Callable[[float, int], None]


class _Pending(NamedTuple):
    source: InputImage
    stamp: str  # taken before the file is read, so that a later change is always seen
    is_mosaic: bool
    scale: Scale | None


class Counter:
    def __init__(
        self, store: Store, workers: Workers, options: ScaleOptions, zoom_factor: float
    ) -> None:
        self.store, self.workers, self.options = store, workers, options
        self.zoom_factor = zoom_factor
        self.newly_examined = 0
        self._model = workers.model_sha256
        self._recall = partial(store.results, self._model)

    def count(
        self,
        sources: Sequence[InputImage],
        progress: Progress | None = None,
        scales: Mapping[str, Scale] | None = None,
    ) -> list[RunImage]:
        """An image for each source, in order. `scales`, by name, overrule the photos' own."""
        looked_up = [self._look_up(s, scales[s.name] if scales else None) for s in sources]
        images = {image.path: image for image in looked_up if isinstance(image, RunImage)}
        pending = [task for task in looked_up if isinstance(task, _Pending)]
        photos = [task for task in pending if not task.is_mosaic]
        sharp = dict(zip((s.path for s in sources), sharp_pixels(len(sources)), strict=True))

        def start(task: _Pending) -> Future[Finding | Result]:
            job = PhotoJob(
                task.source.path,
                self.options,
                task.scale,
                sharp[task.source.path],
                self.zoom_factor,
            )
            return self.workers.photo(job, self._recall, of=len(photos))

        def report(share: float = 0.0) -> None:
            if progress:
                progress(len(images) + share, len(sources))

        def settle(task: _Pending, outcome: Callable[[], Finding | Result]) -> None:
            images[task.source.path] = self._settle(task, outcome)
            report()

        if pending:
            self.workers.warm_up()
        report()
        self.workers.work_through(photos, start, lambda task, future: settle(task, future.result))
        for task in pending:
            if task.is_mosaic:
                settle(task, partial(self._examine_mosaic, task, report))
        return [images[source.path] for source in sources]

    def _look_up(self, source: InputImage, scale: Scale | None) -> RunImage | _Pending:
        try:
            mosaic = is_mosaic(source.path)
            stamp = mosaic_stamp(source.path, source.tiles) if mosaic else file_stamp(source.path)
        except InputError as error:
            return _failed(source, error)
        content = self.store.content_at(source.path, stamp)
        if content and (results := self._recall(content)):
            seen_at = scale or results[0].scale(self.options)
            if known := reusable(results, seen_at, self.workers.detector, self.zoom_factor):
                return RunImage(source.name, source.path, known)
        return _Pending(source, stamp, mosaic, scale)

    def _settle(self, task: _Pending, outcome: Callable[[], Finding | Result]) -> RunImage:
        try:
            found = outcome()
        except InputError as error:
            return _failed(task.source, error)
        self.newly_examined += isinstance(found, Finding)
        result = self.store.save(self._model, task.source.path, task.stamp, found)
        return RunImage(task.source.name, task.source.path, result)

    def _examine_mosaic(self, task: _Pending, report: Callable[[float], None]) -> Finding:
        from paddycount.survey.mosaics import examine_mosaic

        return examine_mosaic(
            task.source,
            task.stamp,
            self.options,
            self.zoom_factor,
            self.workers,
            self.store,
            report,
        )


def mosaic_stamp(path: Path, tiles: Sequence[str] = ()) -> str:
    """Stands in for a digest too: reading gigabytes to hash them would outlast the counting."""
    parts = [(str(part.resolve()), file_stamp(part)) for part in mosaic_files(path, tiles)]
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())


def _failed(source: InputImage, error: InputError) -> RunImage:
    cause = str(error).removeprefix(f"{source.path}: ")
    return RunImage(source.name, source.path, error=cause.encode(errors="replace").decode())
