from datetime import date, timedelta

from run_tables import plot_run, sheet, table, trial_run
from running import run_command

from paddycount.plots.plot_map import read_plots

HOSTILE = ["=1+1", "<b>x</b>"]
PANICLE = ["--spikelets", "100+-10", "--filled", "80%", "--grain-weight", "25"]


def test_plots(tmp_path):
    out, trial = tmp_path / "new" / "plots.gpkg", sheet(tmp_path, "plot,fid\n007,a\n008,b\n")
    call = ["plots", "--ranges", 2, "--columns", 4, "--sheet", trial, "--out", out]
    for corner in ("-90.4,38.8", "-90.3999,38.8", "-90.3999,38.8001"):
        call += ["--corner", corner]
    assert run_command(*call)[0] == 0
    last = read_plots(out).plots[-1]
    assert (last.id, last.attributes) == ("008", {"range": "2", "column": "1", "plot_fid": "b"})
    assert run_command(*call)[0] == 2
    assert run_command(*call, "--overwrite")[0] == 0


def test_yield(tmp_path):
    run = plot_run(tmp_path, dict(zip([*HOSTILE, "3"], [240, 160, 200], strict=True)))
    quadrats = sheet(tmp_path, "plot,density\n=1+1,310\n<b>x</b>,200\n3,240\n")
    status, said = run_command("yield", run, *PANICLE, "--quadrats", quadrats)
    assert status == 0
    assert "5.00 t/ha" in said
    assert "R² = 0.97" in said  # 1 − 200 / 6200
    first = table(run / "yield.csv")[0]
    assert (first["plot"], first["yield_t_ha"]) == ("'=1+1", "6.0")
    page = (run / "yield.html").read_text("utf-8")
    assert "R² = 0.97" in page
    assert "<b>x</b>" not in page
    assert run_command("yield", run, *PANICLE, "--visible-share", "0.5")[0] == 0
    assert run_command("yield", run, *PANICLE)[0] == 2


def test_yield_keeps_the_users_own_table(tmp_path):
    own = sheet(plot_run(tmp_path, {"1": 200}), "plot,yield_t_ha\n1,6.5\n", "yield.csv")
    assert run_command("yield", tmp_path, *PANICLE, "--visible-share", "0.8")[0] == 2
    assert table(own) == [{"plot": "1", "yield_t_ha": "6.5"}]


def test_season(tmp_path):
    runs = [
        plot_run(
            tmp_path / str(n),
            {HOSTILE[0]: density, HOSTILE[1]: 300, "off": None},
            date(2024, 8, 10) + timedelta(5 * n),
        )
        for n, density in enumerate([0, 20, 150, 280, 300, 300, 200])
    ]
    out = tmp_path / "season"
    status, said = run_command("season", *runs, "--out", out)
    assert status == 0
    assert "1 of 3 plots" in said
    assert [(row["plot"], row["heading_date"]) for row in table(out / "heading.csv")] == [
        ("'=1+1", "2024-08-20"),
        ("<b>x</b>", ""),
        ("off", ""),
    ]
    assert table(out / "season.csv")[2]["density_per_m2"] == "150"
    assert "<b>x</b>" not in (out / "season.html").read_text("utf-8")


def test_a_trial_in_one_command(tmp_path):
    run, out = trial_run(tmp_path / "run"), tmp_path / "season"
    call = ["season", run, "--out", out, "--sowing-date", "2024-06-01", "--visible-share", "0.8"]
    status, said = run_command(*call, *PANICLE, "--breedbase", "yield_t_ha=Grain yield|CO_0:01")
    assert status == 0
    assert "17 of 18 plots" in said
    assert "1: lodged or hidden" in said
    assert "Days to heading: G0 80.0, G1 81.0, G2 82.0" in said
    assert list(table(out / "breedbase.csv")[0]) == ["observationunit_name", "Grain yield|CO_0:01"]
    assert run_command(*call)[0] == 2
