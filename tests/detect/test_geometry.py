import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddycount.boxes import Detections
from paddycount.detect.suppression import suppress, thin_runs
from paddycount.detect.tiling import split_axis
from paddycount.detect.zoom import stepped


@given(st.integers(1, 60_000), st.sampled_from([256, 640, 1024]), st.sampled_from([32, 64]))
def test_cores_partition_the_axis_and_keep_their_margin(length, most, margin):
    starts, ends, core_starts, core_ends = np.transpose(split_axis(length, most, margin))
    assert (core_starts[0], core_ends[-1], ends[-1]) == (0, length, length)
    assert (core_starts[1:] == core_ends[:-1]).all() and (core_ends > core_starts).all()
    assert ((core_starts - starts)[1:] >= margin).all()
    assert ((ends - core_ends)[:-1] >= margin).all()
    assert (starts % 32 == 0).all() and (ends - starts).max() <= most
    assert np.ptp(ends - starts) < 32  # no sliver


def test_an_image_that_fits_is_one_tile():
    assert split_axis(640, 640, 64) == [(0, 640, 0, 640)]


@given(st.integers(0, 10**6), st.integers(2, 400), st.sampled_from([0.2, 0.5, 0.7]))
def test_suppression_equals_opencv(seed, count, least_iou):
    rng = np.random.default_rng(seed)
    corners, sides = rng.uniform(-50, 150, (count, 2)), np.exp(rng.uniform(1, 5, (count, 2)))
    scores = np.float32(rng.permutation(count) + 1) / count
    expected = cv2.dnn.NMSBoxes(np.hstack([corners, sides]), scores, 0, least_iou)
    kept = suppress(
        Detections(np.float32(np.hstack([corners, corners + sides])), scores), least_iou
    )
    assert kept.scores.tolist() == scores[expected].tolist()


def test_thinning_keeps_the_best_of_each_run():
    lefts = np.float32([0, 1, 2, 3, 50, 51, 90])
    boxes = np.column_stack([lefts, 0 * lefts, lefts + 20, 0 * lefts + 20])
    found = thin_runs(Detections(boxes, np.float32([0.2, 0.5, 0.9, 0.4, 0.3, 0.3, 0.1])))
    assert found.boxes[:, 0].tolist() == [2, 50, 90]


def test_a_kept_box_is_the_mean_of_its_twins_by_score():
    found = Detections(np.float32([[0, 0, 20, 20], [3, 0, 23, 20]]), np.float32([0.8, 0.4]))
    assert suppress(found, 0.4).boxes.tolist() == [pytest.approx([1, 0, 21, 20])]


def test_a_small_panicle_inside_a_large_box_stays():
    found = Detections(np.float32([[0, 0, 80, 80], [30, 30, 50, 50]]), np.float32([0.9, 0.4]))
    assert len(suppress(found, 0.5)) == 2


@given(st.floats(0.02, 8))
def test_a_stepped_zoom_stays_near(zoom):
    assert stepped(zoom) == pytest.approx(zoom, rel=0.022)
