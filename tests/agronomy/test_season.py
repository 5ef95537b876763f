from datetime import date, timedelta

import numpy as np
import pytest
from run_tables import image_run, plot_run, sheet

from paddycount.agronomy.season import track_season
from paddycount.errors import InputError, UsageError

DAYS = [date(2024, 8, 10) + timedelta(4 * n) for n in range(10)]
HEADING = {"007": date(2024, 8, 21), "008": date(2024, 8, 27)}


def level(plot, day):
    return round(np.interp((day - HEADING[plot]).days, [-6, 6], [0, 300]))


def plot_runs(folder, dated=True):
    return [
        plot_run(
            folder / f"flight.{n}",
            {plot: level(plot, day) for plot in HEADING} | {"off": None},
            f"{day}T10:30:00" if dated else None,
        )
        for n, day in enumerate(DAYS)
    ]


def headings(season):
    return {plot.plot: plot.heading_date for plot in season.plots}


def test_dates_from_exif_and_plots_from_the_plot_file(tmp_path):
    assert headings(track_season(plot_runs(tmp_path)[::-1])) == HEADING | {"off": None}


def test_dates_from_a_sheet(tmp_path):
    runs = plot_runs(tmp_path, dated=False)
    with pytest.raises(InputError, match=r"flight\.0: its imagery has no date"):
        track_season(runs)
    rows = "".join(f"{run.name};{day:%d/%m/%Y}\n" for run, day in zip(runs, DAYS, strict=True))
    dates = sheet(tmp_path, "Flights\nRun;Date\n" + rows)
    assert headings(track_season(runs, sheet=dates)) == HEADING | {"off": None}


def test_a_barely_covered_plot_gives_no_point(tmp_path):
    runs = plot_runs(tmp_path)
    sheet(runs[6], "plot,count,area_m2,density_per_m2\n007,30,0.1,\n", "plots.csv")
    season = track_season(runs)
    assert DAYS[6] not in season.plots[0].curve
    assert headings(season) == HEADING | {"off": None}


def test_per_plot_images_in_one_run_use_counts(tmp_path):
    pairs = [(plot, day) for plot in HEADING for day in DAYS]
    counts = {f"card/{plot}_{day}.jpg": level(plot, day) for plot, day in pairs}
    run = image_run(tmp_path, counts | {"card/gate.jpg": 0})
    rows = "".join(f"{plot}_{day}.jpg,{plot},{day}\n" for plot, day in pairs)
    season = track_season([run], sheet=sheet(tmp_path, "image,plot,date\n" + rows))
    assert headings(season) == HEADING
    assert "card/gate.jpg" in season.notes[0]
    assert "counts per image" in season.notes[1]


def test_the_same_names_in_every_flight(tmp_path):
    runs = [
        image_run(tmp_path / str(day), {f"{p}.JPG": level(p, day) for p in HEADING}, day, area_m2=2)
        for day in DAYS
    ]
    season = track_season(runs, sheet=sheet(tmp_path, "image,plot\n007.JPG,007\n008.JPG,008\n"))
    assert headings(season) == HEADING
    assert season.plots[0].rise.plateau == pytest.approx(150, rel=0.03)
    assert headings(track_season(runs)) == {"all": date(2024, 8, 24)}
    with pytest.raises(InputError, match="fits 10 images"):
        track_season(runs, sheet=sheet(tmp_path, "image,plot,date\n007.JPG,007,2024-08-10\n"))
    rows = "".join(f"{day},007.JPG,007,{day + timedelta(1)}\n" for day in DAYS)
    season = track_season(runs, sheet=sheet(tmp_path, "run,image,plot,date\n" + rows))
    assert headings(season) == {"007": date(2024, 8, 22)}


def test_runs_that_do_not_belong_together(tmp_path):
    runs = plot_runs(tmp_path)
    with pytest.raises(UsageError, match="twice"):
        track_season([*runs, runs[0]])
    with pytest.raises(InputError, match="count it with --plots"):
        track_season([*runs, image_run(tmp_path / "bare", {"a.jpg": 1}, DAYS[0])])
    sheet(runs[0], "image,count,taken\na,1,2024-08-10\nb,1,2024-08-20\n", "counts.csv")
    with pytest.raises(InputError, match="count each flight into its own folder"):
        track_season(runs)
