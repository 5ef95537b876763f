from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddycount.boxes import iou
from paddycount.datasets.augment import NO_AUGMENTATION, Sample, recolour, training_view, warp

GEOMETRY_ONLY = replace(
    NO_AUGMENTATION, zoom=(0.7, 1.4), stretch=1.2, flips=True, rotation_degrees=12
)


def red_ellipse():
    pixels = np.zeros((120, 160, 3), np.uint8)
    cv2.ellipse(pixels, (70, 55), (30, 12), 0, 0, 360, (255, 0, 0), -1)
    return Sample(pixels, np.float32([[40, 43, 101, 68]]), pixels[..., 0].copy())


def box_of(painted):
    x, y, width, height = cv2.boundingRect(painted.astype(np.uint8))
    return np.float32([x, y, x + width, y + height])


@given(st.integers(0, 10**6))
def test_box_and_mask_follow_the_pixels(seed):
    settings = replace(GEOMETRY_ONLY, mosaic_chance=0, rotation_chance=0.5)
    view = training_view(red_ellipse, 256, settings, np.random.default_rng(seed))
    red = view.pixels[..., 0] > 127
    assert iou(view.boxes[0], box_of(red)) > 0.85
    assert (red != (view.mask == 255)).sum() < 0.1 * red.sum()


@given(st.integers(0, 10**6))
def test_every_mosaic_box_holds_its_object(seed):
    settings = replace(GEOMETRY_ONLY, mosaic_chance=1, rotation_chance=0)
    view = training_view(red_ellipse, 256, settings, np.random.default_rng(seed))
    for left, top, right, bottom in view.boxes.round().astype(int):
        assert (view.pixels[top:bottom, left:right, 0] > 127).mean() > 0.3


@pytest.mark.parametrize("degrees", [20, 45, 90, 130])
def test_boxes_stay_tight_at_any_angle(degrees):
    view = warp(red_ellipse(), cv2.getRotationMatrix2D((70, 55), degrees, 1), (160, 120))
    assert iou(view.boxes[0], box_of(view.pixels[..., 0] > 127)) > 0.9


def test_no_augmentation_changes_nothing():
    sample = red_ellipse()
    view = training_view(red_ellipse, 160, NO_AUGMENTATION, np.random.default_rng(0))
    assert np.array_equal(view.pixels[:120], sample.pixels)
    assert np.allclose(view.boxes, sample.boxes)


@pytest.mark.parametrize("change", ["brightness", "contrast", "saturation", "noise_chance"])
def test_each_colour_change_acts_alone(change):
    pixels = np.full((8, 8, 3), (60, 170, 40), np.uint8)
    settings = replace(NO_AUGMENTATION, **{change: 1})
    assert not np.array_equal(recolour(pixels, settings, np.random.default_rng(0)), pixels)
