"""The trial's tables, as they are written."""

from datetime import date, timedelta

import pytest
from run_tables import DAYS, SOWN, plot_flight, ramp, sheet, stored, table, trial_run

import paddycount
from paddycount import InputError, UsageError

FACTORS = {"spikelets": 100, "filled": 0.8, "grain_weight": 25, "visible_share": 1}


@pytest.fixture
def run(tmp_path):
    return trial_run(tmp_path / "run", columns={"heading_date": "by eye", "seed lot": "007"})


def written(run, breedbase=None, **options):
    out = run.parent / "season"
    paddycount.write_season(paddycount.track_season(run, **options), out, breedbase=breedbase)
    return {path.stem: table(path) for path in out.glob("*.csv")}


def test_the_trial_table(run):
    lodged, second, *_, absent = written(run, sowing_date=SOWN, **FACTORS)["trial"]
    assert list(second)[:5] == ["plot", "genotype", "rep", "plot_heading_date", "seed lot"]
    assert (second["heading_date"], second["days_to_heading"]) == ("2024-08-21", "81")
    assert float(second["plateau_per_m2"]) == pytest.approx(220, rel=0.02)
    assert (second["east_m"], second["north_m"], second["status"]) == ("3.5", "1.5", "ok")
    assert float(lodged["yield_t_ha"]) == pytest.approx(4, rel=0.02)
    assert [row["lodged"] for row in (lodged, second, absent)] == ["1", "0", ""]
    assert lodged["status"] == "lodged or hidden: the count fell to 46% of its plateau"
    assert (absent["yield_t_ha"], absent["status"]) == ("", "off the imagery")


def test_every_table_keeps_the_design(run):
    tables = written(run)
    paddycount.write_yield(paddycount.estimate_yield(run, **FACTORS), run)
    for rows in (tables["trial"], tables["heading"], tables["season"], table(run / "yield.csv")):
        assert rows[0].items() >= {"genotype": "G0", "rep": "1", "seed lot": "007"}.items()
    assert "yield_t_ha" not in tables["trial"][0]
    assert (len(tables["season"]), tables["season"][-1]["status"]) == (180, "off the imagery")


def test_genotypes_are_ranked_on_means_adjusted_for_the_missing_plot(run):
    rows = written(run, sowing_date=SOWN, **FACTORS)["genotypes"]
    assert [row["genotype"] for row in rows] == ["G5", "G4", "G3", "G2", "G1", "G0"]
    assert [row["yield_t_ha_rank"] for row in rows] == list("123456")
    assert [row["days_to_heading_rank"] for row in rows] == list("654321")
    assert [row["plateau_per_m2_plots"] for row in rows] == list("332333")
    assert [row["lodged_plots"] for row in rows] == list("000001")
    plateaus = [float(row["plateau_per_m2"]) for row in rows]
    assert plateaus == pytest.approx([305, 285, 265, 245, 225, 205], rel=0.025)
    assert float(rows[2]["yield_t_ha_se"]) > float(rows[0]["yield_t_ha_se"]) > 0


def test_a_plots_sowing_date_comes_before_the_option(run):
    sown = sheet(run, "Plot;Sowing date\n101;22.06.2024\n102;\n")
    first, second, *_ = written(run, sheet=sown, sowing_date=SOWN)["trial"]
    assert (first["days_to_heading"], second["days_to_heading"]) == ("59", "81")
    with pytest.raises(InputError, match="its sowing date cannot be 2023-06-01"):
        written(run, sowing_date=date(2023, 6, 1))
    with pytest.raises(InputError, match="plot 101, column 'sown': '01/06/2024' could be several"):
        written(run, sheet=sheet(run, "plot,sown\n101,01/06/2024\n"))


def test_several_columns_that_could_be_the_genotype(run):
    design = written(run)["trial"]
    entries = "".join(f"{row['plot']},{row['genotype'][1]}\n" for row in design)
    assert (
        written(run, sheet=sheet(run, "plot,entry\n" + entries))["genotypes"][0]["genotype"] == "G5"
    )
    kinds = sheet(run, "plot,variety\n101,indica\n102,japonica\n")
    with pytest.raises(InputError, match=r"'genotype' and 'variety' could each be .* --genotype"):
        written(run, sheet=kinds)
    assert len(written(run, sheet=kinds, genotype="variety")["genotypes"]) == 2


def test_genotypes_spelt_in_several_ways_and_fillers(run):
    rows = written(run, sheet=sheet(run, "plot,genotype\n201,g2\n202,Ｇ３\n"))["genotypes"]
    assert [row["plots"] for row in rows] == ["3"] * 6


def test_a_trial_flown_once_is_ranked_on_its_density(tmp_path):
    run = stored(tmp_path / "run", plot_flight({"1": 200, "2": 300, "3": 210, "4": 290}, DAYS[0]))
    tables = written(run, sheet=sheet(run, "plot,variety\n1,a\n2,b\n3,a\n4,b\n"))
    assert [row["density_per_m2"] for row in tables["genotypes"]] == ["295.0", "205.0"]
    assert tables["trial"][0]["plateau_per_m2"] == ""


def test_heading_across_the_new_year(tmp_path):
    headings = {"1": date(2024, 12, 30), "2": date(2025, 1, 3)}
    days = [date(2024, 12, 18) + timedelta(4 * n) for n in range(10)]
    flights = [plot_flight({p: ramp(d, h) for p, h in headings.items()}, d) for d in days]
    run = stored(tmp_path / "run", *flights, design={p: {"genotype": "a"} for p in headings})
    assert written(run)["genotypes"][0]["heading_day_of_year"] == "367.0"


def test_the_breedbase_upload_holds_plot_names_and_traits_alone(run):
    names = sheet(run, "plot,plot_name\n101,T24_101\n102,T24_102\n306,T24_306\n")
    terms = {"days_to_heading": "Heading, days|CO_0:0000001"}
    assert written(run, terms, sheet=names, sheet_id="plot", sowing_date=SOWN)["breedbase"] == [
        {"observationunit_name": "T24_101", "Heading, days|CO_0:0000001": "80"},
        {"observationunit_name": "T24_102", "Heading, days|CO_0:0000001": "81"},
    ]
    with pytest.raises(UsageError, match="full name"):
        written(run, {"plateau_per_m2": "panicles"})
    with pytest.raises(UsageError, match="'yield_t_ha' is none of"):
        written(run, {"yield_t_ha": "Yield|CO_0:2"})


def test_what_a_sheet_changes_or_lacks_is_said(run):
    season = paddycount.track_season(run, sheet=sheet(run, "plot,rep,tgw\n101,2,25\n102,1.0,24\n"))
    assert season.notes[:2] == [
        "sheet.csv: replaces the 'rep' of plot 101",
        "no yield, for want of: visible share, spikelets per panicle, share of filled grains",
    ]


def test_a_real_plot_that_lodges_is_flagged_and_keeps_its_plateau(shared_data, tmp_path):
    folder = shared_data / "rice-season" / "train"
    images = [
        path for plot in ("J2B439", "XB132") for path in sorted(folder.glob(f"{plot}_*"))[::2]
    ]
    paddycount.count(images, tmp_path / "run", gsd=4)
    rows = "".join("{},{},{}\n".format(path.name, *path.name.split("_")) for path in images)
    plots = sheet(tmp_path, "image,plot,date\n" + rows)
    lodged, standing = paddycount.track_season(tmp_path / "run", sheet=plots).plots
    assert (bool(lodged.fall), bool(standing.fall)) == (True, False)
    assert lodged.plateau == pytest.approx(max(lodged.curve.values()), rel=0.25)
