"""Whether an image still shows the fine detail by which panicles are told from leaves."""

import cv2
import numpy as np

from paddycount.detect.tiling import spread_windows
from paddycount.imagery.raster import Pixels, Raster

_PATCH_PX = 96
_RIM_PX = 8  # where a blur's reflected border would add detail of its own
_LEAST_CONTRAST = 1.0  # grey levels; water and blank frames are neither sharp nor blurred


def detail(raster: Raster, zoom: float) -> float | None:
    """That of the sharpest of nine patches at this zoom; None if none has any texture.

    Water, and soil that is out of focus below the crop, must not speak for the whole image.
    """
    windows = spread_windows(raster.size.zoomed(zoom), _PATCH_PX, per_side=3)
    patches = (raster.read(zoom, window) for window in windows)
    ratios = [_fine_over_coarse(one.pixels) for one in patches if one and one.is_whole]
    return max((ratio for ratio in ratios if ratio is not None), default=None)


def _fine_over_coarse(pixels: Pixels) -> float | None:
    """The contrast of features about 1 px wide over that of features about 3 px wide.

    Exposure and haze cancel. Rice at 2 mm/px measures 0.8, and 0.5 after a blur of σ 2 mm.
    """
    green = pixels[..., 1].astype(np.float32)
    if min(green.shape) < 4 * _RIM_PX:
        return None
    inner = np.s_[_RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX]
    a, b, c, d = (cv2.GaussianBlur(green, (0, 0), sigma)[inner] for sigma in (0.7, 1.4, 2, 4))
    fine, coarse = (float(cv2.meanStdDev(band)[1][0, 0]) for band in (a - b, c - d))
    return fine / coarse if coarse > _LEAST_CONTRAST else None
