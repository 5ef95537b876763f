from datetime import date, datetime

import openpyxl
import pytest

from paddycount.errors import InputError
from paddycount.tables import cells, read_sheet
from paddycount.tables.ids import IdMatcher

CLEAN = "plot,variety,weight\n007,IR 64,25.5\n008,南粳,\n010,Koshi,21\n"


@pytest.fixture
def sheet_of(tmp_path):
    def read(content, name="sheet.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(tmp_path / name)

    return read


def assert_is_clean(sheet):
    assert sheet.columns[sheet.require("plot")] == ["007", "008", "010"]
    assert sheet.columns[sheet.require("variety")] == ["IR 64", "南粳", "Koshi"]
    assert sheet.numbers(sheet.require("weight")) == [25.5, None, 21]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("25.5", '"25,5"'),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace(",\n", ",NA\n"),
        CLEAN.replace("plot,variety", "PLOT , Variety"),
        "\ufeff" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Trial 3, wet season\n\n" + CLEAN,
        "Site,Nanjing,2024\nPlot\n" + CLEAN,
        CLEAN.replace("010", "plot,variety,weight\n010"),
        ",plot,variety,weight\n1,007,IR 64,25.5\n2,008,南粳,\n3,010,Koshi,21\n",
    ],
)
def test_csv_as_people_save_it(sheet_of, text):
    assert_is_clean(sheet_of(text))


def test_workbook_with_a_cover_page_and_formatted_ids(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    page = book.create_sheet()
    page.append(["Trial 3"])
    page.append(["Plot", "variety", "weight", "filled", "date"])
    page.append([7, "IR 64", 25.5, 0.85, datetime(2024, 8, 2)])
    page.append(["008", "南粳"])
    page.append([10, "Koshi", 21.0])
    page["A3"].number_format = page["A5"].number_format = "000"
    page["D3"].number_format = "0%"
    book.save(tmp_path / "Trial.XLSX")
    sheet = read_sheet(tmp_path / "Trial.XLSX")
    assert_is_clean(sheet)
    assert (sheet.numbers("filled")[0], sheet.dates("date")[0]) == (0.85, date(2024, 8, 2))


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "a.csv", "is empty"),
        ("plot,weight\n", "a.csv", "no rows"),
        ("plot,weight\n1,25,5\n2,21\n", "a.csv", "line 2: '5' is under no column name"),
        ('plot,name\n1,"open\n2,b\n', "a.csv", "cannot be read"),
        ("plot,name\n1,Pérez\n".encode("cp1252"), "a.csv", "not UTF-8"),
        (CLEAN, "a.xlsx", "cannot be read"),
        (CLEAN, "a.xls", "save it as .xlsx"),
    ],
)
def test_unreadable_sheets_name_the_cause(sheet_of, content, name, cause):
    with pytest.raises(InputError, match=cause):
        sheet_of(content, name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_size_is_limited(sheet_of, monkeypatch, limit):
    monkeypatch.setattr(cells, limit, 10)
    with pytest.raises(InputError, match="the limit is"):
        sheet_of(CLEAN)


def test_a_repeated_column_is_not_chosen_silently(sheet_of):
    with pytest.raises(InputError, match="'weight' and '_Weight' could each be"):
        sheet_of("plot,weight,Weight\n1,2,3\n").find("weight")


def column(*texts):
    return "plot;x\n" + "".join(f"{n};{text}\n" for n, text in enumerate(texts))


def test_numbers(sheet_of):
    texts = column("1 250,5", "1.250,5", "1,250.5", "85 %", "1e2", "２５", "2,125", "0,125")
    assert sheet_of(texts).numbers("x") == [1250.5, 1250.5, 1250.5, 0.85, 100, 25, 2.125, 0.125]
    for unclear in (("1,250", "3"), ("1.250", "2,5"), ("inf",), ("12 g",)):
        with pytest.raises(InputError, match=f"line 2, column 'x': '{unclear[0]}' is"):
            sheet_of(column(*unclear)).numbers("x")


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-09-02"],
        ["20240902"],
        ["2024/9/2"],
        ["2024:09:02 10:31:05"],
        ["2024-09-02T23:31:05+08:00"],
        ["2024年9月2日"],
        ["2 Sep 2024"],
        ["02-Sep-24"],
        ["September 2, 2024"],
        ["02.09.2024"],
        ["02/09/2024", "22/08/2024"],
        ["9/2/24", "8/22/24"],
    ],
)
def test_dates(sheet_of, texts):
    assert sheet_of(column(*texts)).dates("x")[0] == date(2024, 9, 2)


@pytest.mark.parametrize(
    "texts", [["02/09/2024"], ["24-08-22"], ["22/08/2024", "08/23/2024"], ["45526"], ["2024-02-30"]]
)
def test_unclear_dates_are_refused(sheet_of, texts):
    with pytest.raises(InputError, match=texts[-1]):
        sheet_of(column(*texts)).dates("x")


def test_ids_match_loosely_only_where_that_is_safe():
    find = IdMatcher(["007", "A1", "1", "01", "1.1", "1.10"])
    spellings = ["7", "7.0", "a1", "01", "001", "1.10", "70"]
    assert list(map(find, spellings)) == ["007", "007", "A1", "01", None, "1.10", None]


def test_entry_numbers_are_not_taken_for_plot_numbers(sheet_of):
    sheet = sheet_of("entry,unit\n1,A2\n2,A1\n")
    assert sheet.match(["A1", "A2"]) == ("unit", ["A2", "A1"])
    with pytest.raises(InputError, match="--sheet-id"):
        sheet.match(["1", "2"])


def test_a_plot_column_of_other_ids_is_shown_beside_the_plots(tmp_path):
    (path := tmp_path / "quadrats.csv").write_text("plot,panicles\n007,74\n012,55\n")
    with pytest.raises(InputError, match=r"\(007, 012\) match none of the plots \(101, 102\)"):
        read_sheet(path, ["plot"]).match(["101", "102"])
