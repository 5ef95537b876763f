"""Pascal VOC: one XML file an image."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from paddycount.datasets.formats.annotation import (
    Annotation,
    ImageLabels,
    around,
    bounds,
    rectangle,
    stated_size,
)
from paddycount.datasets.tally import Tally


def fits(document: Any) -> bool:
    return isinstance(document, Element) and document.tag == "annotation"


def read(path: Path, document: Any, tally: Tally) -> Iterator[ImageLabels]:
    size = stated_size(*(document.findtext(f"size/{s}", "").strip() for s in ("width", "height")))
    # Tools pair by the file's own name; the one inside goes stale when photos are renamed.
    written = document.findtext("filename", "").strip()
    names = [f"{path.stem}{Path(written).suffix or '.jpg'}", written]
    yield ImageLabels(path, names, [_shape(thing) for thing in document.findall("object")], size)


def _numbers(element: Element, *tags: str) -> list[float]:
    texts = {child.tag: child.text or "" for child in element}
    return [float(texts[tag]) for tag in tags]


def _shape(thing: Element) -> Annotation:
    label = thing.findtext("name", "")
    if (turned := thing.find("robndbox")) is not None:  # roLabelImg's, in radians
        *box, angle = _numbers(turned, "cx", "cy", "w", "h", "angle")
        return rectangle(label, around(*box), math.degrees(angle))
    if (upright := thing.find("bndbox")) is not None:
        return Annotation(label, "box", bounds(_numbers(upright, "xmin", "ymin", "xmax", "ymax")))
    if (polygon := thing.find("polygon")) is not None:
        leaves = [leaf for leaf in polygon.iter() if leaf.tag[0] in "xy"]  # x1, y1 or pt/x, pt/y
        return Annotation(label, "polygon", bounds([leaf.text for leaf in leaves]))
    return Annotation(label, "shape with no bndbox")
