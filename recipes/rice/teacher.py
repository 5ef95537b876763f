"""The teacher, which labels whole train images: `swift` averaged over eight views of each."""

from itertools import product
from pathlib import Path

import numpy as np
import sources

from paddycount import boxes as box_math
from paddycount.boxes import Detections
from paddycount.datasets.augment import Sample, crop
from paddycount.detect.runtime import OpenVino, Runtime
from paddycount.detect.suppression import suppress
from paddycount.detect.tiling import pad_to_grid
from paddycount.exporting.onnx_export import to_onnx
from paddycount.imagery.raster import Pixels, Size, Window
from paddycount.nn.network import Network

STRIDE = 8
SUPPRESSION_IOU = 0.4


def averaged_over_views(runtime: Runtime, pixels: Pixels) -> Detections:
    """Each anchor's mean score and score-weighted box, over all flips and quarter turns."""
    pixels = pad_to_grid(pixels)
    box_sum = score_sum = 0
    for swap, flip_y, flip_x in product((False, True), repeat=3):
        flips = np.s_[:: -1 if flip_y else 1, :: -1 if flip_x else 1]
        view = (pixels.swapaxes(0, 1) if swap else pixels)[flips]
        height, width = view.shape[:2]
        cells = runtime(np.ascontiguousarray(view)[None])[0].T.reshape(-1, width // STRIDE, 5)
        cells = cells[flips].copy()
        if flip_x:
            cells[..., 0] = width - cells[..., 0]
        if flip_y:
            cells[..., 1] = height - cells[..., 1]
        rows = (cells.swapaxes(0, 1)[..., [1, 0, 3, 2, 4]] if swap else cells).reshape(-1, 5)
        box_sum, score_sum = box_sum + rows[:, :4] * rows[:, 4:], score_sum + rows[:, 4:]
    return Detections(box_math.from_centres(box_sum / (score_sum + 1e-12)), score_sum[:, 0] / 8)


def taught(network: Network, threshold: float, data: Path, folder: str) -> list[Sample]:
    """The folder's train images, with the teacher's boxes.

    Those before the milk stage are left out: there the teacher passes on its false panicles.
    """
    runtime, samples = OpenVino(to_onnx(network), 1), []
    for path in sorted(data.glob(f"{folder}/train/*.jpg")):
        if not path.stem.endswith(("jointing", "heading")):
            image = sources.whole_image(data, str(path.relative_to(data)))
            size = Size(*image.pixels.shape[1::-1])
            zoomed = crop(image, Window(0, 0, *size), size.zoomed(image.zoom))
            found = averaged_over_views(runtime, zoomed.pixels).above(threshold)
            boxes = box_math.clip(suppress(found, SUPPRESSION_IOU).boxes, *size.zoomed(image.zoom))
            samples.append(Sample(zoomed.pixels, boxes, zoomed.mask))
    return samples
