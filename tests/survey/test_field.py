"""Mosaics, flights and plots, through the whole run."""

from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from survey.dots import dots, read_table, save_mosaic, tables
from survey.trials import FOCAL_PX, fly, write_plots
from tagged import write_tagged

import paddycount

pytestmark = pytest.mark.usefixtures("detector")


@pytest.fixture
def mosaic(tmp_path):
    """1.6 × 0.8 m, with a dot in each 8 cm square."""
    return save_mosaic(tmp_path / "m.tif", dots(200, 800, 400))


def test_plots_on_a_mosaic(command, mosaic, out, tmp_path, detector):
    plots = write_plots(tmp_path / "p.geojson", a=(0, 0, 0.8, 0.8), off=(9, 9, 10, 10))
    status, printed = command(mosaic, "--out", out, "--plots", plots, "--plot-id", "tag")
    a, off = read_table(out / "plots.csv")
    assert (status, a["plot"], a["count"], off["count"]) == (0, "a", "100", "")
    assert "Total: 200 " in printed
    [row] = read_table(out / "counts.csv")
    assert (row["scale_source"], float(row["area_m2"])) == ("mosaic", pytest.approx(1.28, 0.002))
    assert (out / "layers.gpkg").exists()

    detector.runs.clear()
    run = paddycount.count(mosaic, out, plots=plots, plot_buffer=0.08)
    assert (run.plots[0].count, detector.runs) == (64, [])


def test_plots_elsewhere_are_an_error_that_costs_no_counts(command, mosaic, out, tmp_path):
    paddycount.count(mosaic, out, plots=write_plots(tmp_path / "p.geojson", a=(0, 0, 0.8, 0.8)))
    plots = write_plots(tmp_path / "p.geojson", a=(900, 900, 901, 901))
    status, printed = command(mosaic, "--out", out, "--plots", plots)
    assert (status, "imagery" in printed) == (1, True)
    assert set(tables(out)) == {"counts.csv", "detections.csv"}


def test_a_mosaic_too_coarse_to_count_gives_its_plots_areas(command, mosaic, out, tmp_path):
    coarse = save_mosaic(tmp_path / "coarse.tif", dots(16), gsd_mm=20)
    plots = write_plots(tmp_path / "p.geojson", a=(0, 0, 0.8, 0.8), b=(3, 2, 5, 3))
    for inputs, counts in (([coarse], ["", ""]), ([coarse, mosaic], ["100", ""])):
        assert command(*inputs, "--out", out, "--plots", plots)[0] == 0
        rows = read_table(out / "plots.csv")
        assert [row["count"] for row in rows] == counts
        assert [float(row["area_m2"]) for row in rows] == pytest.approx([0.64, 2], rel=0.002)


def test_a_total_names_the_mosaics_that_it_leaves_out(mosaic, out, tmp_path):
    run = paddycount.count([mosaic, save_mosaic(tmp_path / "local.tif", dots(7), crs=None)], out)
    assert (run.total, "local.tif" in run.notes[0]) == (200, True)


def test_plots_need_images_with_a_place(command, card, out, tmp_path):
    plots = write_plots(tmp_path / "p.geojson", a=(0, 0, 1, 1))
    status, printed = command(card, "--out", out, "--plots", plots)
    assert (status, "GPS" in printed) == (1, True)


def test_a_bad_plot_file_fails_before_the_counting(command, mosaic, out, tmp_path):
    (tmp_path / "p.geojson").write_text("{")
    assert command(mosaic, "--out", out, "--plots", tmp_path / "p.geojson")[0] != 0
    assert not out.exists()


def test_a_mosaic_with_no_crs_takes_its_scale_from_gsd(tmp_path, out):
    rgba = np.dstack([dots(16), np.full((240, 320), 255, np.uint8)])
    rgba[:, 160:] = 0
    Image.fromarray(rgba).save(tmp_path / "m.tif")
    run = paddycount.count(tmp_path / "m.tif", out)
    assert (run.total, run.density, "--gsd" in run.report.scale_advice) == (8, None, True)
    assert paddycount.count(tmp_path / "m.tif", out, gsd=2).area_m2 == pytest.approx(0.32 * 0.48)


def test_a_truncated_mosaic_gets_no_count(mosaic, card, out):
    mosaic.write_bytes(mosaic.read_bytes()[:600_000])
    run = paddycount.count([card, mosaic], out)
    assert [row.count for row in run.images] == [3, 5, 7, None]
    assert "truncated" in run.errors[0]


def test_altitude_alone_gives_bounds_and_a_canopy_height_gives_density(tmp_path, out):
    photo = write_tagged(tmp_path / "a.jpg")
    run = paddycount.count(photo, out)
    assert (run.images[0].area_m2, run.images[0].density_high) == (None, 0)
    assert "--canopy-height" in run.report.scale_advice
    run = paddycount.count(photo, out, canopy_height=0.92)
    assert run.area_m2 == pytest.approx(684 * 456 * (2.08 / FOCAL_PX) ** 2, rel=0.01)
    assert (run.images[0].scale_source, run.newly_examined) == ("canopy-height", 0)


def test_a_flight_counts_each_panicle_once_and_matches_each_pair_once(tmp_path, out, monkeypatch):
    total, area_m2 = fly(tmp_path / "flight", range_m=0.9, altitude_m=1.8)
    run = paddycount.count(tmp_path / "flight", out, distance=0.9)
    assert run.total == pytest.approx(total, abs=2)
    assert run.area_m2 == pytest.approx(area_m2, rel=0.05)
    before = tables(out)

    (tmp_path / "flight/copy.jpg").write_bytes((tmp_path / "flight/0.jpg").read_bytes())
    monkeypatch.delattr("paddycount.mapping.matcher.find_ties")
    assert paddycount.count(tmp_path / "flight", out, distance=0.9).total == run.total
    assert tables(out)["counts.csv"].startswith(before["counts.csv"])


def test_another_matcher_reuses_no_ties(tmp_path, out, monkeypatch):
    fly(tmp_path / "flight", range_m=0.9, altitude_m=1.8)
    paddycount.count(tmp_path / "flight", out, distance=0.9)
    find_ties = Mock(return_value=np.empty((0, 4), np.float32))
    monkeypatch.setattr("paddycount.mapping.matcher.find_ties", find_ties)
    monkeypatch.setattr("paddycount.mapping.matching.MATCHER_VERSION", -1)
    assert paddycount.count(tmp_path / "flight", out, distance=0.9).newly_examined == 0
    assert find_ties.called


def test_overlap_overrules_an_altitude_that_is_far_out(tmp_path, out):
    """Taking off from a valley floor makes the panicles seem smaller than they are."""
    total, _ = fly(tmp_path / "flight", range_m=0.9, altitude_m=3.2)
    run = paddycount.count(tmp_path / "flight", out)
    assert {(row.status, row.scale_source) for row in run.images} == {("ok", "overlap")}
    assert run.total == pytest.approx(total, abs=2)
    assert run.newly_examined == 2 * len(run.images)
    assert paddycount.count(tmp_path / "flight", out).newly_examined == 0


def test_real_files(shared_data, out):
    real = shared_data / "real-files"
    run = paddycount.count([real / "odd-photos", real / "dji-originals", real / "mosaics"], out)
    causes = {row.image.split("/")[1][:5]: row.status.split(":")[0] for row in run.images}
    assert causes == {
        **dict.fromkeys(["DJI_0", "AWPE ", "100_0", "dummy", "rgb.t"], "too coarse"),
        **{"H20N_": "thermal photo", "615.t": "not read", "rgb_u": "ok"},
    }
