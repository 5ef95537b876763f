"""A sheet with a row for each box, as DeepForest and TensorFlow's detection tools keep them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from paddycount.datasets.finding import ImageFinder
from paddycount.datasets.formats.annotation import (
    CLASS_COLUMNS,
    IMAGE_COLUMNS,
    Annotation,
    Box,
    ImageLabels,
    bounds,
    stated_size,
)
from paddycount.datasets.names import written_path
from paddycount.datasets.split_names import split_in_name, split_named
from paddycount.datasets.tally import Tally
from paddycount.tables import Sheet, read_sheet
from paddycount.tables.ids import columns_named, plain_name

SUFFIXES = (".csv", ".tsv", ".xlsx")
CORNERS = ("xmin", "ymin", "xmax", "ymax")
_GEOMETRY = ("geometry", "wkt")  # DeepForest's, and QGIS's


def fits(path: Path) -> bool:
    """Tells a CSV of labels from a folder's other sheets, and from a run's detections.csv."""
    with path.open("rb") as file:
        start = file.read(2000).lower()
    has_boxes = re.search(rb"\b(x[_ ]?min|geometry|wkt)\b", start)
    return bool(has_boxes) and b"image,x_min,y_min,x_max,y_max,score" not in start


def read(path: Path, finder: ImageFinder, tally: Tally) -> Iterator[ImageLabels]:
    sheet = read_sheet(path, (*CORNERS, *_GEOMETRY, *IMAGE_COLUMNS, *CLASS_COLUMNS))
    # A row may name its image twice, by path and by name. The path says more.
    image_column = columns_named(sheet.columns, IMAGE_COLUMNS)[:1] or IMAGE_COLUMNS
    labels = _cells(sheet, *CLASS_COLUMNS)
    splits = [
        split_named(cell) or split_in_name(path.stem)
        for cell in _cells(sheet, "split", "subset", "set")
    ]
    # DeepForest may write both, and its corners are then the ones in pixels.
    if not sheet.find(CORNERS[0]) and (column := sheet.find(*_GEOMETRY)):
        from paddycount.datasets.formats import gis  # loads the GIS libraries

        rows = zip(
            _cells(sheet, *image_column), labels, splits, gis.read_wkt(sheet, column), strict=True
        )
        yield from gis.on_images(path, None, [gis.Outline(*row) for row in rows], finder, tally)
        return

    boxes = _boxes(sheet)
    names = sheet.columns[sheet.require(*image_column)]
    rows_of: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for row, name in enumerate(names):
        rows_of[plain_name(str(written_path(name))), splits[row]].append(row)
    sizes, are_shares = _image_sizes(sheet, boxes), _are_shares(boxes)
    for (_, split), own in rows_of.items():
        stated = {size: row for row in own if (size := sizes[row])}
        if len(stated) > 1:
            raise sheet.error(max(stated.values()), sheet.require(*image_column), "has two sizes")
        shapes = [Annotation(labels[row], "box", boxes[row]) for row in own if boxes[row]]
        frame = "shares" if are_shares else next(iter(stated), None)
        yield ImageLabels(path, [names[own[0]]], shapes, frame, split)


def _cells(sheet: Sheet, *names: str) -> list[str]:
    column = sheet.find(*names)
    return sheet.columns[column] if column else [""] * len(sheet.lines)


def _boxes(sheet: Sheet) -> list[Box | None]:
    """None where all corners are blank or 0, which is how an image with no panicle is listed."""
    columns = [sheet.require(name) for name in CORNERS]
    boxes = []
    for row, box in enumerate(zip(*map(sheet.numbers, columns), strict=True)):
        if any(box) and None in box:
            raise sheet.error(row, columns[box.index(None)], "is a corner missing from a box")
        boxes.append(bounds(box) if any(box) else None)
    return boxes


def _are_shares(boxes: list[Box | None]) -> bool:
    """As in Open Images. In pixels, no set of boxes would fit within the first one."""
    return all(max(box) < 1.1 for box in boxes if box)


def _image_sizes(sheet: Sheet, boxes: list[Box | None]) -> list[tuple[float, float] | None]:
    """Each row's. Some tools give the box's own sides under `width` and `height`."""
    for prefix in ("image_", "img_", ""):
        width, height = sheet.find(prefix + "width"), sheet.find(prefix + "height")
        if width and height:
            sizes = list(map(stated_size, sheet.numbers(width), sheet.numbers(height)))
            if prefix or not all(
                np.allclose(np.subtract(box[2:], box[:2]), size, atol=1.01)
                for box, size in zip(boxes, sizes, strict=True)
                if box and size
            ):
                return sizes
    return [None] * len(boxes)
