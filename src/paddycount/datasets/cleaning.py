"""An entry's shapes into clean boxes, in pixels of the image as viewers show it."""

import math
from collections import Counter

import numpy as np

from paddycount import boxes as box_math
from paddycount.boxes import Boxes
from paddycount.datasets.classes import class_key
from paddycount.datasets.formats.annotation import ImageLabels
from paddycount.datasets.tally import Tally
from paddycount.errors import InputError
from paddycount.imagery.photo import Photo

_ROUNDING_PX = 0.05  # an overhang this small is the file's rounding, and not worth a word


def clean_boxes(entry: ImageLabels, photo: Photo, classes: set[str], tally: Tally) -> Boxes | None:
    """None if it has panicles and none can be a box: it must not pass for an empty image."""
    wanted = [shape for shape in entry.shapes if class_key(shape.label) in classes]
    others = Counter(s.label.strip() for s in entry.shapes if class_key(s.label) not in classes)
    for label, count in others.items():
        tally.add(f"Labels dropped for their class, '{label}'", photo.path, count)
    for shape in wanted:
        if shape.box is None:
            tally.add(f"Labels dropped for their kind, {shape.kind}", photo.path)
        elif shape.kind != "box":
            tally.add(f"Labels turned into upright boxes, from {shape.kind}", photo.path)
    drawn = np.array([shape.box for shape in wanted if shape.box], np.float64).reshape(-1, 4)
    if wanted and not len(drawn):
        tally.add("Images left out because no panicle in them has an outline", photo.path)
        return None
    if not (np.abs(drawn) < 1e9).all():
        raise InputError(f"{entry.origin}: a coordinate for {photo.path.name} is not a number")

    placed = _in_image(drawn.astype(np.float32), entry, photo, tally)
    boxes = box_math.clip(placed, *photo.size)
    has_size, inside = ((box_math.sides(some) > 0).all(1) for some in (placed, boxes))
    clipped = inside & (np.abs(boxes - placed) > _ROUNDING_PX).any(1)
    tally.add("Boxes dropped for having no size", photo.path, (~has_size).sum())
    tally.add("Boxes dropped for lying outside the image", photo.path, (has_size & ~inside).sum())
    tally.add("Boxes clipped to the image", photo.path, clipped.sum())
    firsts = np.sort(np.unique(boxes[inside], axis=0, return_index=True)[1])
    tally.add("Boxes dropped as exact copies", photo.path, inside.sum() - len(firsts))
    return boxes[inside][firsts]


def _in_image(boxes: Boxes, entry: ImageLabels, photo: Photo, tally: Tally) -> Boxes:
    size, frame = np.array([*photo.size] * 2, np.float32), entry.frame
    if frame is None or frame == photo.size:
        return boxes
    if isinstance(frame, str):
        return boxes * size
    shares: Boxes = np.divide(boxes, [*frame] * 2, dtype=np.float32)
    aspect, orientation = photo.size.width / photo.size.height, photo.tags.number("Orientation")
    if math.isclose(frame[0] / frame[1], aspect, rel_tol=0.01):
        tally.add("Images resized since labelling, with boxes scaled to match", photo.path)
        return shares * size
    if orientation in (5, 6, 7, 8) and math.isclose(frame[1] / frame[0], aspect, rel_tol=0.01):
        # Some tools state the stored size, yet show the image upright. Their boxes give them away.
        if (shares > 1.01).any() and (boxes <= 1.01 * size).all():
            return boxes
        tally.add("Images labelled sideways, with boxes turned upright by EXIF", photo.path)
        shares = shares[:, [1, 0, 3, 2]]
        if orientation in (6, 7):
            shares[:, [0, 2]] = 1 - shares[:, [2, 0]]
        if orientation in (7, 8):
            shares[:, [1, 3]] = 1 - shares[:, [3, 1]]
        return shares * size
    raise InputError(
        f"{entry.origin}: the labels are for {frame[0]:g} × {frame[1]:g} px, but "
        f"{photo.path.name} is {photo.size.width} × {photo.size.height}"
    )
