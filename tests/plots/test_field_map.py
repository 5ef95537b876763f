import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddycount.errors import InputError
from paddycount.plots.field_map import read_field_map
from paddycount.plots.grid import number_plots

SIX = [["101", "102", "103"], ["203", "202", "201"]]


def read(folder, text):
    (folder / "map.csv").write_text(text.replace("/", "\n"), encoding="utf-8")
    return read_field_map(folder / "map.csv")


@pytest.mark.parametrize(
    "text",
    [
        '"","V1","V2","V3"/"1",101,102,103/"2",203,202,201',
        ",0,1,2/0,101,102,103/1,203,202,201",
        ",Col 1,Col 2,Col 3/Range 1,101,102,103/Range 2,203,202,201",
        "Range,A,B,C/2,101,102,103/1,203,202,201",
        "Col1,Col2,Col3/101,102,103/203,202,201",
        "Rep 1,101,102,103/Rep 2,203,202,201",
        "101,102,103,Range 2/203,202,201,Range 1/Col 1,Col 2,Col 3",
        "第1列,第2列,第3列/101,102,103/203,202,201",
        "Yield trial 2024/Site:,Nanjing//,1,2,3/1,101,102,103/2,203,202,201/Road side",
        "１０１,102,103/203,202.0,201",
    ],
)
def test_headings_and_titles_are_passed_over(tmp_path, text):
    assert read(tmp_path, text) == SIX


@pytest.mark.parametrize(
    "text",
    [
        "V1,V2,V3/101,102,103/203,202,201",
        "V1,V2,V3/P1,P2,P3/P6,P5,P4",
        "1,2,3/101,102,103/203,202,201",
        "1,101,102,103/2,203,202,201",
        "1,2,3/1,2,3/6,5,4",
        "A,B,C/IR64,Koshi,Nipponbare/N22,Swarna,Azucena",
        ",West,Middle,East/North,101,102,103/South,203,202,201",
        "I,101,102,103/II,203,202,201",
        "Trial2024/101,102,103/203,202,201",
        "2024/101,102,103/203,202,201",
        "试验田/101,102,103/203,202,201",
        "Trial,2024/101,102,103/203,202,201",
        "Plots/101/102/103",
    ],
)
def test_what_may_be_a_heading_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"map\.csv.*heading"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "A1,A2,A3/B1,B2,B3",
        "A1,B1,C1/A2,B2,C2",
        "R1C1,R1C2/R2C1,R2C2",
        "Plot 1/Plot 2/Plot 3",
        "Row 1,Row 2,Row 3/Row 6,Row 5,Row 4",
        "IR64,Koshi,Nipponbare/N22,Swarna,Azucena",
        "1,2,3,4/8,CK1,6,5/9,10,11,CK2",
        "1,2,3,4/8,7,6,5/9,,,",
        ",1,2/5,4,3",
    ],
)
def test_plots_are_never_taken_for_headings(tmp_path, text):
    assert read(tmp_path, text) == [row.split(",") for row in text.split("/")]


def test_headings_settle_a_range_of_checks(tmp_path):
    text = ",Col 1,Col 2/Range 1,CK1,CK2/Range 2,101,102"
    assert read(tmp_path, text) == [["CK1", "CK2"], ["101", "102"]]


@given(
    st.integers(1, 5),
    st.integers(1, 5),
    st.integers(1, 4),
    st.sampled_from(["ranges", "columns"]),
    st.sampled_from(["1", "101", "P001", "T24-9"]),
    st.booleans(),
)
def test_any_numbering_is_read_back(tmp_path_factory, ranges, columns, corner, along, first, heads):
    rows = ids = number_plots(ranges, columns, start_corner=corner, along=along, first=first)
    if heads:
        rows = [[str(number), *row] for number, row in enumerate(ids, 1)]
        rows.insert(0, ["", *(f"V{n + 1}" for n in range(columns))])
    assert read(tmp_path_factory.mktemp("map"), "/".join(map(",".join, rows))) == ids
