import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from plots.point_trials import PointTrial

from paddycount.plots.align import GridFit, fit_grid

NO_ALLEYS = {"alley_m": (0, 0)}


def fitted(trial, **grid):
    outlines = trial.outlines(**grid)
    return fit_grid(outlines, trial.panicles, trial.covered), outlines


def miss_m(trial, fit, outlines, size_m=None):
    return shapely.hausdorff_distance(fit.apply(outlines), trial.outlines(size_m=size_m)).max()


@pytest.mark.parametrize(
    ("trial", "grid"),
    [
        ({}, {}),
        (NO_ALLEYS, {}),
        (NO_ALLEYS | {"guard": 1, "row_m": 0.3, "droop_m": 0.03}, {"size_m": (0.7, 1.5)}),
        (NO_ALLEYS | {"failed": lambda column, range_, rng: column == 0 or range_ == 2}, {}),
        ({}, {"size_m": (0.8, 1.4)}),
        ({}, {"size_m": (0.8, 1.4), "shift_m": (0.15, -0.2)}),
        ({}, {"size_m": (1.6, 2.5)}),
        ({}, {"size_m": (1.6, 2.5), "shift_m": (0.2, 0.25)}),
        ({"per_m2": 0, "false_per_m2": 8}, {}),
        ({"per_m2": 0, "false_per_m2": 0.001}, {}),
        ({"failed": lambda column, range_, rng: rng.random() < 0.7}, {}),
        ({"failed": lambda column, range_, rng: column == 0, "guard": 1}, {}),
    ],
)
def test_a_right_grid_stays(trial, grid):
    assert fitted(PointTrial(**trial), **grid)[0] == GridFit()


def test_weeds_in_the_alleys_before_heading_move_nothing():
    trial = PointTrial(per_m2=0, false_per_m2=30)
    crop = shapely.union_all(trial.outlines())
    trial.panicles = trial.panicles[~shapely.contains_xy(crop, trial.panicles)]
    assert fitted(trial)[0] == GridFit()


@settings(max_examples=20)
@given(
    st.floats(-0.44, 0.44),
    st.floats(-0.44, 0.44),
    st.floats(0, 180),
    st.sampled_from([25, 200]),
    st.integers(0, 99),
)
def test_a_grid_off_by_under_half_a_pitch_is_fitted(across, along, degrees, per_m2, seed):
    trial = PointTrial(seed, degrees=degrees, per_m2=per_m2)
    fit, outlines = fitted(trial, shift_m=trial.pitch * (across, along))
    assert fit.refusal is None
    assert miss_m(trial, fit, outlines) < 0.13


@pytest.mark.parametrize(
    ("trial", "size_m"),
    [
        ({}, (0.8, 1.4)),
        ({}, (1.6, 2.5)),
        (NO_ALLEYS, None),
        ({"alley_m": (0, 0.5)}, None),
        ({"guard": 1}, None),
        ({"shape": (5, 1)}, None),
    ],
)
def test_other_layouts_are_fitted(trial, size_m):
    trial = PointTrial(**trial)
    fit, outlines = fitted(trial, shift_m=(0.45, -0.6), size_m=size_m)
    assert miss_m(trial, fit, outlines, size_m) < 0.06


def test_a_turned_grid_is_turned_back():
    trial = PointTrial(shape=(12, 6))
    fit, outlines = fitted(trial, degrees=2, shift_m=(0.2, 0))
    assert miss_m(trial, fit, outlines) < 0.06
    assert "turned 2.0° clockwise" in fit.describe(outlines)


def test_the_note_says_how_far_and_which_way():
    outlines = PointTrial(degrees=0).outlines()
    note = GridFit(-0.6 + 0.25j).describe(outlines)
    assert "moved 0.65 m (0.60 m west, 0.25 m north)" in note


@pytest.mark.parametrize(
    ("trial", "pitches"),
    [({}, 0.5), ({}, 0.75), ({}, 1), ({}, 2.2), (NO_ALLEYS, 1), ({"guard": 1}, 0.45)],
)
def test_an_unsure_fit_is_refused(trial, pitches):
    trial = PointTrial(**trial)
    fit, _ = fitted(trial, shift_m=trial.pitch * (pitches, 0))
    assert "misses the crop" in fit.refusal
    assert not fit.moves


def test_a_grid_with_a_column_too_many_is_refused():
    trial, wrong = PointTrial(shape=(10, 4)), PointTrial(shape=(11, 4), plot_m=(1.055, 2.0))
    assert fit_grid(wrong.outlines(), trial.panicles, trial.covered).refusal


def test_odd_outlines_are_left_alone():
    trial = PointTrial()
    odd = np.array([shapely.Polygon(), *(shapely.Point(n, 0).buffer(0.2 * n) for n in (1, 2, 3))])
    assert fit_grid(odd, trial.panicles, trial.covered) == GridFit()
