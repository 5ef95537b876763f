"""CVAT for images 1.1: one XML file for many images."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from paddycount.datasets.formats.annotation import (
    Annotation,
    ImageLabels,
    bounds,
    ellipse,
    rectangle,
    stated_size,
)
from paddycount.datasets.split_names import split_named
from paddycount.datasets.tally import Tally


def fits(document: Any) -> bool:
    return isinstance(document, Element) and document.tag == "annotations"


def read(path: Path, document: Any, tally: Tally) -> Iterator[ImageLabels]:
    if document.find("track") is not None:
        raise ValueError("holds video tracks; export it as 'CVAT for images'")
    declared = [name.text or "" for name in document.findall("meta//label/name")]
    for image in document.findall("image"):
        shapes = [_shape(element) for element in image if element.tag != "tag"]
        size = stated_size(image.get("width"), image.get("height"))
        split = split_named(image.get("subset", ""))
        yield ImageLabels(path, [image.attrib["name"]], shapes, size, split, declared)


def _shape(element: Element) -> Annotation:
    label, degrees = element.get("label", ""), float(element.get("rotation", 0))

    def numbers(*names: str) -> list[float]:
        return [float(element.attrib[name]) for name in names]

    match element.tag:
        case "box":
            return rectangle(label, bounds(numbers("xtl", "ytl", "xbr", "ybr")), degrees)
        case "polygon" | "polyline" | "points" as kind:
            box = bounds([point.split(",") for point in element.attrib["points"].split(";")])
            return (
                Annotation(label, kind, box)
                if kind == "polygon"
                else Annotation(label, kind, place=box)
            )
        case "ellipse":
            x, y, rx, ry = numbers("cx", "cy", "rx", "ry")
            return ellipse(label, x, y, rx, ry, degrees)
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            return Annotation(label, "mask", (left, top, left + width, top + height))
    return Annotation(label, element.tag)
