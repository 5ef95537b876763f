import numpy as np

from paddycount.boxes import Detections
from paddycount.training.comparing import Mistakes


def boxes(first, count):
    return np.float32([[20 * n, 0, 20 * n + 10, 10] for n in range(first, first + count)])


def mistakes(*spans):
    """Each window truly holds boxes 0 to 9."""
    found = [Detections(boxes(*span), np.ones(span[1], np.float32)) for span in spans]
    return Mistakes.of(found, [boxes(0, 10)] * len(spans))


def test_counts_that_are_right_by_luck_lose_to_boxes_that_are_right():
    lucky, sound = mistakes(*[(3, 10)] * 4), mistakes((0, 9), (0, 10), (0, 10), (0, 10))
    assert (lucky.counting_error, lucky.box_error) == (0, 0.6)
    assert (sound.counting_error, sound.box_error) == (0.025, 0.025)
    assert sound.are_fewer_than(lucky) and not lucky.are_fewer_than(sound)


def test_clearly_better_counts_win_whatever_the_boxes():
    shifted, short = mistakes(*[(3, 10)] * 4), mistakes((0, 7), (0, 6), (0, 7), (0, 7))
    assert shifted.box_error > short.box_error
    assert shifted.are_fewer_than(short) and not short.are_fewer_than(shifted)


def test_an_equal_model_is_not_better():
    same = mistakes((0, 9), (1, 10), (0, 10), (0, 12))
    assert not same.are_fewer_than(same)
