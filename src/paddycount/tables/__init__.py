"""Tables in and out: sheets as people save them, and CSV that is safe to open."""

from paddycount.tables.sheet import Sheet, read_sheet
from paddycount.tables.writing import Cell, csv_line, write_csv

__all__ = ["Cell", "Sheet", "csv_line", "read_sheet", "write_csv"]
