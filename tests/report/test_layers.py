import dataclasses

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
import shapely.affinity
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

from paddycount.mapping.ground import Ground, local_crs
from paddycount.plots.counts import PlotCount
from paddycount.report.density_grid import density_grid
from paddycount.report.layers import write_layers
from paddycount.results.flight import Flight

DISC = shapely.Point(0, 0).buffer(3.3) - shapely.box(-1.5, -1.5, 1.5, 1.5)


def even_ground(covered, spacing_m=0.05):
    """A lattice of 1 / spacing² panicles per m², around 141° E, 43° N."""
    steps = np.arange(-5, 5, spacing_m) + 0.013
    points = np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)
    points = points[shapely.contains_xy(covered, points)]
    return Ground(
        local_crs(141, 43),
        points,
        np.full(len(points), 0.7, np.float32),
        np.ones(len(points), np.int32),
        ("unplaced.jpg", "稲'); DROP TABLE plots;--.tif"),
        (shapely.Polygon(), covered),
        covered,
    )


def read_layer(path, layer):
    about, _, shapes, columns = pyogrio.raw.read(path, layer=layer)
    return about, shapely.from_wkb(shapes), dict(zip(about["fields"], columns, strict=True))


def test_the_geopackage_reads_back_in_place_with_unknowns_null(tmp_path, monkeypatch):
    monkeypatch.setattr("paddycount.report.layers._POINTS_PER_WRITE", 40)
    ground = even_ground(DISC, 0.5)
    attributes = {"FID": "x", "geom": "007"}
    plots = [
        PlotCount("007", shapely.box(2, 0, 3, 1), attributes, 4, 1.0, 1.0, 4.0, 4.0, 4.0),
        PlotCount("8", shapely.Polygon(), attributes, status="off the imagery"),
    ]
    write_layers(tmp_path, [Flight("f", None, [], ground, plots)])
    path = tmp_path / "layers.gpkg"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["density.tif", "layers.gpkg"]

    about, points, columns = read_layer(path, "panicles")
    assert len(points) == len(ground.points)
    assert (set(columns["image"]), set(columns["score"])) == ({ground.images[1]}, {0.7})
    to_degrees = Transformer.from_crs(about["crs"], 4326, always_xy=True)
    lon, lat = to_degrees.transform(*shapely.get_coordinates(points).mean(axis=0))
    assert (lon, lat) == pytest.approx((141, 43), abs=1e-5)

    _, outlines, columns = read_layer(path, "plots")
    assert outlines[0].area == 1
    assert list(columns["plot"]) == ["007", "8"]
    assert list(columns["geom"]) == ["007", "007"]
    np.testing.assert_equal(columns["count"], [4, np.nan])
    np.testing.assert_equal(columns["density_per_m2"], [4, np.nan])
    assert read_layer(path, "footprints")[1][1].equals(DISC)


def test_density_is_even_up_to_the_edge_and_nodata_beyond(tmp_path):
    write_layers(tmp_path, [Flight("f", None, [], even_ground(DISC))])
    with rasterio.open(tmp_path / "density.tif") as dataset:
        density = dataset.read(1, masked=True)
        assert dataset.res == (1, 1)
        assert density.mask[dataset.index(0, 0)]
        assert density.mask[0, 0]
        lon, lat = Transformer.from_crs(dataset.crs, 4326, always_xy=True).transform(0, 0)
    assert (lon, lat) == pytest.approx((141, 43))
    assert density.count() > DISC.area
    assert density.compressed() == pytest.approx(400, rel=0.1)


@given(angle=st.sampled_from([0, 90]) | st.floats(0, 90), width=st.floats(1, 6))
def test_each_cell_is_its_count_over_its_covered_area(angle, width):
    covered = shapely.affinity.rotate(shapely.box(-3, -2, width - 3, 1.5), angle, origin=(0, 0))
    ground = even_ground(covered, 0.25)
    grid = density_grid(ground, 1000)
    for (row, column), value in np.ndenumerate(grid.per_m2):
        west, north = grid.west_m + column, grid.north_m - row
        cell = shapely.box(west, north - 1, west + 1, north)
        area_m2 = (cell & covered).area
        if abs(area_m2 - 0.2) > 1e-6:
            count = shapely.contains_xy(cell, ground.points).sum()
            expected = count / area_m2 if area_m2 > 0.2 else np.nan
            assert value == pytest.approx(expected, rel=1e-4, nan_ok=True)


def test_with_no_total_there_is_no_density_and_the_points_say_so(tmp_path):
    ground = even_ground(DISC, 0.5)
    ground = dataclasses.replace(ground, no_total="not registered")
    write_layers(tmp_path, [Flight("f", None, [], ground)])
    [path] = tmp_path.iterdir()
    assert set(pyogrio.list_layers(path)[:, 0]) == {"footprints", "panicles_may_repeat"}


def test_bare_ground_has_an_empty_layer_and_a_density_of_zero(tmp_path):
    folder = tmp_path / "稲 #1! é"
    folder.mkdir()
    write_layers(folder, [Flight("f", None, [], even_ground(DISC, 20))])
    path, geotiff = (folder / "layers.gpkg").rename(tmp_path / "l.gpkg"), folder / "density.tif"
    assert pyogrio.read_info(path, "panicles")["features"] == 0
    with rasterio.open(geotiff) as dataset:
        assert dataset.read(1, masked=True).max() == 0
