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
from tagged import AIR_2S, DOWN, read_camera, write_tagged

from paddycount.imagery.attitude import Attitude, attitude_of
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


@pytest.mark.parametrize(
    ("flag", "error_m"), [(50, 0.04), (49, 0.5), (34, 0.5), (32, 0.5), (16, 2.5), (0, 2.5)]
)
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
    *(
        "GpsLatitude",
        "GpsLongitude",
        "GPSLatitude",
        "GPSLatitudeRef",
        "DewarpFlag",
        "Camera:Pitch",
        "GPSXYAccuracy",
    ),
    *(*CALIBRATION, *FULL_SIZE),
]
JUNK = st.floats() | st.text(max_size=5) | st.binary(max_size=3) | st.tuples(st.floats())


@given(st.dictionaries(st.sampled_from(NAMES), JUNK))
def test_junk_in_tags_gives_a_finite_area_or_none(junk):
    values = {"Model": "FC3411", "RelativeAltitude": "3", **AIR_2S} | junk
    camera = camera_from_tags(Tags(Size(684, 456), values))
    area_m2 = photo_scale(camera, ScaleOptions(canopy_height_m=1)).area_m2
    assert area_m2 is None or 0 < area_m2 < math.inf


def area_at(camera, distance_m=5):
    return photo_scale(camera, ScaleOptions(distance_m=distance_m))


def other_maker(camera_of, **tags):
    return camera_of(**dict.fromkeys(DOWN) | tags)


@pytest.mark.parametrize("as_elements", [False, True])
@pytest.mark.parametrize(
    ("tags", "tilt_deg"),
    [
        ({"drone-parrot:CameraPitchDegree": "-45.0", "drone-parrot:CameraYawDegree": "90"}, 45),
        ({"drone-parrot:CameraPitchDegree": "-89.0", "drone-parrot:CameraYawDegree": "90"}, 1),
        ({"Camera:Pitch": "45.0", "Camera:Yaw": "90"}, 45),
        ({"Camera:Pitch": "0", "Camera:Yaw": "90", "DLS:Pitch": "30"}, 0),
    ],
)
def test_other_makers_angles_are_read(camera_of, tags, tilt_deg, as_elements):
    camera = other_maker(camera_of, as_elements=as_elements, **tags)
    middle, above = camera.offsets([(342, 228), (342, 200)])
    np.testing.assert_allclose(middle, (math.tan(math.radians(tilt_deg)), 0), atol=1e-9)
    assert above[0] > middle[0]
    scale = area_at(camera)
    assert (scale.area_m2 is None, scale.notes) == (tilt_deg > 15, ())


def test_an_airframe_that_banks_right_looks_left(camera_of):
    camera = other_maker(camera_of, **{"Camera:Pitch": 0, "Camera:Yaw": 0, "Camera:Roll": 20})
    np.testing.assert_allclose(camera.offsets([(342, 228)]), [(-0.36397, 0)], atol=1e-5)
    assert camera.tilt_deg == pytest.approx(20)


@given(st.floats(-180, 180), st.floats(-90, 90), st.floats(-180, 180))
def test_axes_give_back_an_attitude_with_the_same_axes(yaw, pitch, roll):
    axes = Attitude(yaw, pitch, roll).axes()
    np.testing.assert_allclose(attitude_of(axes).axes(), axes, atol=1e-9)


@pytest.mark.parametrize(("text", "metres"), [("11485529/262144", 43.8138), ("1/0", None)])
def test_xmp_fractions_are_read(camera_of, text, metres):
    camera = camera_of(RelativeAltitude=None, **{"Camera:AboveGroundAltitude": text})
    assert camera.altitude_m == pytest.approx(metres, abs=1e-4)


@pytest.mark.parametrize(
    ("stated", "error_m"), [("0.02", 0.04), ("1/10", 0.5), ("0.4", 2.5), ("5", 10), ("0", 2.5)]
)
def test_a_stated_accuracy_tells_the_kind_of_solution(camera_of, stated, error_m):
    camera = camera_of(gps=SOUTH_WEST, **{"Camera:GPSXYAccuracy": stated})
    assert camera.position.error_m == error_m


@pytest.mark.parametrize("exif", [{"FocalLength": 5.74}, {"FocalLengthIn35mmFilm": 40}])
def test_a_phantom_4_multispectral_frame_is_not_cropped(camera_of, exif):
    camera = camera_of((1600, 1300), model="FC6360", exif=exif)
    assert area_at(camera).area_m2 == pytest.approx(4.8 * 3.9 * (5 / 5.74) ** 2, rel=0.01)
    assert camera_of((1600, 1300)).lens is None


MAVIC_3E = {"FocalLength": 12.29, "FocalLengthIn35mmFilm": 24}
MAVIC_3E_DESIGN = {
    "CalibratedFocalLength": 3725.151611,
    "CalibratedOpticalCenterX": 2640,
    "CalibratedOpticalCenterY": 1978,
}
MAVIC_3E_DEWARP = {
    "DewarpData": "2022-06-08;3713.29,3713.29,7.02,-8.72,"
    "-0.11257524,0.01487443,-0.00008572,0.0000001,-0.02706411"
}


@pytest.mark.parametrize(
    ("model", "width", "tags", "within"),
    [
        ("M3E", 5280, MAVIC_3E_DESIGN, 0.005),
        ("M3E", 5280, {}, 0.005),
        ("other", 5280, MAVIC_3E_DEWARP, 0.005),
        ("other", 1320, MAVIC_3E_DEWARP, 0.06),  # an editor rewrote the size
        ("other", 5280, MAVIC_3E_DESIGN, 0.2),
    ],
)
def test_a_photo_that_is_not_dewarped_sees_more_ground(camera_of, model, width, tags, within):
    exif = MAVIC_3E | {"ExifImageWidth": width, "ExifImageHeight": width * 3956 // 5280}
    scale = area_at(camera_of((1320, 989), model=model, exif=exif, DewarpFlag=0, **tags))
    assert scale.area_m2 == pytest.approx(44.1, rel=within)
    assert scale.area_low_m2 < 44.1 < scale.area_high_m2


def test_a_tele_camera_does_not_get_the_wide_ones_distortion(camera_of):
    exif = {"FocalLengthIn35mmFilm": 162}
    lens = camera_of((400, 300), model="M3E", exif=exif, DewarpFlag=0).lens
    assert (lens.distortion, lens.distortion_error < 0.01) == ((), True)
