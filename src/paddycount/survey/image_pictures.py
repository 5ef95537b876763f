"""An image's stored previews, with the boxes that count now."""

import numpy as np

from paddycount.corrections.marks import centred_in
from paddycount.results.pictures import Picture
from paddycount.survey.records import Result
from paddycount.survey.reviewed import ReviewedBoxes


def image_pictures(reviewed: ReviewedBoxes, result: Result) -> list[Picture]:
    """The whole image comes first. Of two previews of one window, the later is the sharper."""
    with reviewed.store.opened() as store:
        previews = {preview.window: preview for preview in store.previews(reviewed.model, result)}
    boxes, pictures = reviewed.panicles(result).boxes, []
    for window, preview in previews.items():
        shifted = boxes[centred_in(boxes, window)] - np.array(window[:2] * 2, np.float32)
        pictures.append(Picture(preview.jpeg, window.size, shifted, preview.caption, window[:2]))
    return pictures
