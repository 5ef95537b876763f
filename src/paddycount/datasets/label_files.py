"""Telling a source's label format, and reading it into entries."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from defusedxml import ElementTree

from paddycount.datasets.dataset import LAYOUT_FILE, PLAN_FILE
from paddycount.datasets.finding import files_under, split_named, split_of_folders
from paddycount.datasets.formats import coco, cvat, label_studio, labelme, table, voc, yolo
from paddycount.datasets.formats.annotation import ImageLabels, label_bytes, parsing
from paddycount.datasets.tally import Tally
from paddycount.errors import InputError, UsageError

FORMATS = "YOLO, COCO, VOC, LabelMe, CVAT, Label Studio or CSV"
_DOCUMENTS = {
    "COCO": (coco.fits, coco.read),
    "CVAT": (cvat.fits, cvat.read),
    "Label Studio": (label_studio.fits, label_studio.read),
    "LabelMe": (labelme.fits, labelme.read),
    "VOC": (voc.fits, voc.read),
}
_YAML = (".yaml", ".yml")


def read_labels(source: Path, tally: Tally) -> list[ImageLabels]:
    if source.is_dir():
        return _read_folder(source, tally)
    suffix = source.suffix.lower()
    if suffix in _YAML:
        return list(yolo.read_yaml(source, tally))
    if suffix == ".csv":
        return list(table.read(source))
    if suffix in (".json", ".xml") and (read := _read_document(source, tally)):
        return read[1]
    advice = {".zip": "; unpack it first", ".txt": "; for YOLO, give the folder or its data.yaml"}
    raise InputError(f"{source}: not labels in {FORMATS} form{advice.get(suffix, '')}")


def _read_document(path: Path, tally: Tally) -> tuple[str, list[ImageLabels]] | None:
    """Its format's name and its entries; None for JSON or XML of any other kind."""
    with parsing(path):
        data = label_bytes(path)
        is_xml = path.suffix.lower() == ".xml"
        document: Any = ElementTree.fromstring(data) if is_xml else json.loads(data)
        for name, (fits, read) in _DOCUMENTS.items():
            if fits(document):
                return name, list(read(path, document, tally))
    return None


def _read_folder(root: Path, tally: Tally) -> list[ImageLabels]:
    if (root / PLAN_FILE).exists() and not (root / LAYOUT_FILE).exists():
        raise InputError(f"{root}: is not a finished dataset; run the command that began it again")
    layouts = [
        path
        for path in sorted(root.glob("[!.]*"))
        if path.suffix.lower() in _YAML
        and (path.stem == "data" or any(map(split_named, yolo.read_layout(path))))
    ]
    layouts = [path for path in layouts if path.stem == "data"] or layouts
    if len(layouts) > 1:
        raise UsageError(f"{root}: holds both {layouts[0].name} and {layouts[1].name}; give one")
    if layouts:
        return list(yolo.read_yaml(layouts[0], tally))

    by_format: dict[str, list[ImageLabels]] = defaultdict(list)
    for path in files_under(root, ".json", ".xml"):
        try:
            if (read := _read_document(path, tally)) and read[1]:
                by_format[read[0]] += read[1]
        except InputError as error:
            tally.unread.append(str(error))
    if len(by_format) > 1:
        found = ", ".join(f"{name} ({some[0].origin.name})" for name, some in by_format.items())
        raise UsageError(f"{root}: holds labels of several formats: {found}; give one of them")
    entries = next(iter(by_format.values()), None) or [
        entry
        for path in files_under(root, ".csv")
        if _has_boxes(path)
        for entry in table.read(path)
    ]
    if not entries:
        return list(yolo.read_folder(root, tally))
    listed = voc.read_image_sets(root)
    return [
        replace(e, split=e.split or listed.get(e.origin.stem) or split_of_folders(e.origin, root))
        for e in entries
    ]


def _has_boxes(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.search(rb"(?i)\bxmin\b", file.read(2000)))
