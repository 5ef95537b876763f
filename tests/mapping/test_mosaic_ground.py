import numpy as np
import pytest
from affine import Affine
from geotiffs import LAT, LON, texture, utm_transform, write_tiff
from pyproj import Transformer

from paddycount.boxes import Detections
from paddycount.imagery.mosaic import open_mosaic
from paddycount.mapping.mosaic_ground import mosaic_ground


def counted(path, gsd_mm=2.0, east_m=0.0, **options):
    """A mosaic 2 m wide and 1 m high, with a panicle in the middle of each 10 cm square."""
    pixels = texture(round(2000 / gsd_mm), round(1000 / gsd_mm))
    options = {"transform": utm_transform(gsd_mm, east_m)} | options
    with open_mosaic(write_tiff(path, pixels, **options)) as mosaic:
        extent = mosaic.extent()
    points = np.dstack(np.meshgrid(np.arange(50, 2000, 100), np.arange(50, 1000, 100)))
    points = points.reshape(-1, 2) / gsd_mm
    boxes = np.hstack([points - 5, points + 5]).astype(np.float32)
    return extent, Detections(boxes, np.ones(len(boxes), np.float32))


def test_panicles_land_on_their_true_place(tmp_path):
    ground = mosaic_ground({"a": counted(tmp_path / "a.tif")})
    assert (ground.total, ground.area_m2) == (200, pytest.approx(2, rel=1e-4))
    corner = Transformer.from_crs(4326, ground.crs, always_xy=True).transform(LON, LAT)
    assert ground.points[[0, -1]] - corner == pytest.approx(
        np.array([[0.05, -0.05], [1.95, -0.95]]), abs=1e-3
    )


def test_overlapping_mosaics_in_two_crss_count_no_ground_twice(tmp_path):
    x, y = Transformer.from_crs(4326, 3857, always_xy=True).transform(LON, LAT)
    step = 0.004 / np.cos(np.radians(LAT))
    mercator = {"crs": "EPSG:3857", "transform": Affine(step, 0, x, 0, -step, y)}
    ground = mosaic_ground(
        {
            "coarse": counted(tmp_path / "a.tif", 4, **mercator),
            "fine": counted(tmp_path / "b.tif", 2, east_m=1.5),
            "nowhere": counted(tmp_path / "c.tif", 4, crs=None),
        }
    )
    assert ground.images == ("coarse", "fine")
    assert np.bincount(ground.image_index).tolist() == [150, 200]
    assert ground.area_m2 == pytest.approx(3.5, rel=0.005)


def test_no_ground_without_a_crs_and_no_area_across_a_continent(tmp_path):
    assert mosaic_ground({"a": counted(tmp_path / "a.tif", 4, crs=None)}) is None
    far = counted(tmp_path / "b.tif", 4, crs="EPSG:32650")
    ground = mosaic_ground({"a": counted(tmp_path / "a.tif", 4), "b": far})
    assert (ground.total, ground.area_m2) == (400, None)
    assert np.isfinite(ground.points).all()


def test_a_mosaic_that_was_not_counted_has_a_footprint_and_covers_nothing(tmp_path):
    ground = mosaic_ground({"a": (counted(tmp_path / "a.tif", 20)[0], None)})
    assert ground.footprints[0].area == pytest.approx(2, rel=1e-3)
    assert (ground.total, ground.area_m2) == (None, None)
