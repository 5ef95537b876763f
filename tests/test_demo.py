import csv
import re

import numpy as np
import pytest
from running import run_command

import paddycount
from paddycount.survey.results import rewrite


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def printed(out):
    """Each plot's ID, count and truth, as the command shows them."""
    status, said = run_command("demo", "--out", out)
    assert status == 0
    return re.findall(r"^(\d{3}) +(\d+) +(\d+) ", said, re.MULTILINE)


def test_the_demo_prints_what_it_writes_and_reports_the_truth(out, printed):
    with (out / "plots.csv").open(encoding="utf-8-sig") as file:
        written = [(row["plot"], row["count"]) for row in csv.DictReader(file)]
    assert len(written) == 8
    assert [line[:2] for line in printed] == written
    assert 'id="truth"' in (out / "report.html").read_text(encoding="utf-8")


def test_the_truth_outlasts_the_rewriting_that_follows_a_correction(out, printed):
    assert rewrite(out).report.truth.plots == {plot: int(known) for plot, _, known in printed}


def test_the_shipped_model_counts_the_demo_close_to_its_truth(printed):
    _, counted, known = np.array(printed, int).T
    assert counted.sum() == pytest.approx(known.sum(), rel=0.2)
    assert np.corrcoef(counted, known)[0, 1] > 0.95


def test_the_demo_leaves_a_folder_of_other_work_alone(tmp_path):
    (tmp_path / "counts.csv").write_text("mine")
    for out in (tmp_path, tmp_path / "counts.csv"):
        with pytest.raises(paddycount.UsageError, match=r"counts\.csv"):
            paddycount.demo(out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
