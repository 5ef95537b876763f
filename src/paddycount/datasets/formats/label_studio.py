"""Label Studio's JSON and JSON-MIN: one file of tasks, in percent of each image's size."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddycount.datasets.formats.annotation import (
    Annotation,
    ImageLabels,
    around,
    bounds,
    ellipse,
    rectangle,
    stated_size,
)
from paddycount.datasets.tally import Tally
from paddycount.tables.ids import plain_name

Region = dict[str, Any]


def fits(document: Any) -> bool:
    return any(
        isinstance(task, dict)
        and ({"data", "annotations"} <= task.keys() or "annotation_id" in task)
        for task in (document if isinstance(document, list) else [document])
    )


def read(path: Path, document: Any, tally: Tally) -> Iterator[ImageLabels]:
    tasks = document if isinstance(document, list) else [document]
    # JSON-MIN has a row for each annotation, so its tasks repeat.
    by_image: dict[str, list[dict[str, Any]]] = {}
    for task in tasks:
        data = task.get("data", task)
        texts = [value for value in data.values() if isinstance(value, str)]
        address = data.get("image") or next((t for t in texts if "." in t[-5:] or "/" in t), "")
        if "data" in task:
            annotations = task.get("annotations") or []
        else:  # a task that nobody has opened still gets a row
            annotations = [] if task.get("annotation_id") in (None, "") else [task]
        by_image.setdefault(plain_name(address), []).extend(
            annotation for annotation in annotations if not annotation.get("was_cancelled")
        )
    for address, annotations in by_image.items():
        if not annotations:
            tally.add("Tasks left out for having no annotation", Path(address))
            continue
        if len(annotations) > 1:
            what = "Tasks with several annotations, read from the ground truth or else the latest"
            tally.add(what, Path(address))
        best = max(
            annotations, key=lambda a: (bool(a.get("ground_truth")), a.get("updated_at") or "")
        )
        regions = _regions(best)
        size = next(filter(None, map(_stated_size, regions)), None)
        shapes = [_shape(region, *size or (1, 1)) for region in regions]
        yield ImageLabels(path, [address], shapes, size or "shares")


def _stated_size(region: Region) -> tuple[float, float] | None:
    """A region that was saved before its image had loaded states 1 × 1."""
    size = stated_size(region.get("original_width"), region.get("original_height"))
    return None if size == (1, 1) else size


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


def _shape(region: Region, width: float, height: float) -> Annotation:
    """In a frame of this size. Turning needs its true proportions."""
    labels = next((v for key, v in region.items() if key.endswith("labels") and v), [""])
    label, degrees = str(labels[0]), float(region.get("rotation") or 0)
    across, down = width / 100, height / 100
    if "points" in region:
        corners = [(float(x) * across, float(y) * down) for x, y in region["points"]]
        return Annotation(label, "polygon", bounds(corners))
    if "rle" in region:
        return Annotation(label, "brush mask")
    if degrees and not _stated_size(region):
        raise ValueError("a rotated label lacks 'original_width' and 'original_height'")
    x, y = float(region["x"]) * across, float(region["y"]) * down
    if "radiusX" in region:
        return ellipse(
            label, x, y, float(region["radiusX"]) * across, float(region["radiusY"]) * down, degrees
        )
    if "height" not in region:
        return Annotation(label, "point", place=(x, y, x, y))
    # It turns clockwise about its corner (x, y).
    width, height = float(region["width"]) * across, float(region["height"]) * down
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    centre = x + (width * cos - height * sin) / 2, y + (width * sin + height * cos) / 2
    return rectangle(label, bounds(around(*centre, width, height)), degrees)
