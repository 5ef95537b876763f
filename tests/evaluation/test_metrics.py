import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from paddycount.boxes import Detections
from paddycount.evaluation.metrics import counting_threshold, score, unbiased_threshold


def crowded_images(seed):
    rng, found, truths = np.random.default_rng(seed), [], []
    for count in (0, 3, 40, 450):
        corners = rng.uniform(0, 300, (count, 2))
        truth = np.hstack([corners, corners + rng.uniform(12, 40, (count, 2))])
        guesses = np.vstack([truth[rng.random(count) < 0.85], truth[::3], [[0, 0, 20, 20]]])
        guesses = np.float32(guesses + rng.normal(0, 2, guesses.shape))
        truths.append(np.float32(truth))
        found.append(Detections(guesses, rng.random(len(guesses), np.float32)))
    return found, truths


def coco_precision(found, truths):
    def entry(image, box, **more):
        x, y, right, bottom = box.tolist()
        return {"image_id": image, "category_id": 1, "bbox": [x, y, right - x, bottom - y], **more}

    entries = [entry(i, box, area=1, iscrowd=0) for i, t in enumerate(truths) for box in t]
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": i} for i in range(len(truths))],
        "categories": [{"id": 1}],
        "annotations": [e | {"id": n} for n, e in enumerate(entries, 1)],
    }
    truth.createIndex()
    results = [
        entry(i, box, score=float(value))
        for i, one in enumerate(found)
        for box, value in zip(one.boxes, one.scores, strict=True)
    ]
    evaluator = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluator.params.maxDets, evaluator.params.areaRng = [10**6], [[0, 1e10]]
    evaluator.evaluate()
    evaluator.accumulate()
    return evaluator.eval["precision"]


@pytest.mark.parametrize("seed", range(3))
def test_map_equals_pycocotools(seed):
    found, truths = crowded_images(seed)
    figures, expected = score(found, truths, 0.5).figures(), coco_precision(found, truths)
    assert figures["map50"] == pytest.approx(expected[0].mean(), abs=1e-4)
    assert figures["map50_95"] == pytest.approx(expected.mean(), abs=1e-4)


def row_of(count):
    return np.float32([[20 * i, 0, 20 * i + 10, 10] for i in range(count)]).reshape(-1, 4)


def test_counting_figures():
    found = [Detections(row_of(n), np.ones(n, np.float32)) for n in (1, 3, 2)]
    figures = score(found, [row_of(n) for n in (1, 2, 4)], 0.5).figures()
    assert figures["count_mae"] == pytest.approx(1)
    assert figures["count_rmse"] == pytest.approx((5 / 3) ** 0.5)
    assert figures["count_r2"] == pytest.approx(3 / 28)  # Sxy² / (Sxx · Syy) = 1 / (2 · 14/3)


def test_precision_and_recall_are_at_the_best_f1():
    found = Detections(row_of(6)[[0, 1, 4, 2, 5]], np.float32([0.9, 0.8, 0.7, 0.6, 0.1]))
    figures = score([found], [row_of(4)], 0.5).figures()
    assert (figures["precision"], figures["recall"]) == (0.75, 0.75)


def test_what_is_undefined_stays_empty():
    nothing = Detections.join([])
    assert score([nothing], [row_of(0)], 0.5).figures()["map50"] is None
    figures = score([nothing], [row_of(2)], 0.5).figures()
    assert (figures["map50"], figures["count_r2"]) == (0, None)


def test_the_counting_threshold_lies_between_the_true_and_the_spare_boxes():
    found = Detections(row_of(4), np.float32([0.8, 0.6, 0.2, 0.1]))
    assert counting_threshold([found], [row_of(2)]) == pytest.approx(0.4, abs=0.02)


def test_the_unbiased_threshold_lets_one_images_excess_cancel_anothers_lack():
    sure = Detections(row_of(4), np.float32([0.8, 0.8, 0.8, 0.8]))
    unsure = Detections(row_of(4), np.float32([0.8, 0.4, 0.4, 0.1]))
    assert unbiased_threshold([sure, unsure], [row_of(2), row_of(3)]) == pytest.approx(
        0.6, abs=0.02
    )
