from dataclasses import replace
from datetime import date, timedelta

import pytest
from run_tables import (
    DAYS,
    image_flight,
    image_run,
    plot_flight,
    plot_run,
    ramp,
    seen,
    sheet,
    stored,
)

from paddycount import track_season
from paddycount.agronomy.counted import Observation
from paddycount.errors import InputError, UsageError

HEADING = {"007": date(2024, 8, 21), "008": date(2024, 8, 27)}


def level(plot, day):
    return ramp(day, HEADING[plot])


def plot_runs(folder, dated=True):
    return [
        plot_run(
            folder / f"flight.{n}",
            {plot: level(plot, day) for plot in HEADING} | {"off": None},
            day if dated else None,
        )
        for n, day in enumerate(DAYS)
    ]


def headings(season):
    return {plot.plot: plot.heading_date for plot in season.plots}


def test_dates_from_exif_and_plots_from_the_plot_file(tmp_path):
    assert headings(track_season(plot_runs(tmp_path)[::-1])) == HEADING | {"off": None}


def test_dates_from_a_sheet(tmp_path):
    runs = plot_runs(tmp_path, dated=False)
    with pytest.raises(InputError, match=r"no date is known for .*flight\.0"):
        track_season(runs)
    rows = "".join(f"{run.name};{day:%d/%m/%Y}\n" for run, day in zip(runs, DAYS, strict=True))
    dates = sheet(tmp_path, "Flights\nRun;Date\n" + rows)
    assert headings(track_season(runs, sheet=dates)) == HEADING | {"off": None}


def test_a_barely_covered_plot_gives_no_point(tmp_path):
    runs = plot_runs(tmp_path)
    sliver = Observation("7", 30, 0.1, status="under half covered")
    runs[6] = stored(tmp_path / "sliver", replace(plot_flight({}, DAYS[6]), plots=[sliver]))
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


@pytest.mark.parametrize("other", [{"model_sha256": "b" * 64}, {"threshold": 0.5}])
def test_runs_counted_differently_are_named(tmp_path, other):
    runs = plot_runs(tmp_path)
    assert not track_season(runs).notes
    runs[3] = stored(tmp_path / "odd", plot_flight({"007": 150}, DAYS[3]), **other)
    (note,) = track_season(runs).notes
    assert "not counted alike" in note
    assert "; odd with the model swift" in note


@pytest.mark.parametrize("column", ["flight,date\nm{}", "image,date\nD:\\maps\\M{}.TIF"])
def test_a_sheet_dates_the_mosaics_of_one_run(tmp_path, column):
    flights = [plot_flight({"007": level("007", d)}, name=f"m{n}") for n, d in enumerate(DAYS)]
    header, cell = column.split("\n")
    rows = "".join(f"{cell.format(n)},{day}\n" for n, day in enumerate(DAYS))
    season = track_season(stored(tmp_path, *flights), sheet=sheet(tmp_path, f"{header}\n{rows}"))
    assert headings(season) == {"007": HEADING["007"]}
    with pytest.raises(InputError, match="could be several flights"):
        track_season(tmp_path, sheet=sheet(tmp_path, f"run,date\n{tmp_path.name},2024-08-10\n"))


def test_a_plot_whose_photos_are_unreadable_stays_with_the_cause(tmp_path):
    counts = {f"007_{day}": level("007", day) for day in DAYS} | {f"008_{d}": None for d in DAYS}
    counts[f"007_{DAYS[8]}"] = None
    rows = "".join(f"{name},{name[:3]},{name[4:]}\n" for name in counts)
    run = image_run(tmp_path, counts, area_m2=1)
    good, lost = track_season(run, sheet=sheet(run, "image,plot,date\n" + rows)).plots
    assert (good.heading_date, lost.heading_date) == (HEADING["007"], None)
    assert lost.status == good.flights[DAYS[8]].status == "not read: the file is cut short"


def test_a_flight_that_failed_whole_stays_with_the_cause(tmp_path):
    flights = [plot_flight({"007": level("007", day)}, day) for day in DAYS]
    flights[8] = image_flight({"broken.tif": None}, DAYS[8])
    season = track_season(stored(tmp_path, *flights, image_flight({"gate.jpg": 0})))
    assert season.days == DAYS
    assert season.plots[0].flights[DAYS[8]].status.startswith("not read")


def test_a_plot_spelt_in_several_ways_is_one(tmp_path):
    spellings = ["J1B265", "j1b265", "Ｊ１Ｂ２６５", "007", "7.0", "NA"]
    run = image_run(tmp_path, {f"{n}.jpg": 50 for n in range(6)})
    rows = "".join(f"{n}.jpg,{plot},{DAYS[n]}\n" for n, plot in enumerate(spellings))
    season = track_season(run, sheet=sheet(run, "image,plot,date\n" + rows))
    assert {plot.plot: len(plot.curve) for plot in season.plots} == {"J1B265": 3, "007": 2}
    with pytest.raises(InputError, match="line 7, column 'plot': '#REF!' is not a name"):
        track_season(run, sheet=sheet(run, "image,plot,date\n" + rows.replace("NA", "#REF!")))


def test_a_field_with_no_plots_keeps_one_cropped_share_before_heading(tmp_path):
    flights = [
        replace(
            image_flight({"a.jpg": 1}, day),
            ground=seen("ground", level("007", day) / 2),
            # Where only the earliest parts have headed, the rest passes for bare ground.
            cropped_share=level("007", day) / 600 if level("007", day) > 20 else None,
        )
        for day in DAYS
    ]
    (field,) = track_season(stored(tmp_path, *flights)).plots
    assert (field.heading_date, field.plateau) == (HEADING["007"], pytest.approx(300, rel=0.02))


@pytest.mark.parametrize(
    ("late", "has_fallen"),
    [
        ([201, 141, 93], True),
        ([200, 200, 100], True),
        ([180, 165, 155], False),
        ([90, 200, 195], False),
    ],
)
def test_a_count_that_falls_after_its_plateau(tmp_path, late, has_fallen):
    densities = [0, 0, 15, 100, 185, 200, 198, *late]
    flights = [plot_flight({"A": one}, day) for one, day in zip(densities, DAYS, strict=True)]
    season = track_season(stored(tmp_path, *flights))
    assert season.plots[0].plateau == pytest.approx(197, abs=10)
    assert season.statuses[0].startswith("lodged or hidden" if has_fallen else "ok")


def test_stray_boxes_before_heading_are_no_plateau(tmp_path):
    run = stored(tmp_path, *(plot_flight({"A": 3}, day) for day in DAYS))
    assert track_season(run).plots[0].plateau is None
