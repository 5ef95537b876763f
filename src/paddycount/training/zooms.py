"""The zoom at which a network is to learn from each labelled image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paddycount.boxes import median_side
from paddycount.datasets.dataset import LabelledImage
from paddycount.detect.detail import LEAST_DETAIL
from paddycount.detect.model import Settings
from paddycount.detect.zoom import MOST_FOUND_ZOOM, appearance, stepped
from paddycount.imagery.photo import open_photo

WORKING_BOX_PX = 28  # the median box's side, as a square, at the working resolution


def median_box_px(images: Sequence[LabelledImage]) -> float:
    return median_side(np.concatenate([image.boxes for image in images]))


def usual_zoom(images: Sequence[LabelledImage]) -> float:
    """Brings the median box to the working size, unless it is within 1.5 times of it already."""
    zoom = WORKING_BOX_PX / median_box_px(images)
    return 1.0 if 1 / 1.5 <= zoom <= 1.5 else stepped(min(zoom, MOST_FOUND_ZOOM))


def image_zooms(images: Sequence[LabelledImage], usual: float) -> list[float]:
    """The usual zoom, except for images whose boxes show that they are at quite another scale."""
    return [
        usual_zoom([image])
        if len(image.boxes) >= 5 and not 0.4 < median_box_px([image]) * usual / WORKING_BOX_PX < 2.5
        else usual
        for image in images
    ]


def as_they_appear(
    settings: Settings, images: Sequence[LabelledImage], zooms: Sequence[float]
) -> Settings:
    """With how fine, how coarse and how blurred the images look at their zooms, outliers aside."""
    chosen = range(0, len(images), -(-len(images) // 100))
    seen = [appearance(open_photo(images[i].path)) for i in chosen]
    apparent_mm = [one.gsd_mm / zooms[i] for one, i in zip(seen, chosen, strict=True)]
    finest, coarsest = np.percentile(apparent_mm, [2, 98]) * (1 / 1.1, 1.1)
    softest = min(one.detail or 0 for one in seen)
    return replace(
        settings,
        look_range_mm=(round(float(finest), 3), round(float(coarsest), 3)),
        least_detail=round(min(LEAST_DETAIL, 0.8 * softest), 3),
    )
