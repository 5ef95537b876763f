import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddycount.agronomy.heading import Curve, find_rises


def ramp(days):
    """Not a logistic: a straight rise over twelve days that passes half on day 0."""
    return np.interp(days, [-6, 6], [0, 300])


def half_day(days, values):
    (found,) = find_rises([Curve(list(days), list(values), list(values))])
    return found if isinstance(found, str) else found.half_day


@pytest.mark.parametrize("step", [1, 3, 5, 7])
@pytest.mark.parametrize("phase", [0, 0.3, 0.6])
def test_half_of_the_plateau_at_any_spacing(step, phase):
    days = np.arange(-16 + phase * step, 28, step)
    assert half_day(days, ramp(days)) == pytest.approx(0, abs=0.6)


@pytest.mark.parametrize("seed", range(10))
def test_noise_bad_flights_and_lodging(seed):
    random, days = np.random.default_rng(seed), np.arange(-15, 60, 2)
    values = ramp(days) * np.interp(days, [16, 26], [1, 0.3]) * random.normal(1, 0.08, len(days))
    values[[2, 12, 30]] = 250, 40, 600  # glare, blur, glare
    assert half_day(days, values) == pytest.approx(0, abs=1.2)


@pytest.mark.parametrize(
    ("days", "cause"),
    [
        (range(1, 30, 2), "miss the rise"),
        (range(10, 30, 2), "miss the rise"),
        ([-20, -16, -12, 12, 16, 20], "gap of 24 days"),
        (range(-20, 0, 2), "miss the plateau"),
        (range(-20, 5, 2), "miss the plateau"),
        (range(-30, -10, 2), "too few panicles"),
        ([-9, 0, 12], "fewer than 4"),
    ],
)
def test_no_date_where_the_flights_do_not_show_it(days, cause):
    assert cause in half_day(days, ramp(days))


def test_stray_boxes_are_no_heading():
    assert half_day(range(0, 24, 3), [0, 0, 1, 3, 4, 3, 4, 4]) == "too few panicles"


def test_a_bad_last_flight_is_no_plateau():
    assert "miss the plateau" in half_day(range(0, 24, 4), [0, 2, 20, 90, 180, 60])


@given(st.dictionaries(st.integers(0, 90), st.integers(0, 500), max_size=12))
def test_any_series_gives_a_date_between_flights_or_a_reason(series):
    days = sorted(series)
    found = half_day(days, [series[day] for day in days])
    assert isinstance(found, str) or days[0] < found < days[-1]


def test_curves_fitted_together_get_what_each_gets_alone():
    random, curves = np.random.default_rng(0), []
    for step in range(1, 8):
        days = np.arange(-20, 30, step)
        values = ramp(days - step) * random.normal(1, 0.08, len(days))
        curves.append(Curve(days.tolist(), values.tolist(), values.tolist()))
    together = [rise.half_day for rise in find_rises(curves)]
    assert together == pytest.approx([half_day(*curve[:2]) for curve in curves], abs=1e-3)
