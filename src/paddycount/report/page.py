"""The report: one HTML file that works offline."""

from pathlib import Path

from paddycount.files import replacing
from paddycount.report.content import Report


def write_report(path: Path, report: Report) -> None:
    with replacing(path) as partial:
        partial.write_text("<!doctype html><title>paddycount</title>", encoding="utf-8")
