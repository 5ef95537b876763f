"""Telling a source's label format, and reading it into each image's labels."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from defusedxml import ElementTree

from paddycount.datasets.dataset import LAYOUT_FILE, PLAN_FILE
from paddycount.datasets.finding import ImageFinder, files_under
from paddycount.datasets.formats import coco, cvat, label_studio, labelme, table, voc, yolo
from paddycount.datasets.formats.annotation import ImageLabels
from paddycount.datasets.parsing import label_bytes, parsing
from paddycount.datasets.split_names import split_in_name, split_named
from paddycount.datasets.tally import Tally
from paddycount.errors import InputError, UsageError

FORMATS = "YOLO, COCO, VOC, LabelMe, CVAT, Label Studio, CSV or GIS"
_DOCUMENTS = {
    "COCO": (coco.fits, coco.read),
    "CVAT": (cvat.fits, cvat.read),
    "Label Studio": (label_studio.fits, label_studio.read),
    "LabelMe": (labelme.fits, labelme.read),
    "VOC": (voc.fits, voc.read),
}
_YAML = (".yaml", ".yml")
_GIS = (".shp", ".gpkg", ".geojson", ".kml", ".kmz")


def read_labels(
    source: Path, layer: str | None, finder: ImageFinder, tally: Tally
) -> list[ImageLabels]:
    if source.is_dir():
        return _read_folder(source, layer, finder, tally)
    suffix = source.suffix.lower()
    if suffix in _YAML:
        return list(yolo.read_yaml(source, finder.is_given, tally))
    if suffix in table.SUFFIXES:
        return list(table.read(source, finder, tally))
    if suffix in (".json", ".xml") and (read := _read_document(source, tally)):
        return read[1]
    if suffix in _GIS or (suffix == ".json" and b'"FeatureCollection"' in label_bytes(source)):
        from paddycount.datasets.formats import gis  # loads the GIS libraries

        return list(gis.read(source, layer, finder, tally))
    advice = {".zip": "; unpack it first", ".txt": "; for YOLO, give the folder or its data.yaml"}
    raise InputError(f"{source}: not labels in {FORMATS} form{advice.get(suffix, '')}")


def _read_document(path: Path, tally: Tally) -> tuple[str, list[ImageLabels]] | None:
    """Its format's name and its labels; None for JSON or XML of any other kind."""
    with parsing(path):
        data = label_bytes(path)
        is_xml = path.suffix.lower() == ".xml"
        document: Any = ElementTree.fromstring(data) if is_xml else json.loads(data)
        for name, (fits, read) in _DOCUMENTS.items():
            if fits(document):
                return name, list(read(path, document, tally))
    return None


def _read_folder(
    root: Path, layer: str | None, finder: ImageFinder, tally: Tally
) -> list[ImageLabels]:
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
        return read_labels(layouts[0], layer, finder, tally)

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
    sheets = filter(table.fits, files_under(root, ".csv", ".tsv"))
    return (
        next(iter(by_format.values()), None)
        or [labels for path in sheets for labels in table.read(path, finder, tally)]
        or list(yolo.read_folder(root, finder.is_given, tally))
        or [
            one for path in _layers(root, finder) for one in read_labels(path, layer, finder, tally)
        ]
    )


def _layers(root: Path, finder: ImageFinder) -> list[Path]:
    """A mosaic's folder often holds plots too, so several layers need names that explain them."""
    paths = files_under(root, *_GIS)
    if len(paths) > 1 and not all(
        split_in_name(p.stem) or finder.index.named(p.stem) for p in paths
    ):
        raise UsageError(f"{root}: holds both {paths[0].name} and {paths[1].name}; give one")
    return paths
