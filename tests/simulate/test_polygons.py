import numpy as np
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from paddycount.simulate.polygons import fill_highest


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 2**32 - 1), st.sampled_from([3, 4, 6]))
def test_each_pixel_gets_the_highest_polygon_over_its_centre(seed, corners):
    rng = np.random.default_rng(seed)
    turns = np.sort(rng.uniform(0, 2 * np.pi, (corners, 12)), axis=0)
    x = rng.uniform(-10, 50, 12) + rng.uniform(0.5, 20, 12) * np.cos(turns)
    y = rng.uniform(-10, 40, 12) + rng.uniform(0.5, 20, 12) * np.sin(turns)
    values = rng.permutation(12) + 1
    canvas = np.zeros((30, 40), values.dtype)

    covered = fill_highest(canvas, x, y, values)

    rows, columns = np.indices(canvas.shape) + 0.5
    polygons = shapely.polygons(np.stack([x.T, y.T], axis=-1))
    inside = shapely.contains_xy(polygons[:, None, None], columns, rows)
    assert np.array_equal(canvas, (inside * values[:, None, None]).max(axis=0))
    assert np.array_equal(covered, inside.sum(axis=(1, 2)))
