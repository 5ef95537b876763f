"""The zoom at which the network looks at an image, and whether a stored result had it."""

from collections.abc import Iterable

from paddycount.detect.detector import Detector
from paddycount.imagery.raster import Raster
from paddycount.mapping.scale import Scale
from paddycount.survey.records import Result

# A range that is less sure than this says less of the panicles' size than the image itself does.
LOOSEST_RANGE_ERROR = 0.35


def known_zoom(scale: Scale, detector: Detector) -> float | None:
    """None where it has to be found from the image."""
    if scale.gsd_mm is None or (scale.range and scale.range.error > LOOSEST_RANGE_ERROR):
        return None
    return detector.zoom_for(scale.gsd_mm)


def choose_zoom(
    raster: Raster, scale: Scale, detector: Detector, factor: float
) -> tuple[float | None, bool]:
    """The zoom, which is None if the image gets no count, and whether it was searched for."""
    if scale.no_count:
        return None, False
    zoom = known_zoom(scale, detector)
    return factor * (zoom or detector.find_zoom(raster)), zoom is None


def reusable(
    results: Iterable[Result], scale: Scale, detector: Detector, factor: float
) -> Result | None:
    """The one of an image's results that counting it at this scale would only repeat."""
    if scale.no_count:
        return next((result for result in results if result.zoom is None), None)
    results = (result for result in results if result.zoom_factor == factor)
    zoom = known_zoom(scale, detector)
    if zoom is None:
        return next((result for result in results if result.zoom_was_searched), None)
    return next((result for result in results if result.zoom == factor * zoom), None)
