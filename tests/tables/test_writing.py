import csv
import subprocess
import sys
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddycount.tables import read_sheet, write_csv


def written(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", ["=1+1.jpg", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1"])
def test_formulas_stay_text(tmp_path, name):
    write_csv(tmp_path / "t.csv", [name], [[name]])
    assert written(tmp_path / "t.csv") == [["'" + name]] * 2


def test_numbers_are_untouched_and_unknowns_empty(tmp_path):
    rows = [[-1.5, "-4", None, float("nan")], {"a": 0, "d": date(2024, 8, 2)}]
    write_csv(tmp_path / "t.csv", "abcd", rows)
    assert written(tmp_path / "t.csv")[1:] == [["-1.5", "-4", "", ""], ["0", "", "", "2024-08-02"]]


def test_a_failed_write_keeps_the_old_table(tmp_path):
    write_csv(tmp_path / "t.csv", ["a"], [[1]])
    with pytest.raises(ZeroDivisionError):
        write_csv(tmp_path / "t.csv", ["a"], ([1 / n] for n in (2, 0)))
    assert [written(path) for path in tmp_path.iterdir()] == [[["a"], ["1"]]]


@given(st.lists(st.text("=+-@'\",;|\t\n1é稻 ").map(str.strip), min_size=1, max_size=4))
def test_any_name_is_read_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_csv(path, ["plot", "count"], [[name, 1] for name in names])
    assert read_sheet(path).columns["plot"] == names


def test_importing_tables_loads_nothing_heavy():
    check = "import sys, paddycount.tables; assert not {'numpy', 'openpyxl'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
