"""One mosaic, from its files to a finding, storing each tile so that a long one can resume.

This loads GDAL: import it only where there is a mosaic.
"""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict, replace
from importlib import import_module

import xxhash

from paddycount.boxes import Detections
from paddycount.detect.tiling import Tile
from paddycount.imagery.camera import Camera
from paddycount.imagery.discover import InputImage
from paddycount.imagery.mosaic import Mosaic, open_mosaic
from paddycount.imagery.raster import Patch, Window
from paddycount.mapping.scale import ScaleOptions
from paddycount.report.mosaic_pictures import mosaic_previews
from paddycount.survey.memory import return_free_memory
from paddycount.survey.records import Finding, MosaicFacts, Preview, Result
from paddycount.survey.store import Store
from paddycount.survey.workers import Workers
from paddycount.survey.zoom import with_zoom

_MOST_RANKED_BOXES = 1_000_000  # enough to rank the windows that the report may show


class _Sampled:
    """A mosaic of which only scattered patches are read."""

    def __init__(self, mosaic: Mosaic) -> None:
        self.size, self._mosaic = mosaic.size, mosaic

    def read(self, zoom: float, window: Window) -> Patch | None:
        return self._mosaic.sample(zoom, window)


def examine_mosaic(
    source: InputImage,
    content: str,
    options: ScaleOptions,
    zoom_factor: float,
    workers: Workers,
    store: Store,
    on_share_done: Callable[[float], None],
) -> Finding:
    with open_mosaic(source.path, source.tiles) as mosaic:
        facts = MosaicFacts(mosaic.gsd_mm, list(mosaic.notes), tiles=list(source.tiles))
        result = Result(content, Camera(mosaic.size), mosaic=facts, zoom_factor=zoom_factor)
        if mosaic.gsd_mm:  # a core is idle while the zoom is chosen
            workers.pool.submit(import_module, "paddycount.report.layers")
        result = with_zoom(result, _Sampled(mosaic), result.scale(options), workers.detector)
        zoom = result.zoom
        detections = _detect(source, mosaic, result, workers, store, on_share_done)
        extent = mosaic.extent()
        facts = replace(facts, fingerprint=fingerprint(mosaic))
        sample = detections[:: 1 + len(detections) // _MOST_RANKED_BOXES]
        shown = None if zoom is None else sample.above(workers.detector.model.threshold)
        previews = [Preview(*preview) for preview in mosaic_previews(mosaic, zoom, shown)]
    return_free_memory()
    valid_share = extent.valid_pixels / (mosaic.size.width * mosaic.size.height)
    result = replace(result, valid_share=valid_share, mosaic=replace(facts, extent=asdict(extent)))
    return Finding(result, detections, previews)


def fingerprint(mosaic: Mosaic) -> str:
    """The same wherever the files are. It reads the whole of a mosaic that has no overviews."""
    layout = ascii((tuple(mosaic.size), mosaic.extent().transform)).encode()
    return xxhash.xxh3_128_hexdigest(layout + mosaic.thumbnail().tobytes())


def _detect(
    source: InputImage,
    mosaic: Mosaic,
    result: Result,
    workers: Workers,
    store: Store,
    on_share_done: Callable[[float], None],
) -> Detections:
    zoom, model = result.zoom, workers.model_sha256
    if zoom is None:
        return Detections.join([])
    tiles = workers.detector.tiles(mosaic.size, zoom)
    done = store.tiles(model, result)

    def finish(tile: Tile, future: Future[Detections]) -> None:
        done[_name(tile)] = detections = future.result()
        store.save_tile(model, result, _name(tile), detections)
        on_share_done(len(done) / len(tiles))

    swath_px = mosaic.swath_px(zoom, tiles[0].window.size)
    by_swath = sorted(tiles, key=lambda tile: tile.window.left // swath_px)
    workers.work_through(
        [tile for tile in by_swath if _name(tile) not in done],
        lambda tile: workers.tile(source, mosaic, zoom, tile),
        finish,
    )
    return workers.detector.merge(done.pop(_name(tile)) for tile in tiles)


def _name(tile: Tile) -> str:
    return ",".join(map(str, (*tile.window, *tile.core)))
