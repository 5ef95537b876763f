"""Mosaics that come as several files: with side-cars, or in tiles."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
from geotiffs import UTM, texture, utm_transform, write_tiff, write_vrt
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from PIL import Image
from pyproj import CRS
from rasterio.control import GroundControlPoint
from tagged import write_tagged

from paddycount.errors import InputError
from paddycount.imagery.discover import discover
from paddycount.imagery.mosaic import open_mosaic
from paddycount.imagery.mosaic_files import is_mosaic
from paddycount.imagery.raster import Window
from paddycount.imagery.whole_mosaics import whole_mosaics

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

RGB = texture(200, 120)
AREA_M2 = 200 * 120 * 0.002**2


def with_world_file(path, ending, pixels=RGB, transform=None):
    Image.fromarray(pixels).save(path)
    a, b, c, d, e, f = (transform or utm_transform())[:6]
    c, f = c + a / 2, f + e / 2  # a world file places the first pixel's middle
    path.with_suffix(ending).write_text("".join(f"{value:.10f}\n" for value in (a, d, b, e, c, f)))
    path.with_suffix(".prj").write_text(CRS(UTM).to_wkt("WKT1_ESRI"))
    return path


def place_of(left, top):
    transform = utm_transform(left=left, top=top)
    return transform.c, transform.f


def control_points(bend_m=0.0):
    corners = [(0, 0), (200, 0), (0, 120), (200, 120)]
    places = np.array([place_of(*corner) for corner in corners])
    places[3] += bend_m
    return [GroundControlPoint(y, x, *at) for (x, y), at in zip(corners, places, strict=True)]


@pytest.mark.parametrize(
    "write",
    [
        lambda folder: with_world_file(folder / "m.png", ".pgw"),
        lambda folder: with_world_file(folder / "m.png", ".pngw"),
        lambda folder: with_world_file(folder / "m.JPG", ".JGW"),
        lambda folder: with_world_file(folder / "m.jpeg", ".wld"),
        lambda folder: with_world_file(folder / "m.tif", ".tfw"),
        lambda folder: write_tiff(folder / "m.png", RGB, driver="PNG"),
        lambda folder: write_tiff(folder / "m.tif", RGB, profile="BASELINE"),
        lambda folder: write_tiff(folder / "m.jp2", RGB, driver="JP2OpenJPEG"),
        lambda folder: write_tiff(folder / "m.tif", RGB, transform=None, gcps=control_points()),
    ],
    ids=["pgw", "pngw", "JGW", "wld", "tfw", "PNG aux.xml", "TIFF aux.xml", "jp2", "GCPs"],
)
def test_each_kind_of_georeference_gives_place_and_area(tmp_path, write):
    path = write(tmp_path)
    assert [image.path for image in discover(list(tmp_path.iterdir())).sources] == [path]
    assert is_mosaic(path)
    with open_mosaic(path) as mosaic:
        extent = mosaic.extent()
    assert extent.area_m2 == pytest.approx(AREA_M2, rel=1e-3)
    corner = extent.locate(np.array([(200, 120)]), UTM)[0]
    np.testing.assert_allclose(corner, place_of(200, 120), rtol=0, atol=1e-4)


def test_a_georeference_that_cannot_be_used_is_refused(tmp_path):
    with pytest.raises(InputError, match="gdalwarp"):
        open_mosaic(write_tiff(tmp_path / "a.tif", RGB, transform=None, gcps=control_points(0.1)))
    path = with_world_file(tmp_path / "m.png", ".pgw")
    (tmp_path / "m.prj").write_text("unknown")
    with pytest.raises(InputError, match=r"m\.prj holds no coordinate system"):
        open_mosaic(path)


def test_a_photo_that_a_gis_has_shown_stays_a_photo(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg")
    (tmp_path / "a.jpg.aux.xml").write_text('<PAMDataset><PAMRasterBand band="1"/></PAMDataset>')
    assert not is_mosaic(tmp_path / "a.jpg")
    (tmp_path / "b.jgw").write_text("0.002\n0\n0\n-0.002\n0\n0\n")
    assert not is_mosaic(write_tagged(tmp_path / "b.jpg"))


def cut(folder, pixels, step, name="ortho-{}-{}.tif", overlap=0, east_m=0.0, write=write_tiff):
    folder.mkdir(exist_ok=True)
    for top in range(0, pixels.shape[0], step):
        for left in range(0, pixels.shape[1], step):
            part = pixels[top : top + step + overlap, left : left + step + overlap]
            place = utm_transform(east_m=east_m, left=left, top=top)
            write(folder / name.format(left // step, top // step), part, transform=place)


def listed(folder):
    return whole_mosaics(discover([folder])).sources


def masked(path, rgba, transform):
    write_tiff(path, rgba[..., :3], transform=transform, mask=rgba[..., 3], tiled=True)


WAYS = {
    "alpha": lambda path, rgba, transform: write_tiff(
        path, rgba, transform=transform, roles="red green blue alpha"
    ),
    "nodata": lambda path, rgba, transform: write_tiff(
        path, rgba[..., :3], transform=transform, nodata=0
    ),
    "mask": masked,
    "world": lambda path, rgba, transform: with_world_file(path, ".tfw", rgba, transform),
}


@pytest.mark.parametrize("way", WAYS)
def test_tiles_read_as_the_whole_though_some_are_empty(tmp_path_factory, way):
    rgba = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])
    rgba[:, 130:] = 0

    @settings(max_examples=3, phases=[Phase.explicit, Phase.generate])
    @example(64, 6)
    @given(st.integers(48, 65), st.sampled_from([0, 6]))
    def check(step, overlap):
        folder = tmp_path_factory.mktemp("tiles")
        cut(folder, rgba, step, overlap=overlap, write=WAYS[way])
        [image] = listed(folder)
        assert image.name == "ortho-*.tif"
        with open_mosaic(image.path, image.tiles) as mosaic:
            pixels, valid = mosaic.read(1, Window(0, 0, 200, 120))
            assert mosaic.extent().area_m2 == pytest.approx(0.65 * AREA_M2, rel=1e-3)
            assert mosaic.extent().transform == pytest.approx(utm_transform()[:6], rel=0, abs=1e-6)
        np.testing.assert_array_equal(pixels, rgba[..., :3])
        np.testing.assert_array_equal(valid, rgba[..., 3] > 0)

    check()


@pytest.mark.parametrize(
    ("names", "east_m", "expected"),
    [
        (("early_{}_{}.tif", "late_{}_{}.tif"), 0, ["early_*.tif", "late_*.tif"]),
        (("f1_{}_{}.tif", "f2_{}_{}.tif"), 0.01, ["f1_*.tif", "f2_*.tif"]),
        (("20250801_{}{}.tif", "20250809_{}{}.tif"), 0.4, ["20250801_*.tif", "20250809_*.tif"]),
        (("a{}{}.tif", "b{}{}.tif"), 5, ["a*.tif", "b*.tif"]),
        (("a{}{}.tif", "b{}{}.tif"), 0.4, ["*.tif"]),
    ],
)
def test_only_tiles_of_one_mosaic_are_joined(tmp_path, names, east_m, expected):
    cut(tmp_path, RGB, 100, names[0])
    cut(tmp_path, RGB, 100, names[1], east_m=east_m)
    assert [image.name for image in listed(tmp_path)] == expected


def test_whole_mosaics_of_the_same_ground_and_damaged_files_stay_apart(tmp_path):
    for name, east_m in (("m1.tif", 0), ("m2.tif", 0.02)):
        write_tiff(tmp_path / name, RGB, transform=utm_transform(east_m=east_m))
    (tmp_path / "m3.tif").write_bytes(b"II+\0 cut short")
    assert [(i.name, i.tiles) for i in listed(tmp_path)] == [(f"m{n}.tif", ()) for n in "123"]


def test_the_parts_of_a_vrt_are_not_listed_beside_it(tmp_path):
    cut(tmp_path, RGB[:100], 100)
    write_vrt(tmp_path / "whole.vrt", ["ortho-0-0.tif", "ortho-1-0.tif"], 100, 100)
    assert [image.name for image in listed(tmp_path)] == ["whole.vrt"]


def test_threads_that_trace_outlines_raise_no_warning_and_hide_none(tmp_path):
    rgba = np.dstack([texture(1100, 600), np.full((600, 1100), 255, np.uint8)])
    rgba[::50, :, 3] = 0
    path = write_tiff(tmp_path / "m.tif", rgba, crs=None, transform=None, tiled=True)

    def trace(_):
        with open_mosaic(path) as mosaic:
            mosaic.extent()

    with warnings.catch_warnings(record=True, action="always") as caught:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(trace, range(8)))
        warnings.warn("the caller's own", stacklevel=1)
    categories = [warning.category for warning in caught]
    assert rasterio.errors.NotGeoreferencedWarning not in categories
    assert UserWarning in categories
