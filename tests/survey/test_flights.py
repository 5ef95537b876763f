"""Images of different days are never blended."""

import json
import shutil
from datetime import date

import pyogrio.raw
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer
from running import run_command
from survey.dots import WEST, dots, read_table, save_dots, save_mosaic
from survey.trials import FOCAL_PX, fly, write_plots
from tagged import AIR_2S, write_tagged

import paddycount
from paddycount.survey.dates import date_in

pytestmark = pytest.mark.usefixtures("detector")


def mosaic(path, count):
    """1.6 × 0.8 m, with rows of 20 dots from the top."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return save_mosaic(path, dots(count, 800, 400))


@pytest.fixture
def plots(tmp_path):
    return write_plots(tmp_path / "p.geojson", a=(0, 0, 0.8, 0.8), b=(0.8, 0, 1.2, 0.8))


def flights(run):
    return {flight.name: flight.figures.total for flight in run.flights}


def test_two_rtk_flights_each_give_their_own_plots(tmp_path, out):
    card, to_degrees = (
        tmp_path / "card",
        Transformer.from_crs("+proj=tmerc +lon_0=117 +lat_0=31", 4326, always_xy=True),
    )
    sparse, _ = fly(card / "x", 0.9, 1.8, day="2024:08:22", pitch_px=100)
    dense, _ = fly(card / "y", 0.9, 1.8, day="2024:08:31")
    # In the field's pixels, 305 to 805 across and 105 to 605 down: 25 sparse dots, or 100 dense.
    corners = shapely.box(305 - 342, 228 - 605, 805 - 342, 228 - 105).exterior.coords
    ring = [to_degrees.transform(x * 0.9 / 435.6, y * 0.9 / 435.6) for x, y in corners]
    plots = tmp_path / "p.geojson"
    plots.write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    run = paddycount.count(card, out, distance=0.9, plots=plots)
    rows = [(row["flight"], int(row["count"])) for row in read_table(out / "plots.csv")]
    assert rows == [("2024-08-22", 25), ("2024-08-31", 100)]
    assert list(flights(run).values()) == pytest.approx([sparse, dense], abs=2)
    assert (run.total, run.density) == (None, None)


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["t_2024-08-31.tif", "z_20240822.tif"], ["2024-08-31", "2024-08-22"]),
        (["22 Aug 2024/odm/o.tif", "31 Aug 2024/odm/o.tif"], ["2024-08-22", "2024-08-31"]),
        (["early.tif", "late.tif"], ["early", "late"]),
        (["a/o.tif", "b/o.tif"], ["a/o", "b/o"]),
        (["2024-08-22.tif", "late.tif"], ["2024-08-22", "late"]),
    ],
)
def test_two_mosaics_of_one_trial_are_two_flights(command, tmp_path, out, plots, files, names):
    card = tmp_path / "sown 2024-05-01"
    for name, count in zip(files, (40, 200), strict=True):
        mosaic(card / name, count)
    status, printed = command(card, "--out", out, "--plots", plots, "--plot-id", "tag")
    assert (status, "Total: 40 " in printed, "Total: 200 " in printed) == (0, True, True)
    rows = {(r["flight"], r["plot"]): r["count"] for r in read_table(out / "plots.csv")}
    first, second = names
    assert rows == {
        (first, "a"): "20",
        (first, "b"): "10",
        (second, "a"): "100",
        (second, "b"): "50",
    }
    assert [row["flight"] for row in read_table(out / "counts.csv")] == names
    *_, (_, _, of_flight) = pyogrio.raw.read(out / "layers.gpkg", layer="panicles")
    assert [list(of_flight).count(name) for name in names] == [40, 200]
    assert len(list(out.glob("density-by-flight/*.tif"))) == 2


def test_a_mosaic_is_dated_by_its_folder_and_never_by_its_stitching(tmp_path, out):
    path = mosaic(tmp_path / "field" / "m.tif", 40)
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(TIFFTAG_DATETIME="2024:12:01 09:00:00")
    assert [(f.name, f.day) for f in paddycount.count(path, out).flights] == [("m", None)]
    path = mosaic(tmp_path / "2024-08-22" / "odm_orthophoto" / "m.tif", 40)
    assert paddycount.count(path, out).flights[0].day == date(2024, 8, 22)


def test_mosaics_side_by_side_and_their_copies_are_one_flight(tmp_path, out):
    shutil.copy(mosaic(tmp_path / "field" / "west.tif", 40), tmp_path / "field" / "west (1).tif")
    with rasterio.open(mosaic(tmp_path / "field" / "east.tif", 60), "r+") as dataset:
        dataset.transform = rasterio.Affine(0.002, 0, WEST + 1.6, *dataset.transform[3:6])
    assert flights(paddycount.count(tmp_path / "field", out)) == {"field": 100}


def test_a_flight_that_cannot_be_read_keeps_its_rows_and_a_stray_picture_has_none(
    tmp_path, out, plots
):
    mosaic(tmp_path / "card/2024-08-22.tif", 40)
    mosaic(tmp_path / "card/2024-08-31.tif", 40).write_bytes(b"II*\0")
    save_dots(tmp_path / "card/map.jpg", 1)
    run = paddycount.count(tmp_path / "card", out, plots=plots)
    assert [(plot.flight, plot.count) for plot in run.plots] == [
        *[("2024-08-22", 20), ("2024-08-22", 10)],
        *[("2024-08-31", None)] * 2,
    ]
    assert "could not be read" in run.plots[-1].status


def test_midnight_on_the_cameras_clock_splits_no_flight(tmp_path, out):
    (card := tmp_path / "card").mkdir()
    for name, time in (("a", "22 23:58"), ("b", "23 00:03"), ("c", "23 23:00")):
        write_tagged(card / f"{name}.jpg", exif=AIR_2S | {"DateTimeOriginal": f"2024:08:{time}:00"})
    days = [row.flight for row in paddycount.count(card, out).images]
    assert days == ["2024-08-22", "2024-08-22", "2024-08-23"]


def test_the_original_is_not_the_file_named_as_a_copy(tmp_path, out):
    shutil.copy(save_dots(tmp_path / "card/X.jpg", 3), tmp_path / "card/X - Copy.jpg")
    run = paddycount.count(tmp_path / "card", out)
    assert {row.image: row.copy_of for row in run.images} == {
        "X - Copy.jpg": "X.jpg",
        "X.jpg": None,
    }


@given(
    st.dates(date(2000, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%Y_%m_%d", "%Y.%m.%d", "%Y%m%d", "%Y%m%d1031", "%d%b%Y"]),
    st.sampled_from(["{}", "trial_{}.tif", "DJI_{}_001", "plot 12 {} v2"]),
)
def test_a_date_is_read_from_any_name_that_holds_one(day, form, name):
    assert date_in(name.format(day.strftime(form))) == day


@pytest.mark.parametrize(
    ("name", "day"),
    [
        *((name, date(2024, 8, 22)) for name in ("22.08.2024", "8-22-2024", "2024年8月22日")),
        *((name, None) for name in ("03-04-2024", "DJI_0822", "2024-13-01", "520240822")),
        ("2024-08-22_to_2024-08-31", None),
    ],
)
def test_a_name_that_could_mean_two_dates_gives_none(name, day):
    assert date_in(name) == day


def test_season_takes_one_run_of_many_flights_and_names_a_change_of_model(tmp_path, out, plots):
    counts = {1: 0, 6: 20, 11: 100, 16: 180, 21: 200, 26: 200}
    for day, count in counts.items():
        mosaic(tmp_path / f"card/2024-08-{day:02}.tif", count)
    paddycount.count(tmp_path / "card", out, plots=plots)
    days = [plot.heading_date for plot in paddycount.track_season([out]).plots]
    assert days == [date(2024, 8, 11)] * 2

    late = mosaic(tmp_path / "2024-08-31.tif", 200)
    paddycount.count(late, tmp_path / "late", plots=plots, model="other")
    _, printed = run_command("season", out, tmp_path / "late", "--out", tmp_path / "season")
    assert "model" in printed


def test_yield_takes_a_flight_with_no_plots_as_one_field(tmp_path, out):
    fly(tmp_path / "card", range_m=0.9, altitude_m=1.8, pitch_px=50)
    paddycount.count(tmp_path / "card", out, distance=0.9)
    factors = {"spikelets": 100, "filled": 0.8, "grain_weight": 25, "visible_share": 1}
    [field] = paddycount.estimate_yield(out, **factors).plots
    assert field.density_per_m2 == pytest.approx((50 * 0.9 / FOCAL_PX) ** -2, rel=0.05)
