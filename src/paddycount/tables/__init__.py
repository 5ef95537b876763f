"""Tables in and out: sheets as people save them, and CSV that is safe to open."""

from paddycount.tables.writing import Cell, write_csv

__all__ = ["Cell", "write_csv"]
