"""Checked windows as a test of a model: the user's boxes in each, and the model's."""

from collections.abc import Sequence

from paddycount.boxes import Boxes, Detections
from paddycount.corrections.marks import PANICLES, boxes_of, centred_in
from paddycount.corrections.store import Corrections, Place
from paddycount.detect.detector import Detector
from paddycount.detect.tiling import GRID_PX, Tile
from paddycount.imagery.raster import Raster, Window


def true_boxes(corrections: Corrections, places: Sequence[Place]) -> list[Boxes]:
    own = [boxes_of(corrections.marks(place.image), *PANICLES) for place in places]
    return [boxes[centred_in(boxes, p.window)] for boxes, p in zip(own, places, strict=True)]


def detect_in(detector: Detector, raster: Raster, zoom: float, window: Window) -> Detections:
    """With a margin round the window, and on the grid of anchors that counting uses."""
    margin, zoomed = detector.settings.margin_px, raster.size.zoomed(zoom)
    left, top = (max(0, int(e * zoom) - margin) // GRID_PX * GRID_PX for e in window[:2])
    right, bottom = map(min, (round(e * zoom) + margin for e in window[2:]), zoomed)
    seen = Window(left, top, right, bottom)
    found = detector.detect_tile(raster, zoom, Tile(seen, seen))
    return found[centred_in(found.boxes, window)]
