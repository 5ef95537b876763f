"""Labelled image files into samples at the working resolution."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from paddycount.datasets.augment import Sample
from paddycount.datasets.dataset import LabelledImage
from paddycount.detect.runtime import usable_cores
from paddycount.imagery.photo import open_photo


def load_samples(
    images: Sequence[LabelledImage], zooms: Sequence[float], scratch: Path
) -> list[Sample]:
    """Decoded once into a temporary file that is mapped, so a dataset may exceed the memory."""

    def decode(image: LabelledImage, zoom: float) -> Sample:
        photo, shrink = open_photo(image.path), min(zoom, 1)
        pixels = photo.whole(shrink).pixels
        scale = np.divide(pixels.shape[1::-1], photo.size, dtype=np.float32)
        return Sample(pixels, image.boxes * np.tile(scale, 2), zoom=zoom / shrink)

    placed = []
    with tempfile.TemporaryFile(dir=scratch) as file, ThreadPoolExecutor(usable_cores()) as pool:
        for sample in pool.map(decode, images, zooms):
            placed.append((file.tell(), sample.pixels.shape, sample.boxes, sample.zoom))
            file.write(sample.pixels.tobytes())
        file.flush()
        stored = np.memmap(file, np.uint8, "r")
    return [
        Sample(np.ndarray(shape, np.uint8, stored, start), boxes, zoom=zoom)
        for start, shape, boxes, zoom in placed
    ]
