"""LabelMe: one JSON file an image."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddycount.datasets.formats.annotation import (
    Annotation,
    ImageLabels,
    bounds,
    ellipse,
    stated_size,
)
from paddycount.datasets.names import folded
from paddycount.datasets.tally import Tally

# The kinds whose points bound the object. "rotation" is X-AnyLabeling's.
_OUTLINES = {
    "rectangle": "box",
    "polygon": "polygon",
    "mask": "mask",
    "oriented_rectangle": "rotated box",
    "rotation": "rotated box",
}


def fits(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read(path: Path, document: Any, tally: Tally) -> Iterator[ImageLabels]:
    shapes: dict[object, Annotation] = {}
    for number, drawn in enumerate(document["shapes"]):
        shape, group = _shape(drawn), drawn.get("group_id")
        # Polygons of one label and group are the parts of one object that a leaf cuts in two.
        is_part = group is not None and shape.kind == "polygon"
        key = (folded(shape.label), group) if is_part else number
        if key in shapes:
            shape = shape._replace(box=bounds([shapes[key].box, shape.box]))
            tally.add("Polygons joined to another of their group", path)
        shapes[key] = shape
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    names = [document.get("imagePath") or "", f"{path.stem}.jpg"]
    yield ImageLabels(path, names, list(shapes.values()), size)


def _shape(drawn: dict[str, Any]) -> Annotation:
    label, kind = (
        "" if drawn["label"] is None else str(drawn["label"]),
        drawn.get("shape_type") or "polygon",
    )
    if kind == "circle":
        centre, rim = drawn["points"]
        return ellipse(label, centre[0], centre[1], math.dist(centre, rim), math.dist(centre, rim))
    if kind in _OUTLINES:
        return Annotation(label, _OUTLINES[kind], bounds(drawn["points"]))
    return Annotation(label, kind, place=bounds(drawn["points"]) if drawn.get("points") else None)
