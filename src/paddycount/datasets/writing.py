"""Writing labels as YOLO and as COCO, over one set of images in `images/SPLIT/`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from paddycount import boxes as box_math
from paddycount.datasets.dataset import (
    FORMAT,
    FORMAT_KEY,
    LAYOUT_FILE,
    PHOTOS_FILE,
    Dataset,
    LabelledImage,
)
from paddycount.files import replacing
from paddycount.imagery.raster import Size

_CLASS = "panicle"


@dataclass(frozen=True)
class SizedImage(LabelledImage):
    size: Size


def write_labels(out: Path, splits: Mapping[str, Sequence[SizedImage]]) -> None:
    for name, images in splits.items():
        for image in images:
            _write(out / "labels" / name / f"{image.path.stem}.txt", _yolo(image))
        _write(out / "annotations" / f"instances_{name}.json", _coco(images))


def write_photo_digests(out: Path, photos: Dataset) -> None:
    digests = {name: [photo.digest() for photo in some] for name, some in photos.splits.items()}
    _write(out / PHOTOS_FILE, json.dumps({"format": FORMAT, **digests}))


def write_layout(out: Path, split_names: Sequence[str]) -> None:
    """With no `path`, so that the folder can move."""
    folders = {name: f"images/{name}" for name in split_names}
    layout = {FORMAT_KEY: FORMAT, **folders, "names": {0: _CLASS}}
    _write(out / LAYOUT_FILE, yaml.safe_dump(layout, sort_keys=False))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(text, "utf-8")


def _yolo(image: SizedImage) -> str:
    rows = np.hstack([box_math.centres(image.boxes), box_math.sides(image.boxes)])
    shares = (rows / np.tile(image.size, 2)).tolist()
    return "".join("0 {:.7f} {:.7f} {:.7f} {:.7f}\n".format(*row) for row in shares)


def _coco(images: Sequence[SizedImage]) -> str:
    listed, annotations = [], list[dict[str, object]]()
    for number, image in enumerate(images, 1):
        listed.append({"id": number, "file_name": image.path.name, **image.size._asdict()})
        rows = np.hstack([image.boxes[:, :2], box_math.sides(image.boxes)], dtype=np.float64)
        for bbox in rows.round(3).tolist():
            ids = {"id": len(annotations) + 1, "image_id": number, "category_id": 1}
            area = round(bbox[2] * bbox[3], 3)
            annotations.append({**ids, "bbox": bbox, "area": area, "iscrowd": 0})
    header = {"info": {FORMAT_KEY: FORMAT}, "categories": [{"id": 1, "name": _CLASS}]}
    return json.dumps({**header, "images": listed, "annotations": annotations})
