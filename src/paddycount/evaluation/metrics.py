"""Detection and counting figures, with no cap on the number of boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Boxes, Detections, iou

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALL_POINTS = np.linspace(0, 1, 101)
SCORE_THRESHOLDS = np.arange(0.02, 0.9, 0.01)
Floats = NDArray[np.float64]


def match(found: Detections, truth: Boxes) -> NDArray[np.bool_]:
    """(IoU thresholds, detections): which are hits, by COCO's rule.

    Best score first, each detection takes the free truth that it overlaps most.
    """
    hits = np.zeros((len(IOU_THRESHOLDS), len(found)), np.bool_)
    free = np.ones((len(IOU_THRESHOLDS), len(truth)), np.bool_)
    levels = np.arange(len(IOU_THRESHOLDS))
    order = np.argsort(-found.scores, kind="stable")
    for chunk in np.array_split(order, 1 + len(found) * len(truth) // 1_000_000):
        overlaps = iou(found.boxes[chunk, None], truth)
        for row in np.flatnonzero((overlaps >= IOU_THRESHOLDS[0]).any(1)):
            near = np.flatnonzero(overlaps[row] >= IOU_THRESHOLDS[0])
            open_overlaps = overlaps[row, near] * free[:, near]
            hit = open_overlaps.max(1) >= IOU_THRESHOLDS
            free[levels[hit], near[open_overlaps.argmax(1)[hit]]] = False
            hits[:, chunk[row]] = hit
    return hits


def regression_r2(counted: Floats, true: Floats) -> float | None:
    """R² of the least-squares line, which is undefined if either side never varies."""
    if np.ptp(counted) == 0 or np.ptp(true) == 0:
        return None
    return float(np.corrcoef(counted, true)[0, 1] ** 2)


@dataclass(frozen=True)
class Scores:
    precision_curve: Floats | None  # (IoU thresholds, recall points); None with no true box
    precision: float | None  # at IoU 0.5, at the score of best F1
    recall: float | None
    counted: Floats  # per image, at the model's threshold
    true: Floats

    def figures(self) -> dict[str, float | None]:
        errors, curve = self.counted - self.true, self.precision_curve
        return {
            "precision": self.precision,
            "recall": self.recall,
            "map50": None if curve is None else float(curve[0].mean()),
            "map50_95": None if curve is None else float(curve.mean()),
            "count_mae": float(np.abs(errors).mean()),
            "count_rmse": float(np.sqrt((errors**2).mean())),
            "count_r2": regression_r2(self.counted, self.true),
        }


def score(found: Sequence[Detections], truths: Sequence[Boxes], threshold: float) -> Scores:
    """Average precision is by 101-point interpolation, as in pycocotools."""
    counted = np.array([len(one.above(threshold)) for one in found], np.float64)
    true = np.array([len(truth) for truth in truths], np.float64)
    if not true.sum():
        return Scores(None, None, None, counted, true)
    hits = np.hstack([match(one, truth) for one, truth in zip(found, truths, strict=True)])
    hit_counts = hits[:, np.argsort(-Detections.join(found).scores, kind="stable")].cumsum(1)
    recalls = hit_counts / true.sum()
    precisions = hit_counts / np.arange(1, hits.shape[1] + 1)
    envelopes = np.maximum.accumulate(precisions[:, ::-1], axis=1)[:, ::-1]
    curve = np.array(
        [
            np.append(envelope, 0)[np.searchsorted(recall, RECALL_POINTS)]
            for envelope, recall in zip(envelopes, recalls, strict=True)
        ]
    )
    if not hits.size:
        return Scores(curve, 0.0, 0.0, counted, true)
    best = np.argmax(precisions[0] * recalls[0] / (precisions[0] + recalls[0] + 1e-12))
    return Scores(curve, float(precisions[0, best]), float(recalls[0, best]), counted, true)


def counting_threshold(found: Sequence[Detections], truths: Sequence[Boxes]) -> float:
    """The score threshold whose counts are nearest the true ones; of equals, the middle one."""
    errors = [
        np.abs((one.scores >= SCORE_THRESHOLDS[:, None]).sum(1) - len(truth))
        for one, truth in zip(found, truths, strict=True)
    ]
    return _least_wrong(np.sum(errors, axis=0))


def unbiased_threshold(found: Sequence[Detections], truths: Sequence[Boxes]) -> float:
    """The score threshold that gives the true total. On few images it is the steadier one."""
    scores = Detections.join(found).scores
    totals = (scores >= SCORE_THRESHOLDS[:, None]).sum(1)
    return _least_wrong(np.abs(totals - sum(map(len, truths))))


def _least_wrong(errors: NDArray[np.int64]) -> float:
    return round(float(np.median(SCORE_THRESHOLDS[errors == errors.min()])), 3)
