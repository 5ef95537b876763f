import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer

from paddycount.errors import InputError, UsageError
from paddycount.plots.field_map import read_field_map
from paddycount.plots.grid import lay_out_plots, number_plots
from paddycount.plots.trial_sheet import join_sheet

EARTH = Geod(ellps="WGS84")
SQUARE = [(500_000, 100), (500_020, 100), (500_020, 120), (500_000, 120)]


def grid(ids, corners=SQUARE, **options):
    return lay_out_plots(corners, ids, **{"crs": "EPSG:32650", **options})


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, "1 2 3/6 5 4"),
        ({"numbering": "straight"}, "1 2 3/4 5 6"),
        ({"start_corner": 2}, "3 2 1/4 5 6"),
        ({"start_corner": 3}, "4 5 6/3 2 1"),
        ({"start_corner": 4, "numbering": "straight"}, "4 5 6/1 2 3"),
        ({"along": "columns"}, "1 4 5/2 3 6"),
        ({"along": "columns", "start_corner": 3}, "6 3 2/5 4 1"),
        ({"first": "P007"}, "P007 P008 P009/P012 P011 P010"),
    ],
)
def test_numbering(options, rows):
    assert number_plots(2, 3, **options) == [row.split() for row in rows.split("/")]


@given(
    st.floats(0, 360),
    st.floats(-55, 55),
    st.sampled_from(["EPSG:4326", "EPSG:32650", "EPSG:3857"]),
    st.sampled_from([90, -90]),
    st.sampled_from([3, 4]),
)
def test_rotated_plots_keep_their_size_in_metres(bearing, latitude, crs, turn, corner_count):
    # 4 columns of 2 m with 0.5 m alleys, and 3 ranges of 5 m with 1 m alleys.
    one = 118.7, latitude
    two = EARTH.fwd(*one, bearing, 9.5)[:2]
    three, four = (EARTH.fwd(*corner, bearing + turn, 17)[:2] for corner in (two, one))
    project = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    corners = [project(*corner) for corner in (one, two, three, four)][:corner_count]
    plots = grid(number_plots(3, 4), corners, crs=crs, range_alley_m=1, column_alley_m=0.5)
    plots = plots.to_crs("EPSG:4326").plots
    for plot in plots:
        sides = EARTH.line_lengths(*plot.outline.exterior.xy)
        assert sorted(sides) == pytest.approx([2, 2, 5, 5], abs=0.001)
    for plot, corner in ((plots[0], one), (plots[3], two), (plots[11], three), (plots[8], four)):
        assert min(EARTH.inv(*corner, *xy)[2] for xy in plot.outline.exterior.coords) < 0.001
    assert plots[4].attributes == {"range": "2", "column": "4"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"corners": SQUARE[:2]}, "3 or 4 corners"),
        ({"corners": [SQUARE[n] for n in (0, 1, 3, 2)]}, "in order around"),
        ({"corners": [SQUARE[n] for n in (0, 1, 1)]}, "must differ"),
        ({"range_alley_m": 30}, "do not fit"),
        ({"column_alley_m": -1}, "do not fit"),
        ({"crs": "EPSG:4326"}, "not longitude,latitude"),
        ({"crs": "nonsense"}, "not known"),
        ({"corners": [(0, 0), (1, 0), (1, 1)], "crs": "EPSG:4326"}, "km apart"),
    ],
)
def test_wrong_layouts_name_the_cause(options, cause):
    with pytest.raises(UsageError, match=cause):
        grid(number_plots(2, 2), **options)


def test_three_corners_out_of_order_are_noticed():
    assert "45° out of square" in grid([["1"]], [SQUARE[n] for n in (0, 1, 3)]).notes[-1]


def test_field_map_with_a_title_and_fillers(tmp_path):
    (tmp_path / "map.csv").write_text("Trial 3 map\n\n;003;NA;001\n;004;5.0;\nRoad side\n")
    ids = read_field_map(tmp_path / "map.csv")
    assert ids == [["003", "", "001"], ["004", "5", ""]]
    _, first, *others = grid(ids).plots
    assert (first.id, first.attributes, len(others)) == ("001", {"range": "1", "column": "3"}, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1,2\n2,3", "repeats 2"), ("1,2\n,\n3,4", "blank"), ("1,#REF!", "not a plot ID")],
)
def test_unclear_field_maps(tmp_path, text, cause):
    (tmp_path / "map.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_field_map(tmp_path / "map.csv")


def test_joining_keeps_ids_and_both_files_columns(tmp_path):
    (tmp_path / "s.csv").write_text("Range;Plot no.;variety\nB;002;IR64\nA;001;Koshi\nC;009;x\n")
    plots = join_sheet(grid(number_plots(1, 3)), tmp_path / "s.csv")
    assert [(p.id, p.attributes["sheet_Range"], p.attributes["variety"]) for p in plots.plots] == [
        ("001", "A", "Koshi"),
        ("002", "B", "IR64"),
        ("3", "", ""),
    ]
    assert plots.notes[-2:] == (
        "s.csv: has no row for plots 3",
        "s.csv: rows that match nothing: 009",
    )


def test_a_plot_twice_in_the_sheet(tmp_path):
    (tmp_path / "s.csv").write_text("plot,variety\n1,a\n01,b\n")
    with pytest.raises(InputError, match=r"line 3.*repeats the plot of line 2"):
        join_sheet(grid(number_plots(1, 3)), tmp_path / "s.csv")


def test_real_sheets(shared_data):
    folder = shared_data / "real-files" / "trial-sheets"
    ids = read_field_map(folder / "fieldMap.csv")
    assert ids[:8] == number_plots(8, 14, start_corner=2)
    third = join_sheet(grid(ids), folder / "fieldData.csv").plots[2]
    assert (third.id, third.attributes["Height"]) == ("3", "37.5")
    third = join_sheet(grid(number_plots(10, 20)), folder / "field_sample.csv").plots[2]
    assert (third.attributes["plot_id"], third.attributes["seed_name"]) == (
        "13RPN00003",
        "Nuplains",
    )
