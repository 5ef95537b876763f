"""An image into boxes: zoom, tiles, the network, suppression and seams."""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from paddycount import boxes as box_math
from paddycount.boxes import Detections
from paddycount.detect.model import Model
from paddycount.detect.runtime import Runtime, fastest_runtime, usable_cores
from paddycount.detect.suppression import suppress, thin_runs
from paddycount.detect.tiling import (
    PADDING_GREY,
    Tile,
    pad_to_grid,
    plan_tiles,
    without_blank_borders,
)
from paddycount.detect.zoom import MOST_FOUND_ZOOM, appearance, stepped
from paddycount.imagery.raster import Pixels, Raster, Size

# Two tiles place a panicle a little differently, so each keeps what lies just past its core.
_SEAM_SLACK_PX = 6
# The count rises with the zoom, so a stated scale that is wrong must not move the zoom far.
_APPARENT_WEIGHT = 0.8
_FINE_STEPS = 48


class Detector:
    """Safe across threads; each call keeps one core busy. Boxes are in full-size pixels.

    Boxes are returned down to `floor`, half the model's threshold unless given, so that the
    threshold can be moved afterwards.
    """

    def __init__(
        self,
        model: Model,
        workers: int | None = None,
        *,
        floor: float | None = None,
        runtime: Runtime | None = None,
    ) -> None:
        self.model, self.settings = model, model.settings
        self.workers = workers or usable_cores()
        self.floor = model.threshold / 2 if floor is None else floor
        self._runtime, self._compiling = runtime, threading.Lock()

    def warm_up(self) -> Runtime:
        """Compile the network, which otherwise waits for its first use."""
        with self._compiling:
            if self._runtime is None:
                self._runtime = fastest_runtime(self.model.onnx, self.workers)
            return self._runtime

    def zoom_for(self, gsd_mm: float) -> float | None:
        """Working pixels per full-size pixel, by scale alone; None if the model's is unknown."""
        working = self.settings.working_gsd_mm
        return None if working is None else stepped(gsd_mm / working)

    def examine(
        self, raster: Raster, scale_zoom: float | None = None
    ) -> tuple[float, float | None]:
        """The zoom at which to look, and the image's detail. `scale_zoom` is from `zoom_for`."""
        settings = self.settings
        known_mm = scale_zoom and settings.working_gsd_mm and scale_zoom * settings.working_gsd_mm
        seen = appearance(raster, known_mm)
        apparent = seen.blended_gsd_mm(settings.size_weight)
        if scale_zoom and known_mm:
            if settings.size_weight:
                scale_zoom *= min(max(0.5, apparent / known_mm), 2) ** _APPARENT_WEIGHT
            return stepped(scale_zoom, _FINE_STEPS), seen.detail
        finest, coarsest = settings.look_range_mm
        zoom = min(max(settings.usual_zoom, apparent / coarsest), apparent / finest)
        is_usual = zoom == settings.usual_zoom
        return zoom if is_usual else stepped(min(zoom, MOST_FOUND_ZOOM), _FINE_STEPS), seen.detail

    def find_zoom(self, raster: Raster) -> float:
        return self.examine(raster)[0]

    def tiles(self, size: Size, zoom: float) -> list[Tile]:
        return plan_tiles(size.zoomed(zoom), self.settings.tile_px, self.settings.margin_px)

    def detect_tile(self, raster: Raster, zoom: float, tile: Tile) -> Detections:
        patch = raster.read(zoom, tile.window)
        if patch is None:
            return Detections.join([])
        found, valid = self._boxes_in(patch.filled(PADDING_GREY)), patch.valid
        centres, origin = box_math.centres(found.boxes), np.array(tile.window[:2], np.float32)
        low, high = tile.core[:2] - origin - _SEAM_SLACK_PX, tile.core[2:] - origin + _SEAM_SLACK_PX
        owned = ((centres >= low) & (centres < high)).all(1)
        if valid is not None:
            owned &= valid[centres[:, 1].astype(np.intp), centres[:, 0].astype(np.intp)]
        to_full_size = np.divide(raster.size, raster.size.zoomed(zoom), dtype=np.float32)
        boxes = (found.boxes[owned] + np.tile(origin, 2)) * np.tile(to_full_size, 2)
        return Detections(box_math.clip(boxes, *raster.size), found.scores[owned])

    def _boxes_in(self, pixels: Pixels) -> Detections:
        seen = without_blank_borders(pixels)
        if not pixels[seen.slices].size:
            return Detections.join([])
        output = self.warm_up()(pad_to_grid(pixels[seen.slices])[None])[0]
        rows = output[:, output[4] >= self.floor].T
        boxes = box_math.from_centres(rows[:, :4]) + np.array(seen[:2] * 2, np.float32)
        found = Detections(box_math.clip(boxes, seen.right, seen.bottom), rows[:, 4])
        found = suppress(thin_runs(found), self.settings.suppression_iou)
        return found[box_math.sides(found.boxes).min(1) >= 1]

    def merge(self, parts: Iterable[Detections]) -> Detections:
        """Join tiles' boxes. Only those near a tile's rim can be twins, and are compared."""
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:
            return Detections.join(parts)
        rims = []
        for at, part in enumerate(parts):
            centres, reach = box_math.centres(part.boxes), 2 * box_math.sides(part.boxes)
            to_rim = np.minimum(centres - centres.min(0), centres.max(0) - centres)
            on_rim = (to_rim < reach).any(1)
            parts[at] = part[~on_rim]  # in its place, as a mosaic has millions
            rims.append(part[on_rim])
        seams = suppress(Detections.join(rims), self.settings.suppression_iou)
        return Detections.join([*parts, seams])

    def detect(
        self, raster: Raster, zoom: float, map: Callable[..., Iterable[Any]] = map
    ) -> Detections:
        """Pass an executor's `map` to spread one image's tiles over the cores."""
        tiles = self.tiles(raster.size, zoom)
        return self.merge(map(partial(self.detect_tile, raster, zoom), tiles))
