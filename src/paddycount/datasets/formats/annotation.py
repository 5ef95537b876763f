"""What a label file says of one image, and the geometry that turns its shapes into boxes."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from paddycount.errors import InputError

MAX_LABEL_BYTES = 500_000_000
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


def label_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise ValueError(f"over the limit of {MAX_LABEL_BYTES // 10**6} MB for a label file")
    return path.read_bytes()


def text_lines(path: Path) -> list[str]:
    return [line.strip() for line in label_bytes(path).decode("utf-8-sig").splitlines()]


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Whatever a file of the wrong shape raises in the block becomes an error that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except KeyError as error:
        raise InputError(f"{path}: a label lacks {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except (json.JSONDecodeError, SyntaxError, yaml.YAMLError) as error:
        form, cause = path.suffix[1:].upper(), " ".join(str(error).split())
        raise InputError(f"{path}: is not valid {form} ({cause})") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError) as error:
        raise InputError(f"{path}: is not laid out as its format requires ({error})") from error
