import csv
import re

import numpy as np
import pytest
from running import run_command

import paddycount
from paddycount import demonstration
from paddycount.survey.results import rewrite


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def shown(out):
    return demonstration.demonstrate(out)


@pytest.fixture
def once(shown, monkeypatch):
    """The command and the call share one simulation, which takes a while."""
    monkeypatch.setattr(demonstration, "demonstrate", lambda folder: shown)


def test_the_command_prints_the_ranking_that_it_writes_beside_the_truth(out, once):
    status, said = run_command("demo", "--out", out)
    printed = re.findall(r"^ +\d  (\S+) +([\d.]+) \(", said, re.MULTILINE)
    with (out / "season" / "genotypes.csv").open(encoding="utf-8-sig") as file:
        written = [(row["genotype"], float(row["yield_t_ha"])) for row in csv.DictReader(file)]
    assert (status, len(written)) == (0, 6)
    assert [(name, pytest.approx(float(mean), abs=0.011)) for name, mean in printed] == written
    assert "simulated" in said
    for page in ("report.html", "season/season.html"):
        text = (out / page).read_text(encoding="utf-8")
        assert "simulated" in text.lower()
        assert 'class="true"' in text


def test_the_call_returns_a_run_whose_counts_line_up_with_its_truth(out, once):
    run = paddycount.demo(out)
    truth = run.report.truth
    counted, known = np.array([(plot.count, truth.plots[plot.plot]) for plot in run.plots]).T
    assert len(counted) == len(truth.plots) == 18
    assert run.total == pytest.approx(truth.total, rel=0.2)
    assert np.corrcoef(counted, known)[0, 1] > 0.95


def test_the_shipped_model_finds_the_true_ranking_and_heading_dates(shown):
    for trait, ranking in shown.season.genotypes.rankings.items():
        true = shown.truth[trait.name]
        found, known = np.array([(ranking.means[name].value, true[name]) for name in true]).T
        assert np.corrcoef(found, known)[0, 1] > 0.95
        if trait.name == "days_to_heading":
            assert found == pytest.approx(known, abs=1.5)
    assert len(shown.season.genotypes.rankings) == 3
    assert set(shown.season.statuses) == {"ok"}


def test_the_truth_outlasts_the_rewriting_that_follows_a_correction(out, shown):
    assert rewrite(out).report.truth == shown.run.report.truth
    assert len(shown.run.report.truth.earlier) == 5


def test_the_demo_leaves_a_folder_of_other_work_alone(tmp_path):
    (tmp_path / "counts.csv").write_text("mine")
    for out in (tmp_path, tmp_path / "counts.csv"):
        with pytest.raises(paddycount.UsageError, match=r"counts\.csv"):
            paddycount.demo(out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
