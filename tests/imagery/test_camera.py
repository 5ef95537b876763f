import json
import math
from datetime import datetime

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from PIL.TiffImagePlugin import IFDRational
from tagged import AIR_2S, read_camera, write_tagged

from paddycount.imagery.camera import Camera, camera_from_tags
from paddycount.imagery.lens import Lens
from paddycount.imagery.raster import Size
from paddycount.imagery.tags import Tags
from paddycount.mapping.scale import ScaleOptions, photo_scale

AIR_2S_FOCAL_PX = 3484  # at 5,472 px
FULL_SIZE = {"ExifImageWidth": 5472, "ExifImageHeight": 3648}
SOUTH_WEST = {
    "GPSLatitudeRef": "S",
    "GPSLatitude": (12.0, 30.0, 36.0),
    "GPSLongitudeRef": "W",
    "GPSLongitude": (55.0, 15.0, 0.0),
}
DISTORTION = (-0.267, 0.112, 0.0009, 0.0001, -0.033)
CALIBRATION = {
    "CalibratedFocalLength": 3666.67,
    "CalibratedOpticalCenterX": 2736,
    "CalibratedOpticalCenterY": 1824,
    "DewarpData": "2018-09-07;3600,3600,-8,24," + ",".join(map(str, DISTORTION)),
}


@pytest.fixture
def camera_of(tmp_path):
    return lambda *size, **tags: read_camera(write_tagged(tmp_path / "a.jpg", *size, **tags))


@pytest.mark.parametrize("as_elements", [False, True])
def test_dji_tags_are_read_and_survive_json(camera_of, as_elements):
    camera = camera_of(
        exif=AIR_2S | {"DateTimeOriginal": "2024:08:22 10:31:05"},
        gps=SOUTH_WEST,
        as_elements=as_elements,
        GimbalYawDegree="-35.5",
        **CALIBRATION,
    )
    assert (camera.altitude_m, camera.yaw_deg, camera.pitch_deg) == (3, -35.5, -90)
    assert camera.taken_at == datetime(2024, 8, 22, 10, 31, 5)
    assert (camera.position.latitude, camera.position.longitude) == pytest.approx((-12.51, -55.25))
    assert camera.lens.focal_px == pytest.approx(3600 / 8)
    assert camera.lens.centre_px == pytest.approx((341, 231))
    assert Camera.from_json(json.loads(json.dumps(camera.to_json()))) == camera


def test_a_photo_that_the_drone_dewarped_has_no_distortion(camera_of):
    lens = camera_of(DewarpFlag=1, **CALIBRATION).lens
    assert (lens.focal_px, lens.distortion) == (pytest.approx(3666.67 / 8), ())


@pytest.mark.parametrize(
    ("size", "full_width"), [((684, 456), 5472), ((684, 385), 5472), ((608, 456), 4864)]
)
def test_frame_shapes_of_one_sensor_share_a_focal_length(camera_of, size, full_width):
    focal_px = camera_of(size).lens.focal_px * full_width / size[0]
    assert focal_px == pytest.approx(AIR_2S_FOCAL_PX, rel=0.002)


@pytest.mark.parametrize("size", [(400, 300), (400, 225)])
def test_the_35_mm_equivalent_is_on_the_whole_sensors_diagonal(camera_of, size):
    camera = camera_of(size, model="other", exif={"FocalLengthIn35mmFilm": 20})
    assert camera.lens.focal_px == pytest.approx(500 * 20 / 43.27, rel=0.001)


def test_focal_plane_resolution_is_used_unless_an_editor_made_it_stale(camera_of):
    exif = {"FocalLength": 18.0, "FocalPlaneXResolution": 6000 / 22.3 * 25.4}
    whole = camera_of(model="x", exif=exif | {"ExifImageWidth": 6000, "ExifImageHeight": 4000})
    assert whole.lens.focal_px == pytest.approx(684 * 18 / 22.3, rel=0.001)
    rewritten = {"ExifImageWidth": 684, "ExifImageHeight": 456}
    assert camera_of(model="x", exif=exif | rewritten).lens is None


def test_a_resized_photo_gets_the_focal_length_of_its_new_size(camera_of):
    camera = camera_of(exif=AIR_2S | FULL_SIZE)
    assert camera.lens.focal_px == pytest.approx(AIR_2S_FOCAL_PX / 8, rel=0.002)
    assert "resized" in camera.notes[0]


@pytest.mark.parametrize(
    ("size", "tags"),
    [
        ((608, 456), {"exif": AIR_2S | FULL_SIZE}),
        ((500, 456), {"exif": AIR_2S | {"ExifImageWidth": 500, "ExifImageHeight": 456}}),
        ((608, 456), CALIBRATION),
        ((684, 456), {"HasCrop": "True"}),
    ],
)
def test_a_cropped_photo_has_no_lens(camera_of, size, tags):
    camera = camera_of(size, **tags)
    assert camera.lens is None
    assert "cropped" in camera.no_lens


@pytest.mark.parametrize("zoom", [0.0, 1.0, IFDRational(0, 0)])
def test_zoom_of_zero_or_undefined_is_no_zoom(camera_of, zoom):
    assert camera_of(exif=AIR_2S | {"DigitalZoomRatio": zoom}).lens == camera_of().lens


def test_digital_zoom_leaves_no_lens(camera_of):
    camera = camera_of(exif=AIR_2S | {"DigitalZoomRatio": 2.0})
    assert camera.lens is None
    assert "zoom" in camera.no_lens


def test_all_zero_gimbal_angles_mean_straight_down(camera_of):
    camera = camera_of(GimbalPitchDegree="+0.00", FlightYawDegree="+72.0")
    assert (camera.tilt_deg, camera.yaw_deg) == (0, 72)
    assert "straight down" in camera.notes[0]
    assert camera_of(GimbalPitchDegree="+0.00", GimbalYawDegree="+72.0").tilt_deg == 90


@pytest.mark.parametrize(("flag", "error_m"), [(50, 0.04), (34, 0.5), (16, 2.5), (0, 2.5)])
def test_only_an_rtk_fix_is_good_to_centimetres(camera_of, flag, error_m):
    assert camera_of(gps=SOUTH_WEST, RtkFlag=flag).position.error_m == error_m


def test_no_fix_is_no_position(camera_of):
    zeros = SOUTH_WEST | {"GPSLatitude": (0.0, 0.0, 0.0), "GPSLongitude": (0.0, 0.0, 0.0)}
    assert camera_of(gps=zeros).position is None


@pytest.mark.parametrize(
    ("yaw", "roll", "top"), [(0, 0, (0, 1)), (90, 0, (1, 0)), (-90, 180, (1, 0))]
)
def test_the_top_of_the_frame_lies_along_the_heading(camera_of, yaw, roll, top):
    camera = camera_of(GimbalYawDegree=yaw, GimbalRollDegree=roll)
    focal_px = camera.lens.focal_px
    seen = camera.offsets([(342, 228 - focal_px), (342 + focal_px, 228)])
    np.testing.assert_allclose(seen, [top, (top[1], -top[0])], atol=1e-9)


def test_a_raised_camera_looks_ahead(camera_of):
    seen = camera_of(GimbalPitchDegree=-80).offsets([(342, 228)])
    np.testing.assert_allclose(seen, [(0, math.tan(math.radians(10)))], atol=1e-9)


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pixel_sees_the_same_ground_in_every_orientation(tmp_path, orientation, suffix):
    path = write_tagged(tmp_path / f"a.{suffix}", orientation=orientation)
    marked = Image.new("L", (684, 456))
    marked.putpixel((100, 30), 255)
    marked.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(marked)
    camera = read_camera(path)
    assert camera.size == upright.size
    seen = camera.offsets([np.add(upright.getbbox()[:2], 0.5)])
    np.testing.assert_allclose(seen * camera.lens.focal_px, [(100.5 - 342, 228 - 30.5)], atol=1e-6)


@given(st.floats(-0.95, 0.95), st.floats(-0.63, 0.63))
def test_undistortion_inverts_opencvs_projection(x, y):
    matrix = np.array([(3650, 0, 2730), (0, 3650, 1850), (0, 0, 1.0)])
    still = np.zeros(3)
    pixel, _ = cv2.projectPoints(np.array([(x, y, 1.0)]), still, still, matrix, DISTORTION)
    lens = Lens(3650, (2730, 1850), distortion=DISTORTION)
    np.testing.assert_allclose(lens.undistort(pixel.reshape(1, 2)), [(x, y)], atol=3e-4)


NAMES = [
    *("Orientation", "FocalLength", "FocalLengthIn35mmFilm", "DigitalZoomRatio", "RtkFlag"),
    *("RelativeAltitude", "LRFTargetDistance", "GimbalPitchDegree", "DateTimeOriginal"),
    *("GpsLatitude", "GpsLongitude", "GPSLatitude", "GPSLatitudeRef", *CALIBRATION, *FULL_SIZE),
]
JUNK = st.floats() | st.text(max_size=5) | st.binary(max_size=3) | st.tuples(st.floats())


@given(st.dictionaries(st.sampled_from(NAMES), JUNK))
def test_junk_in_tags_gives_a_finite_area_or_none(junk):
    values = {"Model": "FC3411", "RelativeAltitude": "3", **AIR_2S} | junk
    camera = camera_from_tags(Tags(Size(684, 456), values))
    area_m2 = photo_scale(camera, ScaleOptions(canopy_height_m=1)).area_m2
    assert area_m2 is None or 0 < area_m2 < math.inf
