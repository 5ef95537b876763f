"""Each folder here is a corrected run of a simulated photo, as that release stored it.

The stores are SQL dumps, and the tables are the ones that the release wrote from them.
"""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from paddycount.survey.results import rewrite


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    "release", sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda p: p.name
)
def test_a_run_of_an_earlier_release_opens_whole(release, tmp_path):
    for dump in release.glob("*.sql"):
        with closing(sqlite3.connect(tmp_path / f"{dump.stem}.sqlite")) as store:
            store.executescript(dump.read_text("utf-8"))
    rewrite(tmp_path)
    for table in ("counts.csv", "detections.csv"):
        for then, now in zip(rows(release / table), rows(tmp_path / table), strict=True):
            assert then.items() <= now.items()
