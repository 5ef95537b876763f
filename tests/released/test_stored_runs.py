"""Each folder here is a corrected run of simulated imagery, as that release stored it.

The stores are SQL dumps, and the other files are the ones that the release wrote from them. Each
run was counted in another folder than the one in which it is opened here.
"""

import csv
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from running import run_command

import paddycount
from paddycount.review.counted import CountedRun
from paddycount.review.pixels import open_image
from paddycount.survey.results import rewrite

RELEASES = Path(__file__).parent
FACTORS = ("--spikelets", 110, "--filled", 0.85, "--grain-weight", 24.5, "--visible-share", 0.6)


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def restore(release, tmp_path):
    run = shutil.copytree(RELEASES / release, tmp_path / "trial") / "run"
    for dump in run.glob("*.sql"):
        with closing(sqlite3.connect(dump.with_suffix(".sqlite"))) as store:
            store.executescript(dump.read_text("utf-8"))
    return run


def assert_as_released(release, run):
    for table in (RELEASES / release / "run").glob("*.csv"):
        for then, now in zip(rows(table), rows(run / table.name), strict=True):
            assert then.items() <= now.items()


@pytest.mark.parametrize("release", sorted(path.name for path in RELEASES.glob("[0-9]*")))
def test_a_run_of_an_earlier_release_opens_whole(release, tmp_path):
    run = restore(release, tmp_path)
    assert rewrite(run).errors == []
    assert_as_released(release, run)
    assert not list(run.glob("kept-*"))


def test_plots_come_back_from_the_layers_when_their_file_is_gone(tmp_path):
    run = restore("0.2.0", tmp_path)
    (run.parent / "plots.geojson").unlink()
    for _ in range(2):
        assert rewrite(run).errors == []
        assert_as_released("0.2.0", run)
        assert list(rows(run / "plots.csv")[0])[8:] == ["flight"]


def test_plots_that_nothing_holds_any_more_stop_the_rewriting(tmp_path):
    run = restore("0.2.0", tmp_path)
    (run.parent / "plots.geojson").unlink()
    (run / "layers.gpkg").unlink()
    with pytest.raises(paddycount.InputError, match="plot file is gone"):
        rewrite(run)
    assert_as_released("0.2.0", run)


def test_the_review_finds_the_mosaic_and_a_correction_retires_the_old_yield(tmp_path):
    run = restore("0.2.0", tmp_path)
    counted = CountedRun(run)
    [image] = counted.images.values()
    assert open_image(image).size == image.size
    counted.store.go_to_step(image.key, 1, 0)
    undone = rewrite(run)
    assert [plot.count for plot in undone.plots] == [26, 34]
    assert "run yield again" in undone.notes[-1]
    assert [path.parent.name for path in run.rglob("yield.csv")] == ["kept-1"]


def test_yield_and_season_open_a_released_run(tmp_path):
    run = restore("0.2.0", tmp_path)
    (run.parent / "plots.geojson").unlink()
    assert run_command("yield", run, *FACTORS, "--out", tmp_path / "yield")[0] == 0
    now, then = rows(tmp_path / "yield/yield.csv"), rows(RELEASES / "0.2.0/run/yield.csv")
    assert [row["yield_t_ha"] for row in now] == [row["yield_t_ha"] for row in then]
    (tmp_path / "dates.csv").write_text("run,date\nrun,2024-08-22\n")
    [first, _] = paddycount.track_season([run], sheet=tmp_path / "dates.csv").plots
    assert first.plot == "101"
