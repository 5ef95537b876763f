import subprocess
import sys

import pytest
from PIL import Image
from tagged import AIR_2S, read_camera, write_tagged

from paddycount.errors import UsageError
from paddycount.mapping.scale import Range, ScaleOptions, photo_scale

AREA_AT_1_M = 13.19 * 8.79 / 8.4**2  # the Air 2S's sensor over its focal length
FOCAL_PX = 8.4 / 13.19 * 684


@pytest.fixture
def scale_of(tmp_path):
    def scale(options=None, *size, **tags):
        camera = read_camera(write_tagged(tmp_path / "a.jpg", *size, **tags))
        return photo_scale(camera, ScaleOptions(**options or {}))

    return scale


@pytest.mark.parametrize(
    ("options", "tags", "source"),
    [
        ({"gsd_mm": 2000 / FOCAL_PX, "distance_m": 9}, {}, "gsd"),
        ({"distance_m": 2}, {"LRFTargetDistance": 9}, "distance"),
        ({"canopy_height_m": 0.2}, {"LRFTargetDistance": 2, "LRFStatus": "Normal"}, "laser"),
        (
            {"canopy_height_m": 1},
            {"LRFTargetDistance": 9, "LRFStatus": "TooClose"},
            "canopy-height",
        ),
    ],
)
def test_each_source_gives_the_area_at_the_canopy(scale_of, options, tags, source):
    scale = scale_of(options, **tags)
    assert (scale.source, scale.no_area, scale.no_count) == (source, None, None)
    assert scale.area_m2 == pytest.approx(4 * AREA_AT_1_M, rel=0.001)
    density, low, high = scale.densities(1000)
    assert low < density == 1000 / scale.area_m2 < high


def test_a_range_from_overlap_replaces_the_altitude_but_not_the_users_word(tmp_path):
    camera, measured = read_camera(write_tagged(tmp_path / "a.jpg")), Range(2, 0.03, "overlap")
    scale = photo_scale(camera, ScaleOptions(), measured)
    assert (scale.source, scale.area_m2) == ("overlap", pytest.approx(4 * AREA_AT_1_M, rel=0.001))
    assert photo_scale(camera, ScaleOptions(distance_m=3), measured).source == "distance"


def test_altitude_alone_at_3_m_gives_bounds_and_advice(scale_of):
    scale = scale_of()
    density, low, high = scale.densities(1000)
    assert scale.area_m2 is density is None
    assert "--canopy-height" in scale.no_area
    for canopy_m in (0.4, 1.4):
        assert low < 1000 / (AREA_AT_1_M * (3 - canopy_m) ** 2) < high


def test_altitude_alone_is_enough_from_high_up(scale_of):
    scale = scale_of(None, (2736, 1824), RelativeAltitude=30)
    assert (scale.source, scale.area_m2) == ("altitude", pytest.approx(AREA_AT_1_M * 29**2, 0.02))
    assert 0.9 < scale.area_low_m2 / scale.area_m2 < scale.area_high_m2 / scale.area_m2 < 1.1


@pytest.mark.parametrize("altitude", [0.5, -2, None])
def test_no_usable_altitude_gives_no_area(scale_of, altitude):
    scale = scale_of({"canopy_height_m": 1}, RelativeAltitude=altitude)
    assert scale.densities(5) == (None, None, None)
    assert "--distance" in scale.no_area


def test_an_untagged_photo_needs_the_gsd(tmp_path):
    Image.new("RGB", (500, 400)).save(tmp_path / "a.png")
    camera = read_camera(tmp_path / "a.png")
    unknown = photo_scale(camera, ScaleOptions(distance_m=2))
    assert (unknown.area_m2, unknown.gsd_mm, unknown.no_count) == (None, None, None)
    assert "--gsd" in unknown.no_area
    assert photo_scale(camera, ScaleOptions(gsd_mm=2)).area_m2 == pytest.approx(0.8)


def test_a_cropped_or_zoomed_photo_has_no_density_and_a_reason(scale_of):
    cropped = scale_of({"distance_m": 2}, (500, 456))
    zoomed = scale_of({"distance_m": 2}, exif=AIR_2S | {"DigitalZoomRatio": 2.0})
    assert cropped.densities(5) == zoomed.densities(5) == (None, None, None)
    assert "cropped" in cropped.no_area
    assert "zoom" in zoomed.no_area


@pytest.mark.parametrize("options", [{"distance_m": 1.5}, {"gsd_mm": 2}])
def test_an_oblique_photo_is_counted_but_has_no_density(scale_of, options):
    scale = scale_of(options, GimbalPitchDegree=-60)
    assert (scale.densities(5), scale.no_count) == ((None, None, None), None)
    assert "oblique" in scale.no_area


def test_a_thermal_photo_gets_no_count(scale_of):
    scale = scale_of({"distance_m": 2}, ImageSource="InfraredCamera")
    assert scale.area_m2 is None
    assert "thermal" in scale.no_count


def test_zero_gimbal_angles_give_the_area_from_above_and_a_note(scale_of):
    scale = scale_of({"distance_m": 2}, GimbalPitchDegree=0)
    assert scale.area_m2 == pytest.approx(4 * AREA_AT_1_M, rel=0.001)
    assert "straight down" in scale.notes[0]


def test_imagery_is_refused_only_when_known_to_be_coarse(scale_of):
    assert scale_of({"gsd_mm": 5}).no_count is None
    coarse = scale_of({"gsd_mm": 5.5})
    assert "5.5 mm/px" in coarse.no_count
    assert coarse.area_m2 is not None
    assert scale_of(RelativeAltitude=3.2).no_count is None  # 5.3 mm/px, but perhaps 3.9
    assert "too coarse" in scale_of(RelativeAltitude=4).no_count
    assert "too coarse" in scale_of(None, (500, 456), RelativeAltitude=60).no_count  # cropped


@pytest.mark.parametrize(
    "options",
    [{"gsd_mm": 0}, {"gsd_mm": float("nan")}, {"distance_m": -2}, {"canopy_height_m": 90}],
)
def test_impossible_options_are_refused(options):
    with pytest.raises(UsageError, match="got"):
        ScaleOptions(**options)


def test_scale_loads_no_heavy_library():
    heavy = "{'scipy', 'shapely', 'pyproj', 'rasterio'}"
    code = f"import sys, paddycount.mapping.scale; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_real_photos(shared_data):
    def real(pattern):
        camera = read_camera(next((shared_data / "real-files").glob(pattern)))
        return camera, photo_scale(camera, ScaleOptions())

    halved, halved_scale = real("dji-flight/DJI_0024.JPG")
    assert 1157 < halved.lens.focal_px < 1236
    assert halved_scale.area_m2 == pytest.approx(real("dji-originals/*")[1].area_m2)
    assert "too coarse" in halved_scale.no_count
    assert "cropped" in real("odd-photos/AWPE*")[1].no_area
    assert "thermal" in real("odd-photos/H20N*")[1].no_count
    oblique, oblique_scale = real("odd-photos/*.tif")
    assert "oblique" in oblique_scale.no_area
    assert (oblique.position.longitude, oblique.position.error_m) == (120.95147418, 0.04)
    assert oblique.lens.focal_px == pytest.approx(3654 / 4, rel=0.001)
