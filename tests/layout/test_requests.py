"""What the page asks of its server, and the plots and counts that come of it."""

import shutil

import numpy as np
import pytest
import shapely
from fastapi.testclient import TestClient
from running import run_command
from survey.dots import NORTH, WEST, read_table, save_dots
from survey.trials import FOCAL_PX, fly, write_plots

import paddycount
from paddycount.layout.opening import open_layout
from paddycount.layout.server import build_app
from paddycount.plots.plot_map import read_plots

CORNERS = [(0, 0), (800, 0), (800, 400), (0, 400)]


class User:
    def __init__(self, source, out=None):
        self.session = open_layout(source, out, False, lambda line: None)
        self.client = TestClient(build_app(self.session, "t"), "http://127.0.0.1:8000/t/api/")
        self.imagery = self.client.get("imagery").json()
        self.maps = [one["key"] for one in self.imagery["maps"]]
        self.draft = self.client.get("draft").json()

    def ask(self, path, **body):
        return self.client.post(path, json={"revision": self.draft["revision"], **body})

    def do(self, path, **body):
        answer = self.ask(path, **body)
        assert answer.is_success, answer.text
        self.draft = answer.json()
        return self.draft

    def change(self, **changes):
        return self.do("change", layout=self.draft["layout"] | changes)

    def click(self, corners, on=0, **changes):
        layout, key = self.draft["layout"], self.maps[on]
        placed = layout["corners"] | {key: np.array(corners).tolist()}
        return self.change(home=layout["home"] or key, corners=placed, **changes)

    def attach(self, name, text):
        return self.client.post("attach", params={"name": name}, content=text.encode()).json()


def column(run, name, flight=None):
    rows = read_table(run / "plots.csv")
    return [row[name] for row in rows if flight in (None, row["flight"])]


def test_clicked_and_typed_corners_give_the_same_plots(mosaic, tmp_path):
    user = User(mosaic, tmp_path / "clicked.gpkg")
    pixels = np.array([(50, 40), (700, 90), (690, 380), (30, 340)])
    options = {"ranges": 2, "columns": 3, "range_alley_m": 0.1, "column_alley_m": 0.05}
    user.click(pixels, **options, first="101", start_corner=2)
    user.do("save")
    corners = [f"--corner={WEST + x * 0.002},{NORTH - y * 0.002}" for x, y in pixels]
    typed = "--ranges 2 --columns 3 --range-alley 0.1 --column-alley 0.05 --first 101"
    more = "--start-corner", 2, "--crs", "EPSG:32650", "--out", tmp_path / "typed.gpkg"
    assert run_command("plots", *corners, *typed.split(), *more)[0] == 0
    clicked, typed = (read_plots(tmp_path / f"{name}.gpkg") for name in ("clicked", "typed"))
    assert (clicked.crs, clicked.drawn_on) == (typed.crs, None)
    for one, other in zip(clicked.plots, typed.plots, strict=True):
        assert (one.id, one.attributes) == (other.id, other.attributes)
        assert shapely.hausdorff_distance(one.outline, other.outline) < 0.001


def test_a_field_map_and_a_sheet_outlast_a_restart_with_the_undo_steps(mosaic, tmp_path):
    out = tmp_path / "trial.geojson"
    user = User(mosaic, out)
    user.click(CORNERS, field_map=user.attach("map.csv", "a,NA\nc,b\n"))
    wrong = user.change(sheet=user.attach("../x/s.csv", "tag,line\n1,IR64\n"))["sheet"]
    assert wrong["problem"].startswith("_x_s.csv: found no column")
    assert user.ask("save").status_code == 400
    user.change(sheet=user.attach("s.csv", "plot,line\nb,IR64\n"))

    user = User(mosaic, out)
    user.do("save")
    assert [(p.id, p.attributes["line"]) for p in read_plots(out).plots] == [
        ("a", ""),
        ("b", "IR64"),
        ("c", ""),
    ]
    assert (user.draft["is_saved"], user.do("step", by=-1)["is_saved"]) == (True, False)
    assert user.do("step", by=-1)["layout"]["sheet"] is None


def test_a_file_that_the_page_did_not_write_is_never_replaced(mosaic, tmp_path):
    out = tmp_path / "trial.gpkg"
    user = User(mosaic, out)
    user.click(CORNERS)
    user.do("save")
    user.do("save")
    out.write_bytes(b"edited in a GIS")
    assert "--overwrite" in user.ask("save").json()["detail"]
    status, printed = run_command("plots", mosaic, "--out", out, "--no-browser")
    assert (status, "--overwrite" in printed, out.read_bytes()) == (2, True, b"edited in a GIS")


def test_wrong_choices_are_explained_and_strangers_refused(mosaic, tmp_path):
    user = User(mosaic, tmp_path / "trial.gpkg")
    other_tab = dict(user.draft)
    assert "do not fit" in user.click(CORNERS, range_alley_m=3)["problem"]
    assert "in order around" in user.click([CORNERS[n] for n in (0, 1, 3, 2)])["problem"]
    assert "must be 1 to" in user.change(ranges=10**9)["problem"]
    user.draft = other_tab
    assert user.ask("step", by=-1).status_code == 409
    assert user.client.get("http://127.0.0.1:8000/other/api/draft").status_code == 403
    assert user.client.get("images/nothing/overview").status_code == 404


@pytest.mark.parametrize("arguments", [[], ["missing.tif"], ["."], ["m.tif", "--corner", "1,2"]])
def test_wrong_calls(mosaic, monkeypatch, arguments):
    monkeypatch.chdir(mosaic.parent)
    save_dots(mosaic.with_name("a.jpg"), 3)
    assert run_command("plots", *arguments)[0] == 2


def test_a_runs_own_plots_can_be_moved(mosaic, tmp_path):
    plots = write_plots(tmp_path / "p.geojson", a=(0, 0, 0.8, 0.4), b=(0.8, 0, 1.2, 0.4))
    paddycount.count(mosaic, run := tmp_path / "run", plots=plots)
    user = User(run)
    assert ([plot["id"] for plot in user.draft["plots"]], user.draft["is_saved"]) == (["a", "b"], 1)
    user.click(np.add(user.draft["layout"]["corners"][user.maps[0]], (-200, 0)))
    user.do("save")
    assert (column(run, "count"), column(run, "covered")) == (["25", "25"], ["0.5", "1.0"])
    [then], [now] = (one.draft["layout"]["corners"].values() for one in (user, User(run)))
    assert np.array(now) == pytest.approx(np.array(then), abs=0.01)


def whole_map(user, on=0, margin=15):
    """Corners just inside the flight's quick map, which shows the field of 1200 × 750 px."""
    size = np.array([user.imagery["maps"][on][side] for side in ("width", "height")])
    assert size == pytest.approx([1200, 750], abs=25)
    return np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (size - 2 * margin) + margin


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
def test_plots_drawn_on_a_flight_without_rtk_are_counted_there_alone(tmp_path, suffix):
    dots, area_m2 = fly(card := tmp_path / "card", 0.9, 2, gps_off_m=1.5)
    paddycount.count(card, run := tmp_path / "run", distance=0.9)
    user = User(run, plots := tmp_path / f"trial{suffix}")
    user.click(whole_map(user, margin=3), ranges=1, columns=2)
    user.do("save")
    counts = list(map(int, column(run, "count")))
    assert (column(run, "status"), sum(counts)) == (["ok", "ok"], pytest.approx(dots, abs=2))
    assert sum(map(float, column(run, "area_m2"))) == pytest.approx(area_m2, rel=0.04)

    # Another range stretches the flight, and the plots and the page's corners follow it.
    again = paddycount.count(card, tmp_path / "again", distance=1.08, plots=plots)
    assert [plot.count for plot in again.plots] == pytest.approx(counts, abs=2)
    assert sum(plot.area_m2 for plot in again.plots) == pytest.approx(1.44 * area_m2, rel=0.04)

    fly(tmp_path / "rtk", 0.9, 2)
    other = paddycount.count(tmp_path / "rtk", tmp_path / "other", distance=0.9, plots=plots)
    assert [(plot.count, "may be off" in plot.status) for plot in other.plots] == [(None, True)] * 2


def test_each_flight_without_rtk_gets_the_grid_once_it_is_placed_there(tmp_path):
    dots, _ = fly(tmp_path / "in" / "a", 0.9, 2, "2025:09:01", gps_off_m=0)
    more, _ = fly(tmp_path / "in" / "b", 0.9, 2, "2025:09:08", pitch_px=40, gps_off_m=0.5)
    paddycount.count(tmp_path / "in", run := tmp_path / "run", distance=0.9)
    user = User(run)
    user.click(corners := whole_map(user, margin=3), ranges=1, columns=1)
    user.do("save")
    assert column(run, "count", "2025-09-08") == [""]
    off_px = corners - user.draft["carried"][user.maps[1]]
    assert off_px[:, 0] == pytest.approx(0.5 / 0.9 * FOCAL_PX, abs=15)
    user.click(whole_map(user, 1, 3), on=1)
    user.do("save")
    assert list(map(int, column(run, "count"))) == pytest.approx([dots, more], rel=0.03)

    shutil.rmtree(tmp_path / "in")  # the stored overviews still show the flight
    user = User(run, tmp_path / "anew.gpkg")
    assert sorted(user.draft["layout"]["corners"]) == sorted(user.maps)
    assert len(user.client.get(f"images/{user.maps[1]}/tiles/0/0/0").content) > 20_000


def test_a_quadrat_on_a_photo_with_no_tags_has_a_density_and_outlasts_a_recount(tmp_path):
    photo = save_dots(tmp_path / "photo.jpg", 48)
    user = User(photo, run := tmp_path / "run")
    corners = [(0, 0), (160, 0), (160, 120), (0, 120)]
    mark = {"id": "Q1", "photo": user.imagery["opens_on"], "corners": corners}
    assert len(user.change(quadrats=[mark])["panicles"][0]) == 12
    assert "its area" in user.ask("save").json()["detail"]
    user.change(quadrats=[mark | {"area_m2": 0.25}] * 2)
    assert "Two quadrats" in user.ask("save").json()["detail"]
    user.change(quadrats=[mark | {"area_m2": 0.25}])
    user.do("save")
    [row] = paddycount.count(photo, run).plots
    assert (row.plot, row.count, row.density_per_m2) == ("Q1", 12, 48)
    assert column(run, "image") == ["photo.jpg"]
    assert "Q1" in (run / "report.html").read_text(encoding="utf-8")

    user = User(photo, run)
    user.change(quadrats=[])
    user.do("save")
    assert not (run / "plots.csv").exists()
