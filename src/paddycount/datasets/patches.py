"""Cutting the labelled patches out of mosaics, so that all later steps see ordinary images.

Nobody labels a whole orthomosaic. Left in, the rest would teach its panicles as background.
"""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import rasterio.features
import shapely
from affine import Affine
from PIL import Image

from paddycount import boxes as box_math
from paddycount.boxes import Boxes
from paddycount.datasets.augment import visible_boxes
from paddycount.datasets.dataset import Dataset, LabelledImage, LabelledMosaic
from paddycount.datasets.tally import Tally
from paddycount.detect.tiling import PADDING_GREY
from paddycount.errors import InputError
from paddycount.imagery.mosaic import open_mosaic
from paddycount.imagery.photo import MAX_PHOTO_PIXELS
from paddycount.imagery.raster import Size, Window

# In sides of the median box. Ten of them are about half a metre, far more than between hills.
WIDEST_GAP, MARGIN = 10, 0.25
PIECE_PX = 2048


def cut_out_patches(dataset: Dataset, keep_whole: bool) -> Dataset:
    """Put images of their patches, which last as long as this process, in place of mosaics.

    With `keep_whole`, a mosaic that is no larger than a photo becomes one image.
    """
    scratch, tally = Path(tempfile.mkdtemp(prefix="paddycount-")), Tally()
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    splits: dict[str, list[LabelledImage]] = {name: [] for name in dataset.splits}
    for name, images in dataset.splits.items():
        for number, image in enumerate(images):
            if not isinstance(image, LabelledMosaic):
                splits[name].append(image)
                continue
            (folder := scratch / f"{name}-{number:06}").mkdir()
            try:
                splits[name] += list(_cut(image, folder, keep_whole, tally))
            except InputError as error:
                tally.unread.append(str(error))
    if not any(splits.values()):
        raise InputError(" ".join(tally.unread) or f"{dataset.source}: no box lies on imagery")
    return replace(
        dataset,
        splits={name: images for name, images in splits.items() if images},
        notes=dataset.notes + tally.notes(),
        unread=dataset.unread + tally.unread,
    )


def labelled_ground(boxes: Boxes) -> list[shapely.Geometry]:
    """Each cluster of boxes, with the gaps between them filled in."""
    if not len(boxes):
        return []
    side = float(np.median(np.sqrt(box_math.areas(boxes))))
    reach = WIDEST_GAP / 2 * side
    grown = shapely.union_all(shapely.box(*(boxes + np.array([-1, -1, 1, 1]) * reach).T))
    clusters = shapely.buffer(shapely.get_parts(grown), MARGIN * side - reach, join_style="mitre")
    return sorted(clusters, key=lambda cluster: cluster.bounds)


def _cut(
    image: LabelledMosaic, folder: Path, keep_whole: bool, tally: Tally
) -> Iterator[LabelledImage]:
    with open_mosaic(image.path) as mosaic:
        whole = Window(0, 0, *mosaic.size)
        if keep_whole and mosaic.size.width * mosaic.size.height <= MAX_PHOTO_PIXELS:
            pieces = [(whole, shapely.box(*whole))]
        else:
            clusters = labelled_ground(image.boxes)
            pieces = [(w, ground) for ground in clusters for w in _windows(ground, mosaic.size)]
        centres = box_math.centres(image.boxes).T
        for window, ground in sorted(pieces, key=lambda piece: piece[0][1::-1]):  # row by row
            if (patch := mosaic.read(1, window)) is None:
                continue
            shift = Affine.translation(*window[:2])
            outside = rasterio.features.geometry_mask([ground], window.size[::-1], shift)
            pixels = np.where(outside[..., None], np.uint8(PADDING_GREY), patch.pixels)
            own = image.boxes[shapely.intersects_xy(ground, *centres)]
            boxes = visible_boxes(own - np.array(window[:2] * 2, np.float32), window.size)
            place = "" if window == whole else "-{}-{}-{}-{}".format(*window)
            path = folder / f"{image.path.stem}{place}.png"
            Image.fromarray(pixels).save(path, compress_level=1)
            tally.add("Labelled patches cut from mosaics", image.path, window != whole)
            yield LabelledImage(path, boxes)


def _windows(ground: shapely.Geometry, size: Size) -> list[Window]:
    """Equal pieces that share no pixel, so that each may go to another split."""
    near, far = np.reshape(ground.bounds, (2, 2))
    spans = [
        pairwise(
            np.linspace(
                start, stop, 1 + int(np.ceil((stop - start) / PIECE_PX)), dtype=int
            ).tolist()
        )
        for start, stop in zip(np.floor(near).clip(0), np.minimum(np.ceil(far), size), strict=True)
    ]
    windows = (Window(x[0], y[0], x[1], y[1]) for x, y in product(*spans))
    return [window for window in windows if (ground & shapely.box(*window)).area]
