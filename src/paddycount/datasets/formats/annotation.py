"""What a label file says of one image, and the geometry that turns its shapes into boxes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

IMAGE_COLUMNS = ("image_path", "image", "filename", "file", "image_name")
CLASS_COLUMNS = ("label", "class", "class_name")
Box = tuple[float, float, float, float]


class Annotation(NamedTuple):
    label: str
    kind: str  # "box", "polygon", "point" and so on
    box: Box | None = None  # None for a kind that outlines no single object
    place: Box | None = None  # the bounds of such a one, where they are known


@dataclass(frozen=True)
class ImageLabels:
    origin: Path  # the label file
    image: Path | Sequence[str]  # the file, or the names to look for it under, the best first
    shapes: Sequence[Annotation]
    # The frame of the coordinates: a size in pixels, "shares" of the image, or None if unstated.
    frame: tuple[float, float] | str | None = None
    split: str | None = None
    classes: Sequence[str] = ()  # those that the file declares, used or not
    on_map: bool = False  # drawn in a GIS, where only patches of a mosaic get labelled


def bounds(points: Any) -> Box:
    """Of (x, y) pairs, nested or flat, as numbers or text."""
    corners = np.array(points, np.float64).reshape(-1, 2)
    (left, top), (right, bottom) = corners.min(0).tolist(), corners.max(0).tolist()
    return left, top, right, bottom


def around(x: float, y: float, width: float, height: float) -> Box:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def rectangle(label: str, box: Box, degrees: float = 0) -> Annotation:
    """A box turned about its centre. Its bounds are the same for either direction."""
    if not degrees % 360:
        return Annotation(label, "box", box)
    left, top, right, bottom = box
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    width, height = right - left, bottom - top
    sides = width * cos + height * sin, width * sin + height * cos
    return Annotation(label, "rotated box", around((left + right) / 2, (top + bottom) / 2, *sides))


def ellipse(label: str, x: float, y: float, rx: float, ry: float, degrees: float = 0) -> Annotation:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    sides = 2 * math.hypot(rx * cos, ry * sin), 2 * math.hypot(rx * sin, ry * cos)
    return Annotation(label, "ellipse", around(x, y, *sides))


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Some tools write 0, or nothing, for a size that they did not look up."""
    size = float(width or 0), float(height or 0)
    return size if min(size) > 0 else None
