"""Label Studio's JSON and JSON-MIN: one file of tasks, in percent of each image's size."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from paddycount.datasets.formats.annotation import (
    Annotation,
    ImageLabels,
    around,
    bounds,
    ellipse,
    rectangle,
)
from paddycount.datasets.tally import Tally

_UPLOAD_PREFIX = re.compile(r"(^|/)[0-9a-f]{8}-(?=[^/]+$)")
Region = dict[str, Any]


def fits(document: Any) -> bool:
    task = document[0] if isinstance(document, list) and document else document
    return isinstance(task, dict) and (
        {"data", "annotations"} <= task.keys() or "annotation_id" in task
    )


def read(path: Path, document: Any, tally: Tally) -> Iterator[ImageLabels]:
    tasks = document if isinstance(document, list) else [document]
    # JSON-MIN has a row for each annotation, so its tasks repeat.
    by_image: dict[str, list[dict[str, Any]]] = {}
    for task in tasks:
        data = task.get("data", task)
        texts = [value for value in data.values() if isinstance(value, str)]
        address = data.get("image") or next((t for t in texts if "." in t[-5:] or "/" in t), "")
        annotations = task.get("annotations") or [] if "data" in task else [task]
        by_image.setdefault(address, []).extend(
            annotation for annotation in annotations if not annotation.get("was_cancelled")
        )
    for address, annotations in by_image.items():
        names = _names(address)
        if not annotations:
            tally.add("Tasks left out for having no annotation", Path(names[0]))
            continue
        if len(annotations) > 1:
            what = "Tasks with several annotations, read from the ground truth or else the latest"
            tally.add(what, Path(names[0]))
        best = max(
            annotations, key=lambda a: (bool(a.get("ground_truth")), a.get("updated_at", ""))
        )
        yield ImageLabels(path, names, [_shape(region) for region in _regions(best)], "shares")


def _names(address: str) -> list[str]:
    """An address is never fetched: only its file name is used, to find a copy on this machine."""
    parts = urlsplit(address)
    name = parse_qs(parts.query).get("d", [unquote(parts.path)])[0]
    return [name, _UPLOAD_PREFIX.sub(r"\1", name), address]


def _regions(annotation: dict[str, Any]) -> list[Region]:
    if "result" in annotation:
        # A region's outline and its labels may be two results that share an id.
        merged: dict[object, Region] = {}
        for number, result in enumerate(annotation["result"]):
            merged.setdefault(result.get("id", number), {}).update(result | result.get("value", {}))
        regions = list(merged.values())
    else:
        regions = [r for value in annotation.values() if isinstance(value, list) for r in value]
    return [r for r in regions if isinstance(r, dict) and r.keys() & {"x", "points", "rle"}]


def _shape(region: Region) -> Annotation:
    labels = next((v for key, v in region.items() if key.endswith("labels") and v), [""])
    label, degrees = str(labels[0]), float(region.get("rotation") or 0)
    if "points" in region:
        left, top, right, bottom = (percent / 100 for percent in bounds(region["points"]))
        return Annotation(label, "polygon", (left, top, right, bottom))
    if "height" not in region and "radiusX" not in region:
        return Annotation(label, "brush mask" if "rle" in region else "point")

    # Percents of width and of height differ in length, so turning is done in true proportions.
    aspect = region["original_width"] / region["original_height"] if degrees else 1
    x, y = region["x"] * aspect, region["y"]
    if "radiusX" in region:
        shape = ellipse(label, x, y, region["radiusX"] * aspect, region["radiusY"], degrees)
    else:  # it turns clockwise about its corner (x, y)
        width, height = region["width"] * aspect, region["height"]
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        centre = x + (width * cos - height * sin) / 2, y + (width * sin + height * cos) / 2
        shape = rectangle(label, bounds(around(*centre, width, height)), degrees)
    left, top, right, bottom = (percent / 100 for percent in bounds(shape.box))
    return shape._replace(box=(left / aspect, top, right / aspect, bottom))
