"""A grid that misses its plots, through the command."""

import re

import numpy as np
import pytest
from survey.dots import GREEN, YELLOW, read_table, save_mosaic
from survey.trials import write_plots

import paddycount
from paddycount.survey.results import read_run

PER_PLOT = 100


@pytest.fixture
def mosaic(tmp_path):
    """3 × 2 plots of 0.8 m, 1.2 m apart, from 0.4 m in. Each has 100 dots."""
    pixels = np.full((1400, 2000, 3), GREEN, np.uint8)
    for column, range_, across, down in np.ndindex(3, 2, 10, 10):
        x, y = 220 + 600 * column + 40 * across, 220 + 600 * range_ + 40 * down
        pixels[y - 6 : y + 6, x - 6 : x + 6] = YELLOW
    return save_mosaic(tmp_path / "m.tif", pixels)


def grid(folder, east_m):
    starts = {f"p{c}{r}": (0.4 + 1.2 * c + east_m, 0.4 + 1.2 * r) for c, r in np.ndindex(3, 2)}
    boxes = {name: (x, y, x + 0.8, y + 0.8) for name, (x, y) in starts.items()}
    return write_plots(folder / "p.geojson", **boxes)


def column(out, name):
    return {row[name] for row in read_table(out / "plots.csv")}


def test_the_grid_is_fitted_unless_that_is_turned_off(command, mosaic, out, tmp_path):
    status, printed = command(mosaic, "--out", out, "--plots", grid(tmp_path, 0.4))
    assert (status, column(out, "count"), column(out, "status")) == (0, {"100"}, {"ok"})
    said = re.search(r"moved (\S+) m \(\S+ m west\)", printed)
    assert float(said[1]) == pytest.approx(0.4, abs=0.02)
    assert said[0] in (out / "report.html").read_text(encoding="utf-8")
    first = read_run(out).plots[0]
    assert first.given.centroid.x - first.outline.centroid.x == pytest.approx(0.4, abs=0.02)

    for options in (["--no-align"], []):  # a recount keeps the choice with the plots
        assert "moved" not in command(mosaic, "--out", out, *options)[1]
        assert column(out, "count") == {"50"}
    assert paddycount.count(mosaic, out, align=True).plots[0].count == PER_PLOT


def test_an_unsure_fit_gives_no_densities_and_the_reason(command, mosaic, out, tmp_path):
    status, printed = command(mosaic, "--out", out, "--plots", grid(tmp_path, 0.9))
    [reason] = column(out, "status")
    assert (status, column(out, "density_per_m2"), column(out, "count")) == (0, {""}, {""})
    assert "misses the crop" in reason
    assert reason in printed
