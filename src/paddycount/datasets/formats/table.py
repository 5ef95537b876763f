"""A CSV with a row for each box, as DeepForest and TensorFlow's detection tools keep them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from paddycount.datasets.finding import split_in_name
from paddycount.datasets.formats.annotation import Annotation, ImageLabels, bounds
from paddycount.tables import read_sheet

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(path: Path) -> Iterator[ImageLabels]:
    sheet = read_sheet(path, CORNERS)
    column = sheet.require("image_path", "image", "filename", "file")
    label_column = sheet.find("label", "class", "class_name")
    corners = zip(*(sheet.numbers(sheet.require(name)) for name in CORNERS), strict=True)
    shapes: dict[str, list[Annotation]] = defaultdict(list)
    for row, (image, box) in enumerate(zip(sheet.columns[column], corners, strict=True)):
        own = shapes[image]
        if not any(box):  # how DeepForest lists an image with nothing in it
            continue
        if None in box:
            raise sheet.error(row, column, "has a box with a corner missing")
        label = sheet.columns[label_column][row] if label_column else ""
        own.append(Annotation(label, "box", bounds(box)))
    for image, own in shapes.items():
        yield ImageLabels(path, [image], own, split=split_in_name(path.stem))
