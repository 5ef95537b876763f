"""An evaluation's offline page, and the tables behind it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from paddycount import folders
from paddycount.datasets.contact_sheet import boxed_picture
from paddycount.evaluation.metrics import IOU_THRESHOLDS, RECALL_POINTS, match
from paddycount.evaluation.scoring import Evaluation
from paddycount.report.rendering import write_page
from paddycount.tables import write_csv

WORST_SHOWN = 12
_FILES = ("evaluation.csv", "precision_recall.csv", "evaluation.html")
_IMAGE_COLUMNS = ["image", "true", "counted", "missed", "false"]
_CURVE_COLUMNS = ["recall", *(f"precision_iou{100 * iou:.0f}" for iou in IOU_THRESHOLDS)]


def write_evaluation(
    result: Evaluation, out: str | Path, say: Callable[[str], None] = lambda _: None
) -> Path:
    """Write evaluation.html, and the tables behind it, into `out`. Returns the page."""
    notes: list[str] = []
    with folders.publishing(Path(out), _FILES, notes) as staging:
        _write(result, *(staging / name for name in _FILES))
    for note in notes:
        say(note)
    return Path(out, _FILES[-1])


def _write(result: Evaluation, per_image: Path, curve_table: Path, page: Path) -> None:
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
        worst=[boxed_picture(result.images[n].path, **sorted_boxes[n]) for n in worst],
    )
    write_csv(per_image, _IMAGE_COLUMNS, zip(names, true, counts, missed, false, strict=True))
    rows = np.vstack([RECALL_POINTS, curves]).T.round(4).tolist() if len(curves) else []
    write_csv(curve_table, _CURVE_COLUMNS, rows)
