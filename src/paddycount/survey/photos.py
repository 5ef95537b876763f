"""One photo, from its file to a finding. This is what a worker runs, here or on a cluster."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xxhash

from paddycount.boxes import Detections
from paddycount.detect.detector import Detector
from paddycount.errors import InputError
from paddycount.imagery.camera import camera_from_tags
from paddycount.imagery.photo import open_photo
from paddycount.mapping.scale import Scale, ScaleOptions, photo_scale
from paddycount.survey.previews import is_colourless, make_previews, overview_zoom
from paddycount.survey.records import Finding, Result
from paddycount.survey.zoom import reusable, with_zoom


@dataclass(frozen=True)
class PhotoJob:
    path: Path
    options: ScaleOptions
    scale: Scale | None = None  # where its neighbours know better than its own tags
    sharp_pixels: int = 0  # for the report's picture of it
    zoom_factor: float = 1.0


def examine_photo(
    job: PhotoJob,
    detector: Detector,
    recall: Callable[[str], Sequence[Result]] = lambda content: (),
    map: Callable[..., Iterable[Any]] = map,
) -> Finding | Result:
    """Count the photo, unless `recall` knows these bytes under another name or date."""
    photo = open_photo(job.path)
    content = xxhash.xxh3_128_hexdigest(photo.data)
    camera = camera_from_tags(photo.tags)
    scale = job.scale or photo_scale(camera, job.options)
    if known := reusable(recall(content), scale, detector, job.zoom_factor):
        return known

    result = with_zoom(Result(content, camera, zoom_factor=job.zoom_factor), photo, scale, detector)
    zoom = result.zoom
    pixels, valid = photo.whole(overview_zoom(photo.size) if zoom is None else min(zoom, 1))
    if not scale.no_count and is_colourless(pixels):
        raise InputError(f"{job.path}: a grey image: panicles are told from leaves by colour")
    if valid is not None and not valid.any():
        raise InputError(f"{job.path}: holds no imagery, only transparency")
    result = replace(result, valid_share=1.0 if valid is None else float(valid.mean()))
    previews = make_previews(pixels, photo.size, job.sharp_pixels)
    detections = Detections.join([]) if zoom is None else detector.detect(photo, zoom, map=map)
    return Finding(result, detections, previews)
