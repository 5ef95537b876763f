"""The zoom at which the network looks at an image, and whether a stored result had it."""

from collections.abc import Iterable
from dataclasses import replace

from paddycount.detect.detail import SOFT_BELOW
from paddycount.detect.detector import Detector
from paddycount.imagery.raster import Raster
from paddycount.mapping.scale import Scale
from paddycount.survey.records import Result

# A range that is less sure than this says less of the panicles' size than the image itself does.
LOOSEST_RANGE_ERROR = 0.35


def known_zoom(scale: Scale, detector: Detector) -> float | None:
    """What the scale alone asks for; None where all has to be found from the image."""
    if scale.gsd_mm is None or (scale.range and scale.range.error > LOOSEST_RANGE_ERROR):
        return None
    return detector.zoom_for(scale.gsd_mm)


def with_zoom(result: Result, raster: Raster, scale: Scale, detector: Detector) -> Result:
    """The zoom stays None if the image gets no count."""
    if scale.no_count:
        return result
    scale_zoom = known_zoom(scale, detector)
    zoom, detail = detector.examine(raster, scale_zoom)
    is_blurred = detail is not None and detail < detector.settings.least_detail
    return replace(
        result,
        zoom=None if is_blurred else result.zoom_factor * zoom,
        scale_zoom=scale_zoom,
        is_soft=detail is not None and detail < SOFT_BELOW,
    )


def reusable(
    results: Iterable[Result], scale: Scale, detector: Detector, factor: float
) -> Result | None:
    """The one of an image's results that counting it at this scale would only repeat."""
    if scale.no_count:
        return next((result for result in results if result.zoom is None), None)
    wanted = known_zoom(scale, detector), factor
    examined = (result for result in results if result.zoom or result.is_soft)
    return next((one for one in examined if (one.scale_zoom, one.zoom_factor) == wanted), None)
