"""Offline pages for those who train: a dataset's sheet, a run's curves and an evaluation."""

from __future__ import annotations

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import simplejpeg

from paddycount import boxes as box_math
from paddycount.boxes import Boxes
from paddycount.datasets.dataset import Dataset
from paddycount.datasets.splitting import source_photos
from paddycount.evaluation.metrics import IOU_THRESHOLDS, RECALL_POINTS, match
from paddycount.imagery.photo import open_photo
from paddycount.imagery.raster import Size
from paddycount.report.classes import Distribution
from paddycount.report.rendering import make_way, write_page
from paddycount.tables import write_csv

if TYPE_CHECKING:
    from paddycount.evaluation.scoring import Evaluation

SHOWN_PER_SPLIT = 12
WORST_SHOWN = 12
_PICTURE_PX = 1000  # the longest side, at most
_IMAGE_COLUMNS = ["image", "true", "counted", "missed", "false"]
_CURVE_COLUMNS = ["recall", *(f"precision_iou{100 * iou:.0f}" for iou in IOU_THRESHOLDS)]


@dataclass(frozen=True)
class Marked:
    """A picture with sets of boxes drawn over it."""

    name: str
    jpeg: str  # base64
    size: Size
    boxes: Mapping[str, Boxes]  # by the CSS class that colours them


def write_sheet(path: Path, read: Dataset, written: Dataset) -> None:
    """`read` is the set as it came, and `written` its tiles and copies."""
    tiles = [tile for some in written.splits.values() for tile in some]
    boxes = np.concatenate([tile.boxes for tile in tiles])
    spreads = [Distribution.over([len(t.boxes) for t in tiles], "boxes in an image", "images")]
    if len(boxes):
        sides = np.sqrt(box_math.areas(boxes)).tolist()
        spreads.append(Distribution.over(sides, "side of a square of equal area, px", "boxes"))
    pictures = {}
    for name, some in written.splits.items():
        chosen = np.linspace(0, len(some) - 1, min(len(some), SHOWN_PER_SPLIT)).round()
        pictures[name] = [_marked(some[int(n)].path, label=some[int(n)].boxes) for n in chosen]
    photos = {
        name: len(set(source_photos([image.path for image in some]).values()))
        for name, some in read.splits.items()
    }
    write_page(
        path,
        "models/sheet.html",
        read=read,
        written=written,
        photos=photos,
        spreads=spreads,
        pictures=pictures,
    )


def write_curves(path: Path, rows: Sequence[Mapping[str, float]]) -> None:
    """`rows` are those of curves.csv. A loss that is never above 0 was not in use."""
    names = dict.fromkeys(name for row in rows for name in row if name not in ("step", "minutes"))
    curves = {
        name: [(row["step"], row[name]) for row in rows if math.isfinite(row.get(name, math.nan))]
        for name in names
    }
    in_use = {
        name: points
        for name, points in curves.items()
        if points and (not name.endswith("_loss") or any(value for _, value in points))
    }
    write_page(path, "models/curves.html", curves=in_use, last=rows[-1])


def write_evaluation(result: Evaluation, out: str | Path) -> Path:
    """Write evaluation.html, and the tables behind it, into `out`. Returns the page."""
    page, per_image, curve_table = (
        Path(out, name) for name in ("evaluation.html", "evaluation.csv", "precision_recall.csv")
    )
    make_way(page, {per_image: _IMAGE_COLUMNS, curve_table: _CURVE_COLUMNS})

    scores, sorted_boxes = result.scores, []
    for image, found in zip(result.images, result.found, strict=True):
        counted = found.above(result.model.threshold)
        hits = match(counted, image.boxes)[0]
        sorted_boxes.append(
            {"label": image.boxes, "hit": counted.boxes[hits], "false": counted.boxes[~hits]}
        )
    missed = [len(boxes["label"]) - len(boxes["hit"]) for boxes in sorted_boxes]
    false = [len(boxes["false"]) for boxes in sorted_boxes]
    faults = np.add(missed, false)
    worst = [n for n in np.argsort(-faults, kind="stable")[:WORST_SHOWN] if faults[n]]
    names = [image.path.name for image in result.images]
    true, counts = scores.true.astype(int).tolist(), scores.counted.astype(int).tolist()
    curves = (
        np.empty((0, len(RECALL_POINTS)))
        if scores.precision_curve is None
        else scores.precision_curve
    )
    write_page(
        page,
        "models/evaluation.html",
        result=result,
        figures=scores.figures(),
        curve=list(zip(RECALL_POINTS, curves[0], strict=True)) if len(curves) else [],
        counts=list(zip(names, true, counts, strict=True)),
        line=np.polyfit(true, counts, 1).tolist() if np.ptp(true) else None,
        worst=[_marked(result.images[n].path, **sorted_boxes[n]) for n in worst],
    )
    write_csv(per_image, _IMAGE_COLUMNS, zip(names, true, counts, missed, false, strict=True))
    rows = np.vstack([RECALL_POINTS, curves]).T.round(4).tolist() if len(curves) else []
    write_csv(curve_table, _CURVE_COLUMNS, rows)
    return page


def _marked(path: Path, **boxes: Boxes) -> Marked:
    photo = open_photo(path)
    pixels = photo.whole(min(1, _PICTURE_PX / max(photo.size))).pixels
    jpeg = simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 80)
    return Marked(path.name, base64.b64encode(jpeg).decode(), photo.size, boxes)
