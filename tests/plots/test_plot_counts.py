import csv
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from paddycount.errors import InputError, UsageError
from paddycount.mapping.ground import Ground, local_crs
from paddycount.plots.counts import count_plots, write_plot_counts
from paddycount.plots.plot_map import Plot, PlotMap

CRS = local_crs(118.7, 31.9)
FIELD = shapely.box(0, 0, 10, 10)


def ground(covered=FIELD, points=None, **fields):
    """By default, exactly 100 panicles on each square metre."""
    if points is None:
        points = (np.mgrid[:100, :100].reshape(2, -1).T + 0.5) / 10
        points = points[shapely.contains_xy(covered, points)]
    zeros = np.zeros(len(points))
    return Ground(CRS, points, zeros, zeros.astype(int), ("a",), (covered,), covered, **fields)


def plot_map(*bounds, attributes=None):
    boxes = [shapely.box(*b) for b in bounds]
    return PlotMap(CRS, [Plot(str(n), box, attributes or {}) for n, box in enumerate(boxes, 1)])


def figures(count):
    return count.count, count.area_m2, count.covered, count.density_per_m2


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32650", "EPSG:3857", "EPSG:32651"])
def test_plots_in_any_crs_have_true_areas(crs):
    (count,) = count_plots(plot_map((1, 1, 4, 3)).to_crs(crs), ground())
    assert figures(count) == (600, 6, 1, 100)


def test_area_agrees_with_the_ellipsoid():
    outline = shapely.box(118.70001, 31.90001, 118.70005, 31.90004)
    (count,) = count_plots(PlotMap("EPSG:4326", [Plot("1", outline, {})]), ground())
    true_m2, _ = Geod(ellps="WGS84").geometry_area_perimeter(outline)
    assert count.area_m2 == pytest.approx(true_m2, rel=1e-4)


def test_partly_covered_and_off_the_imagery():
    plots = plot_map((7, 0, 11, 1), (9, 2, 13, 3), (20, 0, 22, 2), (10, 5, 12, 6))
    mostly, barely, off, touching = count_plots(plots, ground())
    assert figures(mostly) == (300, 3, 0.75, 100)
    assert figures(barely) == (100, 1, 0.25, None)
    assert figures(off) == figures(touching) == (None, 0, 0, None)
    assert off.status == "off the imagery"


def test_a_bare_plot_on_the_imagery_is_zero():
    (count,) = count_plots(plot_map((1, 1, 2, 2)), ground(points=np.empty((0, 2))))
    assert figures(count) == (0, 1, 1, 0)


def test_imagery_too_coarse_to_count_still_covers_plots():
    uncounted = replace(ground(shapely.Polygon()), footprints=(FIELD,))
    (count,) = count_plots(plot_map((7, 0, 11, 1)), uncounted)
    assert figures(count) == (None, 3, 0.75, None)


def test_no_plot_on_the_imagery_names_the_cause():
    with pytest.raises(InputError, match=r"no plot lies on the imagery.* 490 m away"):
        count_plots(plot_map((500, 0, 502, 2)), ground())


@pytest.mark.parametrize("longitude", [28.7, -61.3, 100])
def test_plots_across_the_world(longitude):
    far = Plot("far", shapely.box(longitude, 0, longitude + 1e-4, 1e-4), {})
    with pytest.raises(InputError, match="over 100 km"):
        count_plots(PlotMap("EPSG:4326", [far]), ground())
    near = plot_map((1, 1, 2, 2)).to_crs("EPSG:4326").plots[0]
    counts = count_plots(PlotMap("EPSG:4326", [near, far]), ground())
    assert [count.count for count in counts] == [100, None]


def test_overlapping_plots_each_count_their_panicles():
    counts = count_plots(plot_map((0, 0, 2, 2), (1, 0, 3, 2), (3, 0, 5, 2)), ground())
    assert [count.count for count in counts] == [400, 400, 400]
    assert [count.status for count in counts] == ["overlaps plot 2", "overlaps plot 1", "ok"]


def test_a_panicle_on_a_shared_edge_counts_once():
    plots = plot_map((0, 0, 2, 2), (2, 0, 4, 2), (0, 2, 2, 4), (2, 2, 4, 4))
    counts = count_plots(plots, ground(points=np.array([[2.0, 1], [2, 2], [1, 2]])))
    assert sum(count.count for count in counts) == 3


def test_buffer_is_inward_and_in_metres():
    plots = plot_map((1, 1, 5, 4), (6, 1, 6.5, 4)).to_crs("EPSG:4326")
    wide, narrow = count_plots(plots, ground(), buffer_m=0.5)
    assert figures(wide) == (600, 6, 1, 100)
    assert (narrow.count, narrow.status) == (None, "narrower than the buffer")
    for wrong in (-0.5, 20):
        with pytest.raises(UsageError, match="buffer"):
            count_plots(plots, ground(), buffer_m=wrong)


def test_uncertain_positions_assign_no_panicles():
    (count,) = count_plots(plot_map((1, 1, 3, 8)), ground(position_error_m=3))
    assert figures(count) == (None,) * 4
    assert "2 m wide" in count.status


@pytest.mark.parametrize(
    ("error", "bounds"), [(0.1, (82.64, 123.46)), (0.5, (44.44, 400)), (1, (25, None))]
)
def test_bounds_follow_the_error_of_scale(error, bounds):
    (count,) = count_plots(plot_map((1, 1, 3, 3)), ground(length_error=error))
    assert (count.density_low, count.density_high) == bounds


@given(st.integers(0, 1000))
def test_ragged_imagery_agrees_with_plot_by_plot_geometry(seed):
    random = np.random.default_rng(seed)
    covered = shapely.union_all(shapely.buffer(shapely.points(random.uniform(0, 10, (9, 2))), 2))
    corners = random.uniform(0, 10, (12, 2))
    plots = plot_map(*np.hstack([corners, corners + random.uniform(0.5, 3, (12, 2))]))
    seen = ground(covered, random.uniform(0, 10, (200, 2)))
    for plot, count in zip(plots.plots, count_plots(plots, seen), strict=True):
        assert count.area_m2 == pytest.approx((plot.outline & covered).area, abs=0.005)
        assert count.count in (None, shapely.contains_xy(plot.outline, seen.points).sum())


def test_table_suits_field_book_and_spreadsheets(tmp_path):
    own = {"ID": "007", "Count": "3", 'height ["cm"]': "-4", "variety": "=1+1"}
    plots = plot_map((1, 1, 2, 2), (20, 1, 22, 2), attributes=own)
    write_plot_counts(tmp_path / "plots.csv", count_plots(plots, ground()))
    with (tmp_path / "plots.csv").open(encoding="utf-8") as file:
        header, on, off = csv.reader(file)
    assert header[:5] == ["plot", "count", "area_m2", "covered", "density_per_m2"]
    assert header[-4:] == ["plot_ID", "plot_Count", "height cm", "variety"]
    assert on[-4:] == ["007", "3", "-4", "'=1+1"]
    assert (on[1], off[1], off[4]) == ("100", "", "")
