import contextlib
import io
import struct
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from paddycount.errors import InputError
from paddycount.imagery.photo import Photo, open_photo
from paddycount.imagery.raster import Window


def quadrants(width=203, height=117):
    """No flip or turn of this maps it onto itself."""
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[: height // 2, : width // 2] = 220, 40, 40
    pixels[: height // 2, width // 2 :] = 40, 200, 40
    pixels[height // 2 :, : width // 2] = 40, 40, 210
    pixels[height // 2 :, width // 2 :] = 200, 200, 60
    return pixels


def jpeg(**options):
    noise = np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)
    stream = io.BytesIO()
    Image.fromarray(noise).save(stream, "JPEG", **options)
    return stream.getvalue()


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def with_junk_in_header(data):
    return data.replace(b"\xff\xdb", b"abc\xff\xdb", 1)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_agrees_with_viewers(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(quadrants()).save(path, exif=exif)
    stored = Image.fromarray(quadrants())
    stored.getexif()[274] = orientation
    shown = ImageOps.exif_transpose(stored)
    photo = open_photo(path)
    assert photo.size == shown.size
    assert difference(photo.whole(1).pixels, np.asarray(shown)) < 4


@pytest.mark.parametrize("zoom", [0.05, 0.125, 0.2, 0.25, 0.37, 0.5, 1, 2.5])
@pytest.mark.parametrize("size", [(403, 317), (400, 320), (5, 3)])
def test_any_zoom_gives_the_promised_size(tmp_path, zoom, size):
    image = Image.fromarray(quadrants(*size))
    image.save(tmp_path / "a.jpg", quality=95, subsampling=0)
    photo = open_photo(tmp_path / "a.jpg")
    zoomed = photo.size.zoomed(zoom)
    pixels = photo.read(zoom, Window(0, 0, *zoomed)).pixels
    assert pixels.shape == (zoomed.height, zoomed.width, 3)
    if min(size) > 100:
        assert difference(pixels, np.asarray(image.resize(zoomed, Image.Resampling.BOX))) < 6


def test_a_large_photo_is_enlarged_a_window_at_a_time(tmp_path):
    Image.fromarray(quadrants(2000, 1000)).save(tmp_path / "a.jpg", quality=95)
    photo = open_photo(tmp_path / "a.jpg")
    tracemalloc.start()
    pixels = photo.read(6.35, Window(6150, 2975, 6550, 3375)).pixels
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert difference(pixels, quadrants(400, 400)) < 4
    assert peak_bytes < 20e6


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
@given(changes=st.dictionaries(st.integers(0, 250), st.integers(0, 255), min_size=1, max_size=4))
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_header_is_read_or_refused_by_name(format, changes):
    exif, stream = Image.Exif(), io.BytesIO()
    exif.update({274: 6, 272: "FC3411", 34665: {37386: 8.4}})
    Image.fromarray(quadrants()).save(stream, format, exif=exif.tobytes())
    data = bytes(changes.get(place, byte) for place, byte in enumerate(stream.getvalue()))
    with contextlib.suppress(InputError):
        photo = Photo(Path("a"), data)
        assert photo.whole(0.5).pixels.shape == (*photo.size.zoomed(0.5)[::-1], 3)


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.JPG", "CMYK"), ("a.tif", "CMYK"), ("a.png", "P"), ("a.png", "RGBA"), ("a.jpeg", "RGB")],
)
def test_colour_modes(tmp_path, name, mode):
    Image.fromarray(quadrants()).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name)
    assert difference(open_photo(tmp_path / name).whole(1).pixels, quadrants()) < 4


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bits", [8, 12, 14, 16])
def test_16_bit_files_of_any_sensor_depth(tmp_path, suffix, bits):
    path = tmp_path / f"a.{suffix}"
    cv2.imwrite(str(path), quadrants()[..., ::-1].astype(np.uint16) << (bits - 8))
    assert difference(open_photo(path).whole(1).pixels, quadrants()) == 0


def test_transparent_pixels_are_not_imagery(tmp_path):
    rgba = np.dstack([quadrants(200, 100), np.full((100, 200), 255, np.uint8)])
    rgba[:, 100:, 3] = 0
    Image.fromarray(rgba).save(tmp_path / "a.png")
    photo = open_photo(tmp_path / "a.png")
    assert photo.read(0.5, Window(0, 0, 100, 50)).valid.mean() == 0.5
    assert photo.read(0.5, Window(60, 0, 100, 50)) is None


def test_an_mpo_is_its_first_frame(tmp_path):
    thumbnail = Image.new("RGB", (40, 30))
    Image.fromarray(quadrants()).save(tmp_path / "a.JPG", "MPO", append_images=[thumbnail])
    assert difference(open_photo(tmp_path / "a.JPG").whole(1).pixels, quadrants()) < 4


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "L"), ("a.png", "LA"), ("a.tif", "I;16")])
def test_grey_is_refused(tmp_path, name, mode):
    Image.new(mode, (32, 32)).save(tmp_path / name)
    with pytest.raises(InputError, match="grey"):
        open_photo(tmp_path / name)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:30],
        lambda data: data[: len(data) // 2],
        lambda data: data[: len(data) // 2] + b"\xff\xd9",
        lambda data: data[: len(data) // 2] + bytes(len(data)),
        lambda data: with_junk_in_header(data)[: len(data) // 2] + bytes(len(data)),
    ],
)
def test_a_truncated_jpeg_is_refused(tmp_path, damage, progressive):
    (tmp_path / "a.jpg").write_bytes(damage(jpeg(progressive=progressive)))
    with pytest.raises(InputError, match=r"a\.jpg.*[Tt]runcated"):
        open_photo(tmp_path / "a.jpg").whole(0.25)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_other_truncated_files_are_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.open(io.BytesIO(jpeg())).save(path)
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(InputError, match="truncated"):
        open_photo(path).whole(1)


@pytest.mark.parametrize(
    "quirk",
    [with_junk_in_header, lambda data: data[:-2] + b"x" * 40 + data[-2:], lambda data: data + b"x"],
)
def test_harmless_quirks_change_no_pixel(tmp_path, quirk):
    (tmp_path / "a.jpg").write_bytes(jpeg())
    (tmp_path / "b.jpg").write_bytes(quirk(jpeg()))
    clean, odd = (open_photo(tmp_path / name).whole(0.5).pixels for name in ("a.jpg", "b.jpg"))
    assert difference(clean, odd) < 1


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"hello", "not a JPEG")])
def test_files_that_are_no_photo(tmp_path, data, cause):
    (tmp_path / "a.jpg").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        open_photo(tmp_path / "a.jpg")


def test_a_header_that_claims_too_many_pixels_is_refused_before_decoding(tmp_path):
    claim = jpeg().replace(struct.pack(">HH", 120, 160), struct.pack(">HH", 60_000, 60_000), 1)
    (tmp_path / "a.jpg").write_bytes(claim)
    with pytest.raises(InputError, match="limit of 160 megapixels"):
        open_photo(tmp_path / "a.jpg")
