"""COCO: one JSON file for many images."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddycount.datasets.dataset import FORMAT, FORMAT_KEY
from paddycount.datasets.formats.annotation import (
    Annotation,
    ImageLabels,
    around,
    bounds,
    rectangle,
    stated_size,
)
from paddycount.datasets.split_names import split_in_name
from paddycount.datasets.tally import Tally


def fits(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations"} <= document.keys()


def read(path: Path, document: Any, tally: Tally) -> Iterator[ImageLabels]:
    info = document.get("info")
    if isinstance(info, dict) and info.get(FORMAT_KEY, FORMAT) > FORMAT:
        raise ValueError(f"dataset format {info[FORMAT_KEY]} needs a newer paddycount")
    categories = document.get("categories") or []
    names = {str(category["id"]): str(category["name"]) for category in categories}
    # Roboflow lists the project's name as a category, and as the parent of the real ones.
    parents = {category.get("supercategory") for category in categories}
    declared = [name for name in names.values() if name not in parents]

    shapes: dict[str, list[Annotation]] = {str(image["id"]): [] for image in document["images"]}
    if len(shapes) < len(document["images"]):
        raise ValueError("two images share an id, so their labels cannot be told apart")
    only_masks = all(_is_flagged(annotation) for annotation in document["annotations"])
    for annotation in document["annotations"]:
        image_id, category = str(annotation["image_id"]), str(annotation.get("category_id", ""))
        if image_id in shapes:
            shapes[image_id].append(_shape(names.get(category, category), annotation, only_masks))
        else:
            tally.add("Labels dropped for naming an image that is not listed", path)
    for image in document["images"]:
        size = stated_size(image.get("width"), image.get("height"))
        own = shapes[str(image["id"])]
        yield ImageLabels(path, [image["file_name"]], own, size, split_in_name(path.stem), declared)


def _is_flagged(annotation: dict[str, Any]) -> bool:
    return bool(int(annotation.get("iscrowd") or 0))


def _shape(label: str, annotation: dict[str, Any], only_masks: bool) -> Annotation:
    outline = annotation.get("segmentation")
    is_mask = isinstance(outline, dict)
    # CVAT, known by its `attributes`, sets `iscrowd` on each single object that is a mask.
    if _is_flagged(annotation) and not (is_mask and (only_masks or "attributes" in annotation)):
        return Annotation(label, "crowd")
    numbers = [float(number) for number in annotation.get("bbox") or []]
    if len(numbers) == 5:  # Detectron2's rotated box: centre, size, degrees
        return rectangle(label, around(*numbers[:4]), numbers[4])
    if not any(numbers) and outline and isinstance(outline, list):
        return Annotation(label, "polygon", bounds([number for part in outline for number in part]))
    if not numbers or (is_mask and not any(numbers)):
        return Annotation(label, "shape with no bbox")
    x, y, width, height = numbers
    if is_mask:
        return Annotation(label, "mask", bounds([x, y, x + width, y + height]))
    degrees = float((annotation.get("attributes") or {}).get("rotation", 0))  # CVAT's
    return rectangle(label, bounds([x, y, x + width, y + height]), degrees)
