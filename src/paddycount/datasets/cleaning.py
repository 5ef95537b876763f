"""An image's annotations into clean boxes, in pixels of the image as viewers show it."""

import math
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paddycount import boxes as box_math
from paddycount.boxes import Boxes
from paddycount.datasets.formats.annotation import Annotation, ImageLabels
from paddycount.datasets.names import folded
from paddycount.datasets.tally import Tally
from paddycount.errors import InputError
from paddycount.imagery.mosaic_files import is_mosaic
from paddycount.imagery.photo import open_photo
from paddycount.imagery.raster import Size

_ROUNDING_PX = 0.05  # an overhang this small is the file's rounding, and not worth a word


class ImageHeader(NamedTuple):
    path: Path
    size: Size
    orientation: float | None  # EXIF's
    is_mosaic: bool


def read_header(path: Path, on_map: bool) -> ImageHeader:
    """A GeoTIFF with labels in pixels counts as a photo, unless it is too large or odd for one."""
    if not (on_map and is_mosaic(path)):
        try:
            photo = open_photo(path)
            return ImageHeader(path, photo.size, photo.tags.number("Orientation"), False)
        except InputError:
            if not is_mosaic(path):
                raise
    from paddycount.imagery.mosaic import open_mosaic  # loads the GIS libraries

    with open_mosaic(path) as mosaic:
        return ImageHeader(path, mosaic.size, None, True)


def clean_boxes(
    labels: ImageLabels, image: ImageHeader, classes: set[str], tally: Tally
) -> Boxes | None:
    """None if a panicle in it has no outline, since that one would be taught as background."""
    wanted = [shape for shape in labels.shapes if folded(shape.label) in classes]
    others = Counter(s.label.strip() for s in labels.shapes if folded(s.label) not in classes)
    for label, count in others.items():
        tally.add(f"Labels dropped for their class, '{label}'", image.path, count)
    drawn = np.array([shape.box for shape in wanted if shape.box], np.float64).reshape(-1, 4)
    if lone := next((s for s in wanted if not s.box and not _lies_in_a_box(s, drawn)), None):
        tally.add(f"Images left out for a panicle with no outline, only a {lone.kind}", image.path)
        return None
    for shape in wanted:
        if shape.box is None:
            tally.add(f"Labels dropped for lying within a box, as {shape.kind}", image.path)
        elif shape.kind != "box":
            tally.add(f"Labels turned into upright boxes, from {shape.kind}", image.path)
    if not (np.abs(drawn) < 1e9).all():
        raise InputError(f"{labels.origin}: a coordinate for {image.path.name} is not a number")

    placed = _in_image(drawn.astype(np.float32), labels, image, tally)
    boxes = box_math.clip(placed, *image.size)
    has_size, inside = ((box_math.sides(some) > 0).all(1) for some in (placed, boxes))
    clipped = inside & (np.abs(boxes - placed) > _ROUNDING_PX).any(1)
    tally.add("Boxes dropped for having no size", image.path, (~has_size).sum())
    tally.add("Boxes dropped for lying outside the image", image.path, (has_size & ~inside).sum())
    tally.add("Boxes clipped to the image", image.path, clipped.sum())
    firsts = np.sort(np.unique(boxes[inside], axis=0, return_index=True)[1])
    tally.add("Boxes dropped as exact copies", image.path, inside.sum() - len(firsts))
    return boxes[inside][firsts]


def _lies_in_a_box(shape: Annotation, boxes: NDArray[np.float64]) -> bool:
    """As does a keypoint, or the click from which a tool drew the box."""
    if shape.place is None:
        return False
    return bool(
        ((boxes[:, :2] <= shape.place[:2]) & (boxes[:, 2:] >= shape.place[2:])).all(1).any()
    )


def _in_image(boxes: Boxes, labels: ImageLabels, image: ImageHeader, tally: Tally) -> Boxes:
    size, frame = np.array([*image.size] * 2, np.float32), labels.frame
    if frame is None or frame == image.size:
        return boxes
    if isinstance(frame, str):
        return boxes * size
    shares: Boxes = np.divide(boxes, [*frame] * 2, dtype=np.float32)
    aspect, orientation = image.size.width / image.size.height, image.orientation
    if math.isclose(frame[0] / frame[1], aspect, rel_tol=0.01):
        tally.add("Images resized since labelling, with boxes scaled to match", image.path)
        return shares * size
    if orientation in (5, 6, 7, 8) and math.isclose(frame[1] / frame[0], aspect, rel_tol=0.01):
        # Some tools state the stored size, yet show the image upright. Their boxes give them away.
        if (shares > 1.01).any() and (boxes <= 1.01 * size).all():
            return boxes
        tally.add("Images labelled sideways, with boxes turned upright by EXIF", image.path)
        shares = shares[:, [1, 0, 3, 2]]
        if orientation in (6, 7):
            shares[:, [0, 2]] = 1 - shares[:, [2, 0]]
        if orientation in (7, 8):
            shares[:, [1, 3]] = 1 - shares[:, [3, 1]]
        return shares * size
    raise InputError(
        f"{labels.origin}: the labels are for {frame[0]:g} × {frame[1]:g} px, but "
        f"{image.path.name} is {image.size.width} × {image.size.height}"
    )
