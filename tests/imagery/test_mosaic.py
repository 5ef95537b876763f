import dataclasses
import json
import math
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from geotiffs import LAT, LON, UTM, texture, utm_transform, write_tiff, write_vrt
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pyproj import Transformer

from paddycount.detect.tiling import plan_tiles
from paddycount.errors import InputError
from paddycount.imagery import mosaic as mosaic_module
from paddycount.imagery.mosaic import open_mosaic
from paddycount.imagery.mosaic_chunks import Level
from paddycount.imagery.mosaic_extent import MosaicExtent
from paddycount.imagery.mosaic_files import is_mosaic, mosaic_files
from paddycount.imagery.raster import ArrayRaster, Size, Window

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

RGB = texture()
LEFT_HALF = np.broadcast_to(np.arange(640) < 320, (480, 640))
ALPHA = LEFT_HALF * np.uint8(255)
HALF_RGB = RGB * LEFT_HALF[..., None]
HALF_M2 = 320 * 480 * 0.002**2
RGBA = "red green blue alpha"


def whole(path, zoom=1.0):
    with open_mosaic(path) as mosaic:
        return mosaic.read(zoom, Window(0, 0, *mosaic.size.zoomed(zoom)))


def difference(a, b):
    return np.abs(a.astype(float) - b).mean()


@pytest.fixture
def chunks_read(monkeypatch):
    """(level width, chunk) of each read from disk."""
    reads, read = [], Level.read

    def counted(level, window):
        reads.append((level.size.width, window))
        return read(level, window)

    monkeypatch.setattr(Level, "read", counted)
    return reads


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    folder, pixels = tmp_path_factory.mktemp("layouts"), texture(2502, 1101)
    write_tiff(folder / "striped.tif", pixels)
    write_tiff(folder / "tiled.tif", pixels, tiled=True)
    write_tiff(folder / "planar.tif", pixels, interleave="band", overviews=[3])
    rasterio.shutil.copy(folder / "tiled.tif", folder / "cog.tif", driver="COG", compress="none")
    write_tiff(folder / "west.tif", pixels[:, :1251])
    write_tiff(folder / "east.tif", pixels[:, 1251:])
    write_vrt(folder / "joined.vrt", ["west.tif", "east.tif"], 1251, 1101)
    names = ["striped.tif", "tiled.tif", "planar.tif", "cog.tif", "joined.vrt"]
    mosaics = {name: open_mosaic(folder / name) for name in names}
    yield pixels, mosaics
    for mosaic in mosaics.values():
        mosaic.close()


@given(
    zoom=st.sampled_from([1, 0.5, 0.25, 0.125, 0.7, 0.3, 0.02, 1.5]),
    corners=st.tuples(*[st.floats(0, 1)] * 2),
)
def test_any_window_of_any_layout_matches_the_image_in_memory(layouts, zoom, corners):
    pixels, mosaics = layouts
    image = ArrayRaster(pixels)
    size = image.size.zoomed(zoom)
    left, top = (int(share * (side - 20)) for share, side in zip(corners, size, strict=True))
    window = Window(left, top, min(left + 300, size.width), min(top + 300, size.height))
    expected = image.read(zoom, window).pixels
    for name, mosaic in mosaics.items():
        patch = mosaic.read(zoom, window)
        assert patch.valid is None
        assert patch.pixels.shape == expected.shape
        # Whole source pixels are used, so a window may sit half of one aside.
        assert difference(patch.pixels, expected) <= (0 if zoom == 1 else 2 + 1 / zoom), name


@pytest.mark.parametrize("name", ["striped.tif", "joined.vrt"])
def test_strips_are_read_once_for_all_tiles_and_the_area(layouts, chunks_read, monkeypatch, name):
    pixels, mosaics = layouts
    monkeypatch.setattr(mosaic_module, "CACHE_BYTES", 0)
    windows = [tile.window for tile in plan_tiles(mosaics[name].size, 320, 32)]
    with open_mosaic(mosaics[name].path) as mosaic, ThreadPoolExecutor(3) as pool:
        patches = list(pool.map(lambda window: mosaic.read(1, window), windows))
        assert mosaic.extent().valid_pixels == 2502 * 1101
    assert all((p.pixels == pixels[w.slices]).all() for p, w in zip(patches, windows, strict=True))
    assert sum(window.bottom - window.top for _, window in chunks_read) == 1101


def test_overviews_spare_the_full_size_pixels(layouts, chunks_read, monkeypatch):
    monkeypatch.setattr("paddycount.imagery.mosaic_extent.THUMBNAIL_PX", 1024)
    with open_mosaic(layouts[1]["cog.tif"].path) as mosaic:
        mosaic.read(0.25, Window(0, 0, 600, 200))
        assert mosaic.extent().area_m2 == pytest.approx(2502 * 1101 * 0.002**2, rel=1e-4)
    assert max(width for width, _ in chunks_read) <= 1251


HALF_EMPTY = {
    "alpha": (np.dstack([RGB, ALPHA]), {"roles": RGBA}),
    "untagged fourth band": (np.dstack([RGB, ALPHA]), {"roles": "red green blue undefined"}),
    "alpha of 0 and 1": (np.dstack([RGB, ALPHA // 255]), {"roles": RGBA}),
    "nodata 0": (HALF_RGB, {"nodata": 0}),
    "nodata 255": (RGB | ~ALPHA[..., None], {"nodata": 255}),
    "mask": (RGB, {"mask": ALPHA}),
    "undeclared black": (HALF_RGB, {}),
    "undeclared white": (RGB | ~ALPHA[..., None], {}),
    "BGRA": (np.dstack([RGB[..., ::-1], ALPHA]), {"roles": "blue green red alpha"}),
    "16-bit": (np.dstack([RGB, ALPHA]) * np.uint16(257), {}),
    "12-bit": (HALF_RGB * np.uint16(16), {"nodata": 0}),
    "8-bit in 16": (HALF_RGB.astype(np.uint16), {"nodata": 0}),
    "signed": (np.where(HALF_RGB, RGB * np.int16(4), np.int16(-9999)), {"nodata": -9999}),
    "float": (np.where(HALF_RGB, RGB / np.float32(255), np.nan), {"nodata": math.nan}),
    "float nodata": (np.where(HALF_RGB, RGB, np.float32(-3.4e38)), {"nodata": -3.4e38}),
}


@pytest.mark.parametrize("kind", HALF_EMPTY)
def test_half_nodata_gives_true_colour_and_half_the_area(tmp_path, kind):
    pixels, options = HALF_EMPTY[kind]
    with open_mosaic(write_tiff(tmp_path / "m.tif", pixels, **options)) as mosaic:
        patch = mosaic.read(1, Window(0, 0, 640, 480))
        assert (patch.valid == LEFT_HALF).all()
        assert difference(patch.pixels, HALF_RGB) < 0.5
        assert mosaic.read(0.5, Window(160, 0, 320, 240)) is None
        assert mosaic.extent().area_m2 == pytest.approx(HALF_M2, rel=1e-4)


@pytest.mark.parametrize("options", [{"compress": "jpeg"}, {"compress": "deflate"}])
def test_a_cog_with_a_slanted_edge_has_its_true_area_by_any_route(tmp_path, options):
    rows, columns = np.ogrid[:900, :4200]
    valid = abs(columns - 2100) / 2100 + abs(rows - 450) / 450 < 1
    pixels = np.dstack([texture(4200, 900), valid * np.uint8(255)])
    plain = write_tiff(tmp_path / "plain.tif", pixels, roles=RGBA)
    rasterio.shutil.copy(plain, tmp_path / "cog.tif", driver="COG", level=1, **options)
    for path in (plain, tmp_path / "cog.tif"):
        with open_mosaic(path) as unread, open_mosaic(path) as read:
            read.read(0.5, Window(500, 0, 1500, 400))
            assert read.extent() == unread.extent()
            assert read.extent().valid_pixels == pytest.approx(valid.sum(), rel=0.005)


def test_black_shadows_are_ground(tmp_path):
    pixels = RGB.copy()
    pixels[::9, ::9] = 0
    pixels[100:200, 100:200, 2] = 0
    for nodata in (None, 0):
        with open_mosaic(write_tiff(tmp_path / "m.tif", pixels, nodata=nodata)) as mosaic:
            assert mosaic.extent().valid_pixels == 640 * 480


def test_one_stretch_serves_a_mosaic_of_an_unusual_range(tmp_path):
    pixels = texture(2400, 300) * np.uint16(25)
    pixels[:, 1200:] = pixels[:, :1200] // 4
    pixels[5, 5] = 65535  # a glint
    read = whole(write_tiff(tmp_path / "m.tif", pixels, tiled=True)).pixels
    assert 100 < read[:, :1200].mean() < 160
    assert read[:, 1200:].mean() == pytest.approx(read[:, :1200].mean() / 4, rel=0.02)


def test_named_spectral_bands_are_read_as_colour(tmp_path):
    reflectance = (RGB / np.float32(255)) ** 2.2 * 0.2
    pixels = np.dstack([reflectance[..., ::-1], texture(seed=1)[..., :2] / np.float32(255)])
    names = ["Blue", "Green", "Red", "Red edge", "NIR"]
    path = write_tiff(tmp_path / "m.tif", pixels, names=names)
    assert np.corrcoef(whole(path).pixels.ravel(), RGB.ravel())[0, 1] > 0.99
    with open_mosaic(path) as mosaic:
        assert "bands 3, 2 and 1" in mosaic.notes[0]


def test_a_fourth_band_that_varies_is_no_mask(tmp_path):
    pixels = np.dstack([RGB, texture(seed=1)[..., 0] * LEFT_HALF])
    patch = whole(write_tiff(tmp_path / "m.tif", pixels, roles="red green blue undefined"))
    assert patch.valid is None
    assert (patch.pixels == RGB).all()


@pytest.mark.parametrize(
    ("pixels", "options", "cause"),
    [
        (RGB[..., :1], {}, "not a colour image"),
        (np.dstack([RGB, RGB[..., :2]]), {}, "multispectral"),
        (np.dstack([RGB, RGB[..., :1]]) * np.uint16(9), {"photometric": "RGB"}, "multispectral"),
        (RGB, {"names": ["NIR", "Red", "Green"]}, "multispectral"),
        (RGB, {"crs": "EPSG:4326"}, "do not fit its CRS"),
        (RGB * 0, {"nodata": 0}, "holds no imagery"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, pixels, options, cause):
    path = write_tiff(tmp_path / "odd.tif", pixels, **options)
    with pytest.raises(InputError, match=f"odd.tif.*{cause}"), open_mosaic(path) as mosaic:
        mosaic.extent()


def test_a_truncated_mosaic_is_refused_not_counted_short(tmp_path):
    path = write_tiff(tmp_path / "cut.tif", RGB, compress="deflate")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"cut.tif.*truncated"):
        whole(path)


def test_a_header_past_the_limit_is_refused(tmp_path):
    write_tiff(tmp_path / "a.tif", RGB)
    with pytest.raises(InputError, match="limit of 250,000 px"):
        open_mosaic(write_vrt(tmp_path / "m.vrt", ["a.tif"], 300_000, 480))


def metres_per_degree(latitude):
    """East and north on WGS 84, from the ellipsoid's two radii of curvature."""
    a, e2, phi = 6378137, 0.00669438, math.radians(latitude)
    w = math.sqrt(1 - e2 * math.sin(phi) ** 2)
    return math.radians(a * math.cos(phi) / w), math.radians(a * (1 - e2) / w**3)


@pytest.mark.parametrize(
    ("crs", "lon", "lat"),
    [
        (UTM, LON, LAT),
        ("EPSG:4326", LON, LAT),
        ("EPSG:3857", LON, LAT),
        ("EPSG:2226", -121.8, 39.4),  # US survey feet
        ("EPSG:6680", LON, LAT),  # northing first
        ("EPSG:32654+5773", LON, LAT),
    ],
)
def test_area_is_true_on_the_ground_with_oblong_turned_pixels(tmp_path, crs, lon, lat):
    per_east, per_north = metres_per_degree(lat)
    east, north = np.array([[0, 0], [0.0016, 0.0012], [0.0018, -0.0024]]).T  # 2 × 3 mm
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(
        lon + east / per_east, lat + north / per_north
    )
    transform = Affine(x[1] - x[0], x[2] - x[0], x[0], y[1] - y[0], y[2] - y[0], y[0])
    with open_mosaic(write_tiff(tmp_path / "m.tif", RGB, crs=crs, transform=transform)) as mosaic:
        assert mosaic.gsd_mm == pytest.approx(math.sqrt(6), rel=1e-4)
        assert mosaic.extent().area_m2 == pytest.approx(640 * 480 * 6e-6, rel=1e-4)


@pytest.mark.parametrize("crs", [None, 'LOCAL_CS["Local",UNIT["metre",1]]'])
def test_with_no_place_on_earth_there_is_no_scale(tmp_path, crs):
    with open_mosaic(write_tiff(tmp_path / "m.tif", HALF_RGB, crs=crs, nodata=0)) as mosaic:
        extent = mosaic.extent()
    assert (mosaic.gsd_mm, extent.crs, extent.area_m2) == (None, None, None)
    assert MosaicExtent(**json.loads(json.dumps(dataclasses.asdict(extent)))).valid_pixels == 153600


def test_a_window_of_a_50000_px_mosaic_is_read_alone(tmp_path):
    path = tmp_path / "huge.tif"
    profile = {"width": 50_000, "height": 50_000, "count": 3, "dtype": "uint8", "nodata": 0}
    with rasterio.open(
        path, "w", crs=UTM, transform=utm_transform(), tiled=True, sparse_ok=True, **profile
    ) as dataset:
        dataset.write(np.moveaxis(RGB, 2, 0), window=((49_000, 49_480), (49_000, 49_640)))
    with open_mosaic(path) as mosaic:
        assert mosaic.read(0.25, Window(0, 0, 512, 512)) is None
        assert (mosaic.read(1, Window(49_000, 49_000, 49_640, 49_480)).pixels == RGB).all()
    assert rasterio.env.get_gdal_config("GDAL_CACHEMAX") <= 32 << 20


def test_photos_are_told_from_mosaics_without_gdal(tmp_path):
    camera = Image.Exif()
    camera[271] = "DJI"
    Image.fromarray(RGB).convert("RGBA").save(tmp_path / "drone.tif", exif=camera)
    Image.fromarray(RGB).save(tmp_path / "plain.tif")
    Image.fromarray(RGB).save(tmp_path / "world.tif")
    (tmp_path / "world.tfw").write_text("0.002\n0\n0\n-0.002\n0\n0\n")
    (tmp_path / "empty.tif").touch()
    write_tiff(tmp_path / "geo.TIF", RGB)
    write_tiff(tmp_path / "big.tif", RGB, bigtiff="yes")
    script = (
        "import sys, pathlib; from paddycount.imagery.mosaic_files import is_mosaic;"
        "print(*sorted(p.name for p in pathlib.Path(sys.argv[1]).iterdir() if is_mosaic(p)),"
        "'rasterio' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed.split() == ["big.tif", "geo.TIF", "world.tif", "False"]


def test_a_vrt_lists_its_files_and_names_a_missing_one(tmp_path):
    source = write_tiff(tmp_path / "稲 a.tif", RGB)
    vrt = write_vrt(tmp_path / "é #1! 100%?.vrt", [source.name], 640, 480)
    assert mosaic_files(vrt) == [vrt, source]
    assert (whole(vrt).pixels == RGB).all()
    source.unlink()
    with pytest.raises(InputError, match=r"a\.tif, which is missing"):
        open_mosaic(vrt)
    with pytest.raises(InputError, match="refers to itself"):
        open_mosaic(write_vrt(vrt, [vrt.name], 640, 480))


def test_a_vrt_that_names_a_server_is_not_fetched(tmp_path, monkeypatch):
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        direct = write_vrt(tmp_path / "direct.vrt", [f"/vsicurl/{address}"], 640, 480)
        nested = write_vrt(tmp_path / "nested.vrt", [direct.name], 640, 480)
        beside = write_tiff(tmp_path / "m.tif", RGB)
        write_vrt(tmp_path / "m.tif.ovr", [address], 320, 240)
        tagged = write_tiff(tmp_path / "tagged.tif", RGB)
        with rasterio.open(tagged, "r+") as dataset:
            dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=f"/vsicurl/{address}")
        over_tagged = write_vrt(tmp_path / "over.vrt", [tagged.name], 640, 480)
        for path in (direct, nested, beside, tagged, over_tagged):
            with pytest.raises(InputError, match=r"; only .* are read|is not a TIFF"):
                open_mosaic(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_real_mosaics(shared_data):
    folder = shared_data / "real-files" / "mosaics"
    assert all(map(is_mosaic, folder.iterdir()))
    assert not is_mosaic(folder.parent / "odd-photos" / "100_0005_0140.tif")
    with open_mosaic(folder / "dummy_fotomap_small.tif") as mosaic:
        assert mosaic.extent().area_m2 == pytest.approx(1243 * 841 * 0.02**2, rel=1e-3)
    eight, sixteen = whole(folder / "rgb.tif"), whole(folder / "rgb_uint16.tif")
    assert 0.3 < eight.valid.mean() < 0.5
    assert (eight.valid == sixteen.valid).all()
    assert difference(eight.pixels, sixteen.pixels) < 0.5
    with pytest.raises(InputError, match="multispectral"):
        open_mosaic(folder / "615.tif")


def test_a_wide_mosaic_is_decoded_about_once_in_swaths(tmp_path, chunks_read, monkeypatch):
    monkeypatch.setattr("paddycount.imagery.mosaic_chunks._TILED_CHUNK", Size(64, 64))
    monkeypatch.setattr(mosaic_module, "CACHE_BYTES", 1_500_000)
    layout = {"tiled": True, "blockxsize": 64, "blockysize": 64}
    path = write_tiff(tmp_path / "wide.tif", np.tile(RGB, (1, 5, 1)), **layout)
    with open_mosaic(path) as mosaic:
        windows = [tile.window for tile in plan_tiles(mosaic.size, 192, 32)]
        swath_px = mosaic.swath_px(1, windows[0].size)
        for window in sorted(windows, key=lambda window: window.left // swath_px):
            mosaic.read(1, window)
    assert len(chunks_read) < 1.1 * len({window for _, window in chunks_read})
