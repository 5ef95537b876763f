"""Whether an image still shows the fine detail by which panicles are told from leaves."""

from collections.abc import Iterable

import cv2
import numpy as np

from paddycount.imagery.raster import Pixels

# Rice at 2 mm/px measures 0.8. After a blur of σ 2 mm it measures 0.5, and of σ 4 mm, 0.3.
SOFT_BELOW = 0.48
LEAST_DETAIL = 0.435  # past this blur, real frames' counts fall by over 15%
_RIM_PX = 8  # where a blur's reflected border would add detail of its own
_LEAST_CONTRAST = 1.0  # grey levels; water and blank frames are neither sharp nor blurred


def detail(patches: Iterable[Pixels]) -> float | None:
    """That of the first patch that is not soft, or else of the sharpest; None with no texture.

    Water, and soil that is out of focus below the crop, must not speak for the whole image.
    """
    best = None
    for ratio in filter(None, map(_fine_over_coarse, patches)):
        best = max(ratio, best or 0)
        if best >= SOFT_BELOW:
            break
    return best


def _fine_over_coarse(pixels: Pixels) -> float | None:
    """The contrast of features about 1 px wide over that of features about 3 px wide.

    Exposure and haze cancel.
    """
    green = pixels[..., 1].astype(np.float32)
    if min(green.shape) < 4 * _RIM_PX:
        return None
    inner = np.s_[_RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX]
    a, b, c, d = (cv2.GaussianBlur(green, (0, 0), sigma)[inner] for sigma in (0.7, 1.4, 2, 4))
    fine, coarse = (float(cv2.meanStdDev(band)[1][0, 0]) for band in (a - b, c - d))
    return fine / coarse if coarse > _LEAST_CONTRAST else None
