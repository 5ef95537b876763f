import numpy as np
import pytest

from paddycount.mapping.cropped import cropped_share


def stand(west, south, width, length, per_m2, random, hills=False):
    points = random.uniform(0, [width, length], (round(per_m2 * width * length), 2))
    if hills:  # transplanted at 25 cm, with each hill's panicles close around it
        points = (points // 0.25 + 0.5) * 0.25 + random.normal(0, 0.04, points.shape)
    return points + np.array([west, south])


@pytest.mark.parametrize("hills", [False, True])
@pytest.mark.parametrize("per_m2", [120, 400])
def test_alleys_and_a_margin_are_no_crop(per_m2, hills):
    random = np.random.default_rng(0)
    plots = [stand(2.5 * x, 3.5 * y, 2, 3, per_m2, random, hills) for x, y in np.ndindex(4, 3)]
    stray = stand(-1, -1, 12, 12, 0.2, random)
    assert cropped_share(np.vstack([*plots, stray]), 144) == pytest.approx(0.5, rel=0.04)


@pytest.mark.parametrize("per_m2", [30, 300])
def test_a_whole_field_is_all_crop_however_thin(per_m2):
    points = stand(5e5, 4e6, 10, 10, per_m2, np.random.default_rng(0))
    assert cropped_share(points, 100) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("per_m2", [0, 3])
def test_stray_boxes_do_not_tell(per_m2):
    assert cropped_share(stand(0, 0, 10, 10, per_m2, np.random.default_rng(0)), 100) is None
