"""Degraded views, against what each change is meant to do to known colours."""

import numpy as np

from paddycount.datasets.degrade import degraded

LEAF, PANICLE = (80, 140, 60), (200, 190, 110)


def test_leaves_are_sometimes_as_yellow_as_panicles_and_mostly_stay_green():
    pixels = np.full((48, 64, 3), LEAF, np.uint8)
    pixels[16:32, 24:40] = PANICLE
    views = [degraded(pixels, 24, np.random.default_rng(seed)) for seed in range(200)]
    assert {(view.shape, view.dtype) for view in views} == {(pixels.shape, pixels.dtype)}
    red_over_green = np.array([view[4, 4, 0] / view[4, 4, 1] for view in views])
    assert np.mean(red_over_green > 0.95) > 0.05
    assert np.mean(red_over_green < 0.8) > 0.5
    assert np.mean([view[24, 32].sum() > view[4, 4].sum() for view in views]) > 0.95
