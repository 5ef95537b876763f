"""Tiling, with an exact stand-in for the network: it boxes each red blob that it can see."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddycount.detect.detector import Detector
from paddycount.detect.model import Model, Settings
from paddycount.imagery.raster import ArrayRaster


def red_blobs(images):
    assert images.shape[1] % 32 == images.shape[2] % 32 == 0
    stats = cv2.connectedComponentsWithStats(np.uint8(images[0, ..., 0] > 127))[2][1:]
    centres, sides = stats[:, :2] + stats[:, 2:4] / 2, stats[:, 2:4]
    return np.float32(np.column_stack([centres, sides, np.full(len(stats), 0.9)]).T[None])


def boxes_found(size, boxes, zoom=1.0, tile_px=256):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    pixels[..., 1] = np.random.default_rng(0).integers(60, 120, pixels.shape[:2])
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right, 0] = 255
    model = Model("blobs", Path(), b"", Settings("swift", 0.5, tile_px=tile_px, margin_px=32))
    found = Detector(model, runtime=red_blobs).detect(ArrayRaster(pixels), zoom)
    return sorted(found.boxes.round().astype(int).tolist())


@given(st.integers(170, 260), st.integers(170, 260), st.integers(4, 50), st.integers(4, 50))
def test_a_panicle_near_a_four_tile_corner_is_one_box(x, y, width, height):
    box = [x, y, x + width, y + height]
    assert boxes_found((448, 448), [box]) == [box]


@pytest.mark.parametrize("size", [(20, 20), (255, 257), (257, 33), (1000, 700)])
@pytest.mark.parametrize("tile_px", [256, 640])
def test_the_count_does_not_depend_on_size_or_grid(size, tile_px):
    xs, ys = (range(0, length - 14, 23) for length in size)
    boxes = [[x, y, x + 14, y + 9] for x in xs for y in ys]
    assert boxes_found(size, boxes, tile_px=tile_px) == boxes


def test_twenty_thousand_panicles_are_all_counted():
    boxes = [[x, y, x + 8, y + 8] for x in range(0, 2400, 12) for y in range(0, 1200, 12)]
    assert len(boxes) == 20_000
    assert boxes_found((2400, 1200), boxes, tile_px=640) == boxes


@pytest.mark.parametrize("zoom", [0.25, 2.0])
def test_boxes_are_in_full_size_pixels(zoom):
    boxes = [[40, 80, 60, 100], [600, 400, 620, 424]]
    assert boxes_found((1200, 800), boxes, zoom) == boxes
