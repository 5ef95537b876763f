import json

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from pyproj import Geod, Transformer
from tagged import read_camera

from paddycount.boxes import centres
from paddycount.simulate.flight import write_flight
from paddycount.simulate.mosaic import write_mosaic
from paddycount.simulate.trial import LATITUDE, LONGITUDE, plant_trial, write_plot_file

TO_LOCAL = Transformer.from_crs(
    "EPSG:4326", f"+proj=aeqd +lon_0={LONGITUDE} +lat_0={LATITUDE} +datum=WGS84", always_xy=True
)


@pytest.fixture(scope="module")
def trial():
    return plant_trial(0, ranges=1, columns=2, heading_deg=20, detail_mm=4)


@pytest.fixture(scope="module")
def mosaic(trial, tmp_path_factory):
    return write_mosaic(trial, tmp_path_factory.mktemp("mosaic") / "trial.tif", gsd_mm=3)


@pytest.fixture(scope="module")
def plot_outlines(trial, tmp_path_factory):
    path = tmp_path_factory.mktemp("plots") / "plots.geojson"
    write_plot_file(trial, path)
    features = json.loads(path.read_text())["features"]
    return {f["properties"]["plot"]: shapely.geometry.shape(f["geometry"]) for f in features}


def mosaic_degrees(mosaic):
    with rasterio.open(mosaic.path) as file:
        to_degrees = Transformer.from_crs(file.crs, "EPSG:4326", always_xy=True)
        x, y = centres(mosaic.boxes).astype(float).T
        return to_degrees.transform(*file.xy(y, x, offset="ul"))


def test_plots_have_their_size_and_density_on_the_ellipsoid(trial, plot_outlines):
    for plot in trial.plots:
        area_m2, _ = Geod(ellps="WGS84").geometry_area_perimeter(plot_outlines[plot.id])
        assert area_m2 == pytest.approx(1.28, rel=1e-3)
        planted = plot.tillers_per_m2 * area_m2
        assert plot.holds(trial.panicles_m).sum() == pytest.approx(planted, rel=0.2)


def test_mosaic_boxes_lie_on_their_panicles_by_the_files_own_georeference(trial, mosaic):
    found_m = np.column_stack(TO_LOCAL.transform(*mosaic_degrees(mosaic)))
    errors_m = found_m - trial.panicles_m[mosaic.panicles, :2]
    assert np.abs(found_m - mosaic.points_m).max() < 0.001
    assert np.abs(errors_m.mean(axis=0)).max() < 0.003
    assert np.median(np.hypot(*errors_m.T)) < 0.015
    assert len(set(mosaic.panicles)) == len(mosaic.boxes) > 0.9 * len(trial.panicles_m)


def test_mosaic_pixels_are_yellow_where_the_boxes_are(mosaic):
    with rasterio.open(mosaic.path) as file:
        assert file.width > 1024  # more than one tile
        red = cv2.blur(file.read(1), (3, 3))
    x, y = centres(mosaic.boxes).astype(int).T
    for tile in (x < 1024, x > 800):
        assert np.median(red[y, x][tile]) > 1.3 * np.median(red[y + 15, x][tile])


def test_plot_counts_match_the_plot_file(mosaic, plot_outlines):
    points = mosaic_degrees(mosaic)
    for name, outline in plot_outlines.items():
        assert abs(shapely.contains_xy(outline, *points).sum() - mosaic.plot_counts[name]) <= 1


@pytest.mark.parametrize(("rtk", "least_m", "most_m"), [(True, 0, 0.1), (False, 0.2, 4)])
def test_tags_put_the_boxes_on_their_panicles_within_gps_error(
    trial, tmp_path, rtk, least_m, most_m
):
    photos = write_flight(trial, tmp_path, size_px=(480, 320), rtk=rtk)
    assert len(set(photos[0].panicles) & set(photos[-1].panicles)) > 100
    assert {read_camera(photo.path).yaw_deg for photo in photos} == {20, -160}
    for photo in photos:
        camera, true_m = read_camera(photo.path), trial.panicles_m[photo.panicles]
        drone_m = TO_LOCAL.transform(camera.position.longitude, camera.position.latitude)
        below_m = camera.altitude_m - true_m[:, 2:]
        found_m = drone_m + camera.offsets(centres(photo.boxes)) * below_m
        assert least_m < np.median(np.hypot(*(found_m - true_m[:, :2]).T)) < most_m
