"""A run keeps its plots and its model, finds its images, and leaves no table behind another."""

import dataclasses
import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from running import run_command
from survey.dots import dots, read_table, save_dots, save_mosaic, tables
from survey.trials import write_plots

import paddycount
from paddycount.corrections.marks import Mark
from paddycount.corrections.store import Grid
from paddycount.folders import locked
from paddycount.review.counted import CountedRun
from paddycount.review.pixels import open_image
from paddycount.review.publisher import Publisher
from paddycount.review.recounting import count_again
from paddycount.survey.derived import open_counts
from paddycount.survey.own_model import find_model
from paddycount.survey.results import rewrite

pytestmark = pytest.mark.usefixtures("detector")
FACTORS = ("--spikelets", 100, "--filled", 0.8, "--grain-weight", 25)


@pytest.fixture
def trial(tmp_path):
    """A folder with a mosaic, a photo, a plot of 100 dots on 0.64 m², and their run."""
    folder = tmp_path / "trial"
    save_dots(folder / "images/a.jpg", 3)
    save_mosaic(folder / "images/m.tif", dots(200, 800, 400))
    plots = write_plots(folder / "p.geojson", a=(0, 0, 0.8, 0.8))
    paddycount.count(folder / "images", folder / "run", plots=plots, plot_id="tag")
    return folder


def add_panicles(run, count):
    """As a review does, which is then killed before it writes the tables."""
    counted = CountedRun(run)
    [image] = (image for image in counted.images.values() if image.name == "m.tif")
    added = [Mark("added", (35, 35 + 40 * n, 45, 45 + 40 * n)) for n in range(count)]
    counted.store.change(image.key, image.name, Grid(1, 1), lambda _: added)


def column(table, name):
    return [float(row[name]) for row in read_table(table)]


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_run_finds_its_images_and_keeps_its_plots(trial, tmp_path, move):
    (trial / "p.geojson").unlink()
    run = Path(move(trial, tmp_path / "disk" / "other")) / "run"
    for image in CountedRun(run).images.values():
        assert image.path.parent == run.parent / "images"
        assert open_image(image).size == image.size
    add_panicles(run, 1)
    Publisher(run).catch_up()
    assert column(run / "plots.csv", "count") == [101]
    count_again(run, lambda share: None, model="other")
    assert (column(run / "plots.csv", "count"), list(run.glob("kept-*"))) == ([101], [])


def test_a_run_that_moves_alone_finds_its_images_where_they_were(trial, tmp_path):
    run = Path(shutil.move(trial / "run", tmp_path / "elsewhere"))
    assert {image.path.parent for image in CountedRun(run).images.values()} == {trial / "images"}


def test_a_recount_keeps_the_plots_and_says_so_until_told_otherwise(command, trial):
    run = trial / "run"
    paddycount.count(trial / "images", run, plot_buffer=0.08)
    (trial / "p.geojson").unlink()
    shutil.move(trial / "images", trial / "renamed")
    status, printed = command(trial / "renamed", "--out", run)
    assert (status, "Kept this run's 1 plot" in printed) == (0, True)
    assert column(run / "plots.csv", "count") == [64]
    assert command(trial / "renamed", "--out", run, "--plots", "none")[0] == 0
    assert not (run / "plots.csv").exists()


def test_rewrite_alone_takes_up_an_edited_plot_file(trial):
    write_plots(trial / "p.geojson", a=(0, 0, 0.4, 0.8))
    add_panicles(trial / "run", 1)
    assert open_counts(trial / "run").flights[0].plots[0].count == 101
    assert rewrite(trial / "run").plots[0].count == 51


def test_a_recount_keeps_the_model_of_the_same_survey_alone(card, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "adapted").write_text("adapted")
    (tmp_path / "adapted.safetensors").write_text("weights")
    paddycount.count(card, out, model="adapted")
    (tmp_path / "adapted").unlink()
    out, card = out.rename(tmp_path / "renamed"), card.rename(tmp_path / "photos")

    kept = Path(find_model(out, CountedRun(out).settings))
    assert (kept.is_relative_to(out), kept.with_suffix(".safetensors").read_text()) == (
        True,
        "weights",
    )
    run = paddycount.count(card, out)
    assert (run.report.model_name, run.newly_examined) == ("adapted", 0)
    assert "Kept this run's model" in run.notes[-1]
    run = paddycount.count(save_dots(tmp_path / "other.jpg", 2), out)
    assert (run.report.model_name, "not kept" in run.notes[-1]) == ("dots", True)


def test_an_upgrade_that_is_stopped_leaves_the_run_whole(trial, monkeypatch):
    def stop(done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr("paddycount.survey.store.__version__", "99")
    with pytest.raises(KeyboardInterrupt):
        paddycount.count(trial / "images", trial / "run", progress=stop)
    assert rewrite(trial / "run").plots[0].count == 100


def test_yield_uses_the_corrections_of_a_killed_review_and_follows_later_ones(trial, tmp_path):
    run, sheet = trial / "run", tmp_path / "sheet.csv"
    sheet.write_text("plot,visible_share\na,0.5\n")
    add_panicles(run, 4)
    assert run_command("yield", run, *FACTORS, "--sheet", sheet)[0] == 0
    assert column(run / "plots.csv", "count") == [104]
    assert column(run / "yield.csv", "yield_t_ha") == [pytest.approx(104 / 0.64 * 0.04, rel=0.002)]

    sheet.unlink()
    add_panicles(run, 8)
    Publisher(run).catch_up()
    assert column(run / "yield.csv", "yield_t_ha") == [pytest.approx(108 / 0.64 * 0.04, rel=0.002)]
    paddycount.count(trial / "images", run, threshold=0.99)
    assert column(run / "yield.csv", "yield_t_ha") == [pytest.approx(8 / 0.64 * 0.04, rel=0.002)]
    assert not list(run.glob("kept-*"))

    dropped = paddycount.count(trial / "images", run, plots="none")
    assert not (run / "yield.csv").exists()
    assert any("yield.csv is removed" in note for note in dropped.notes)


def test_a_yield_in_another_folder_is_said_to_be_out_of_date(trial, tmp_path):
    run_command("yield", trial / "run", *FACTORS, "--visible-share", 0.5, "--out", tmp_path / "y")
    assert not any("earlier counts" in note for note in rewrite(trial / "run").notes)
    add_panicles(trial / "run", 1)
    assert f"{tmp_path / 'y'} is of earlier counts" in rewrite(trial / "run").notes[-1]


def test_a_season_beside_a_moved_run_is_said_to_be_out_of_date_until_redone(trial, tmp_path):
    (dates := tmp_path / "dates.csv").write_text("run,date\nrun,2024-08-22\n")
    run_command("season", trial / "run", "--sheet", dates, "--out", trial / "season")
    moved = trial.rename(tmp_path / "moved")
    add_panicles(moved / "run", 1)
    assert f"season in {moved / 'season'} is of earlier" in rewrite(moved / "run").notes[-1]
    run_command("season", moved / "run", "--sheet", dates, "--out", moved / "season")
    assert not any("earlier counts" in note for note in rewrite(moved / "run").notes)


@pytest.mark.parametrize("inside", [".", "results/2024"])
def test_a_season_and_a_yield_inside_the_run_follow_it(trial, inside):
    (dates := trial / "dates.csv").write_text("run,date\nrun,2024-08-22\n")
    run, factors = trial / "run", (*FACTORS, "--visible-share", 0.5, "--sheet", dates)
    for added in (4, 8):
        for command in ("yield", "season"):
            assert run_command(command, run, *factors, "--out", run / inside)[0] == 0
        add_panicles(run, added)
        assert not any("earlier counts" in note for note in rewrite(run).notes)
        expected = [pytest.approx((100 + added) / 0.64 * 0.04, rel=0.002)]
        for table in ("yield.csv", "trial.csv"):
            assert column(run / inside / table, "yield_t_ha") == expected
    assert not list(run.rglob("kept-*"))


def test_a_flight_too_blurred_to_count_keeps_its_plots_with_the_cause(trial, detector):
    detector.settings = dataclasses.replace(detector.settings, least_detail=0.37)
    texture = np.random.default_rng(0).integers(0, 130, (100, 200, 3), np.uint8)
    blurred = cv2.GaussianBlur(texture.repeat(4, 0).repeat(4, 1), (0, 0), 4)
    mosaic = save_mosaic(trial / "2024-08-22.tif", blurred)
    run = paddycount.count(mosaic, trial / "blurred", plots=trial / "p.geojson", plot_id="tag")
    [plot] = run.plots
    assert (run.total, plot.count, plot.density_per_m2) == (None, None, None)
    assert "too blurred" in plot.status


def test_counts_made_under_a_looser_limit_of_scale_stay_until_a_recount(trial, monkeypatch):
    monkeypatch.setattr("paddycount.mapping.scale.COARSEST_GSD_MM", 1)
    run = rewrite(trial / "run")
    assert (run.images[1].count, run.plots[0].count) == (200, 100)
    assert "too coarse" in run.images[1].warnings[0]
    run = paddycount.count(trial / "images", trial / "run")
    assert (run.images[1].count, run.plots[0].count) == (None, None)


def test_counts_are_current_while_another_command_holds_the_folder(trial):
    add_panicles(trial / "run", 2)
    with locked(trial / "run"):
        counts = open_counts(trial / "run")
    assert counts.flights[0].plots[0].count == 102
    assert counts == open_counts(trial / "run")


def test_a_table_that_is_open_in_excel_leaves_the_old_results_whole(command, trial, monkeypatch):
    def replace(source, target, replace=os.replace):
        if Path(target) == run / "plots.csv":
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    run = trial / "run"
    before = tables(run), json.loads((run / "run.json").read_text())
    with monkeypatch.context() as excel:
        excel.setattr(os, "replace", replace)
        status, printed = command(trial / "images", "--out", run, "--threshold", 0.99)
    assert (status, "close plots.csv" in printed) == (1, True)
    assert (tables(run), json.loads((run / "run.json").read_text())) == before
    assert open_counts(run).flights[0].plots[0].count == column(run / "plots.csv", "count")[0] == 0
