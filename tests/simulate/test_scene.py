import subprocess
import sys

import numpy as np
import pytest

from paddycount.boxes import sides
from paddycount.simulate.scene import random_scene


@pytest.fixture(scope="module")
def scenes():
    return [random_scene(seed, 128) for seed in range(40)]


def test_a_seed_always_gives_the_same_scene(scenes):
    again = random_scene(7, 128)
    assert np.array_equal(again.pixels, scenes[7].pixels)
    assert np.array_equal(again.boxes, scenes[7].boxes)
    assert not np.array_equal(again.pixels, scenes[8].pixels)


def test_some_scenes_have_no_crop_and_some_have_not_headed(scenes):
    empty = [scene for scene in scenes if not scene.mask.any()]
    assert {scene.has_crop for scene in empty} == {True, False}
    assert not any(len(scene.boxes) for scene in empty)
    assert len(empty) < len(scenes) / 2


def test_boxes_and_mask_agree(scenes):
    boxed_px = 0
    for scene in scenes:
        boxed = np.zeros_like(scene.mask)
        for left, top, right, bottom in np.rint(scene.boxes).astype(int):
            assert 0 <= left < right <= 128 and 0 <= top < bottom <= 128
            assert scene.mask[top:bottom, left:right].any()
            boxed[top:bottom, left:right] = True
        boxed_px += (boxed & scene.mask).sum()
    assert boxed_px > 0.93 * sum(scene.mask.sum() for scene in scenes)


@pytest.mark.parametrize(("gsd_mm", "size_px"), [(1, 400), (2, 200), (8, 75)])
def test_panicles_have_their_real_size_and_density(gsd_mm, size_px):
    headed = [s for seed in range(6) if len((s := random_scene(seed, size_px, gsd_mm)).boxes)]
    diagonals_mm = np.hypot(*sides(np.concatenate([s.boxes for s in headed])).T) * gsd_mm
    area_m2 = len(headed) * (size_px * gsd_mm / 1000) ** 2
    assert 100 < np.percentile(diagonals_mm, 90) < 260
    assert 80 < len(diagonals_mm) / area_m2 < 450


@pytest.mark.parametrize("gsd_mm", [0.4, 8])
def test_small_odd_sizes_at_the_ends_of_the_range(gsd_mm):
    for seed in range(20):
        scene = random_scene(seed, 33, gsd_mm)
        assert scene.pixels.shape == (33, 33, 3) and scene.mask.shape == (33, 33)
        assert scene.boxes.dtype == np.float32 and scene.boxes.shape[1:] == (4,)


def test_scenes_need_no_file_libraries():
    check = (
        "import sys, paddycount.simulate.scene;"
        "assert not {'PIL', 'rasterio', 'shapely', 'pyproj', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
