"""Projects' cameras: against poses that the tests write, and against real files."""

import json
import shutil
import zipfile
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
import project_files as files
import pytest
from hypothesis import given
from hypothesis import strategies as st
from project_files import Shot
from pyproj import Geod, Transformer
from tagged import AIR_2S, read_camera, write_tagged

from paddycount.errors import InputError, UsageError
from paddycount.imagery.attitude import attitude_of
from paddycount.imagery.camera import Camera, Position
from paddycount.imagery.discover import discover
from paddycount.imagery.projects.matching import solved_cameras
from paddycount.imagery.projects.reading import read_project
from paddycount.simulate.pinhole import camera_axes
from paddycount.simulate.trial import degrees

NOON = datetime(2025, 9, 10, 12)


def shot(label, east=0.0, **others):
    lens = {"centre_px": (488.0, 311.0), "distortion": (-0.2, 0.08, 0.004, -0.002, -0.02)}
    return Shot(label, np.array([east, 1, 3.0]), camera_axes(2, 0.1, -0.05), **lens | others)


def photo(folder, name, east=None, size=(240, 160), day=None, **tags):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    if east is not None:
        tags["GpsLongitude"], tags["GpsLatitude"] = degrees(east + 1.4, 0.3)  # plain GPS's error
    exif = AIR_2S | ({"DateTimeOriginal": f"2025:09:{day} 12:00:00"} if day else {})
    write_tagged(folder / name, size, exif=exif, **tags)


def solve(folder, *projects):
    return solved_cameras(projects, discover([folder]).sources)


def easts(cameras):
    return {
        name: round((camera.position.longitude - files.LON) / (degrees(1, 0)[0] - files.LON))
        for name, camera in cameras.items()
    }


def miss_px(camera, pixel, place):
    """The angle between a pixel's ray and the way to a longitude, latitude and elevation."""
    start = camera.position
    azimuth, _, length = Geod(ellps="WGS84").inv(start.longitude, start.latitude, *place[:2])
    bearing = np.radians(azimuth)
    way = np.array(
        [length * np.sin(bearing), length * np.cos(bearing), camera.elevation_m - place[2]]
    )
    ray = camera.rays([pixel])[0]
    return camera.lens.focal_px * np.linalg.norm(
        way / np.linalg.norm(way) - ray / np.linalg.norm(ray)
    )


VARIANTS = [
    *(partial(files.blocks_exchange, srs=srs) for srs in ("EPSG:4978", "EPSG:4326", files.UTM.srs)),
    partial(files.blocks_exchange, srs="EPSG:4326", level=True),
    partial(files.blocks_exchange, y_up=True),
]


@pytest.mark.parametrize("write", files.WRITERS + VARIANTS)
def test_each_format_gives_the_rays_of_a_resized_photo(tmp_path, write):
    shots = [shot("a.JPG"), shot("b.JPG", 40)]
    for name in ("a.JPG", "b.JPG"):
        photo(tmp_path / "card", name)
    cameras, notes = solve(tmp_path / "card", write(tmp_path / "project", shots))
    assert notes == []
    for true in shots:
        camera = Camera.from_json(json.loads(json.dumps(cameras[true.label].to_json())))
        points = true.position + np.array([(0.7, 0.5, -2), (-0.9, 0.2, -2), (0.1, -1, -2.5)])
        for point, pixel in zip(points, true.pixels(points), strict=True):
            place = (*degrees(*point[:2]), camera.elevation_m + point[2] - true.position[2])
            assert miss_px(camera, pixel / 4, place) < 0.1
        assert camera.elevation_m == pytest.approx(files.SITE_M + 3, abs=0.02)


def test_bentleys_angles_give_the_matrix_that_its_guide_pairs_them_with(tmp_path):
    path = files.blocks_exchange(tmp_path, [shot("a.jpg")])
    before, _, rest = path.read_text("utf-8").partition("<Rotation>")
    angles = "<Omega>179.652347</Omega><Phi>0.049856</Phi><Kappa>179.906547</Kappa>"
    path.write_text(f"{before}<Rotation>{angles}{rest[rest.index('</Rotation>') :]}", "utf-8")
    axes = read_project(path)[0].cameras[0].axes
    np.testing.assert_allclose(axes[2], (0.00087016, -0.00606765, -0.99998121), atol=1e-7)
    np.testing.assert_allclose(axes[0], (-0.99999829, -0.00163632, -0.00086024), atol=1e-7)


@pytest.mark.parametrize("write", [files.metashape_export, files.blocks_exchange])
def test_unaligned_and_absent_photos_are_named(tmp_path, write):
    for name in ("a.JPG", "b.JPG", "c.JPG"):
        photo(tmp_path / "card", name)
    project = write(tmp_path, [shot("A"), replace(shot("b"), position=None), shot("gone")])
    cameras, notes = solve(tmp_path / "card", project)
    assert list(cameras) == ["a.JPG"]
    assert notes == ["Not aligned in the project: b.JPG.", "Not in the project: c.JPG."]


@pytest.mark.parametrize("write", [files.metashape_project, files.blocks_exchange])
def test_a_repeated_name_is_told_by_its_folder(tmp_path, write):
    names = {"100MEDIA/a.JPG": 0, "101MEDIA/a.JPG": 1}
    for name in names:
        photo(tmp_path / "card", name)
    project = write(tmp_path, [shot(name, east) for name, east in reversed(names.items())])
    assert easts(solve(tmp_path / "card", project)[0]) == names


def test_a_repeated_bare_label_is_told_by_gps_or_else_refused(tmp_path):
    names = {"100MEDIA/a.JPG": 1, "101MEDIA/a.JPG": 0, "102MEDIA/a.JPG": 2}
    project = files.metashape_export(tmp_path, [shot("a", east) for east in range(3)])
    for name, east in names.items():
        photo(tmp_path / "card", name, east)
        photo(tmp_path / "bare", name)
    assert easts(solve(tmp_path / "card", project)[0]) == names
    with pytest.raises(InputError, match="more than one photo or camera is named a"):
        solve(tmp_path / "bare", project)


def test_one_route_on_two_days_is_never_mixed(tmp_path):
    for day in (10, 19):
        photo(tmp_path / f"all/{day}", "a.JPG", 0, day=day)
    with pytest.raises(InputError, match="nothing tells which"):
        solve(tmp_path / "all", files.pix4d(tmp_path / "undated", [shot("a.JPG")]))
    dated = files.odm_folder(tmp_path / "dated", [shot("a.JPG", taken_at=NOON)])
    assert list(solve(tmp_path / "all", dated)[0]) == ["10/a.JPG"]
    beside = [files.pix4d(tmp_path / f"all/{d}/p", [shot("a.JPG", d - 9)]) for d in (10, 19)]
    assert easts(solve(tmp_path / "all", *beside)[0]) == {"10/a.JPG": 1, "19/a.JPG": 10}


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        (shot("z.JPG"), "it aligns z.JPG, and the inputs are a.JPG"),
        (shot("a.JPG", 500), "a.JPG lies 499 m from its GPS"),
        (shot("a.JPG", taken_at=NOON), "a.JPG is of 2025-09-10 in the project, and 2025-09-19"),
        (shot("a.JPG", size=(960, 720)), "a.JPG is 960 × 720 px in the project"),
    ],
)
def test_a_project_of_other_photos_is_refused(tmp_path, listed, cause):
    photo(tmp_path / "card", "a.JPG", 0, day=19)
    with pytest.raises(InputError, match=f"is of other photos: {cause}"):
        solve(tmp_path / "card", files.odm_folder(tmp_path / "project", [listed]))


def test_local_coordinates_are_refused_in_each_format(tmp_path):
    photo(tmp_path / "card", "a.JPG")
    local, shots = 'LOCAL_CS["Local Coordinates (m)"]', [shot("a.JPG")]
    odm = files.opensfm(tmp_path, shots)
    odm.write_text(odm.read_text().replace("reference_lla", "other"))
    (files.pix4d(tmp_path / "p", shots) / "1_initial/params/trial_wkt.prj").write_text(local)
    others = (
        files.metashape_export(tmp_path, shots, local),
        files.blocks_exchange(tmp_path, shots, ""),
    )
    for project in (odm, tmp_path / "p", *others):
        with pytest.raises(InputError, match="in local coordinates"):
            solve(tmp_path / "card", project)


def test_what_is_missing_is_named(tmp_path):
    with pytest.raises(UsageError, match="no such file"):
        read_project(tmp_path / "nothing")
    with pytest.raises(InputError, match="holds no project"):
        read_project(tmp_path)
    (files.pix4d(tmp_path, [shot("a.JPG")]) / "1_initial/params/trial_wkt.prj").unlink()
    with pytest.raises(InputError, match=r"trial_wkt\.prj is missing"):
        read_project(tmp_path)
    psx = files.metashape_project(tmp_path, [shot("a.JPG")])
    shutil.rmtree(tmp_path / "trial.files")
    with pytest.raises(InputError, match=r"keep the \.files folder"):
        read_project(psx)


def test_a_strangers_files_are_read_within_limits(tmp_path, monkeypatch):
    path = tmp_path / "a.psx"
    for text, cause in {
        '<!DOCTYPE d [<!ENTITY a "aaaa">]><document>&a;</document>': "Entities",
        '<document path="../elsewhere.zip"/>': "outside the project's folder",
    }.items():
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            read_project(path)
    monkeypatch.setattr("paddycount.imagery.projects.documents.MAX_XML_BYTES", 1 << 20)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.xml", f"<document>{' ' * (2 << 20)}</document>")
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_project(path)


@pytest.mark.parametrize(
    "write", [files.opensfm, files.metashape_export, files.pix4d, files.blocks_exchange]
)
def test_a_damaged_project_gives_a_message_or_a_finite_camera(tmp_path, write):
    photo(tmp_path / "card", "a.JPG")
    project = write(tmp_path / "project", [shot("a.JPG")])
    path = project if project.is_file() else next(project.rglob("*.txt"))
    whole, images = path.read_bytes(), discover([tmp_path / "card"]).sources

    @given(st.integers(0, len(whole)), st.integers(0, 40), st.sampled_from([b"", b"0", b"e999"]))
    def check(start, length, filler):
        path.write_bytes(whole[:start] + filler + whole[start + length :])
        try:
            [camera] = solved_cameras([project], images)[0].values()
        except InputError as error:
            assert str(tmp_path) in str(error)
        else:
            assert np.isfinite([camera.elevation_m, *camera.rays([(1, 1)])[0]]).all()

    check()


@pytest.mark.parametrize("maker", ["odm", "metashape", "pix4d", "terra"])
def test_real_projects_put_known_points_on_their_pixels(shared_data, tmp_path, maker):
    folder = shutil.copytree(shared_data / "real-files/projects" / maker, tmp_path / maker)
    folder.chmod(0o755)
    (folder / "l1_wkt.prj").write_text("EPSG:21781")
    for project in json.loads((folder / "expected.json").read_text())["projects"]:
        [alignment] = read_project(folder / project["file"])
        is_local = "not georeferenced" in project["crs"]
        assert (alignment.frame is None) == is_local
        misses = []
        for point in project["points"] + project.get("markers", []):
            for name, pixel in (point.get("pixels") or point["measured"]).items():
                [listed] = [c for c in alignment.cameras if f"/{name}" in f"/{c.label}"]
                pixel = np.add(pixel, 0.5 * (maker in ("odm", "terra")))  # from a pixel's middle
                misses.append(real_miss_px(alignment.frame, listed, pixel, point["xyz"], project))
        # Terra's are measured pixels, so they hold the adjustment's own residuals.
        assert (np.sqrt(np.mean(np.square(misses))) if maker == "terra" else max(misses)) < 0.7
        assert set(project.get("unaligned", ())) <= set(alignment.unaligned)
        print(project["file"], len(misses), "points; worst", max(misses), "px")


def real_miss_px(frame, listed, pixel, xyz, project):
    xyz = np.array([xyz])
    if frame is None:
        x, y, depth = listed.axes @ (xyz[0] - listed.centre)
        seen = listed.lens.undistort(pixel[None])[0]
        return listed.lens.focal_px * np.linalg.norm(seen - (x / depth, y / depth))
    crs = project["crs"][:10].strip()
    if crs == "EPSG:4326":
        place = xyz[0]
    elif crs.startswith("EPSG"):
        on_map = Transformer.from_crs(crs, 4326, always_xy=True).transform(*xyz[0, :2])
        place = (*on_map, frame.locate(xyz - frame.origin)[0, 2])
    else:
        place = frame.locate(xyz)[0]
    [(longitude, latitude, elevation_m)], [axes] = frame.level(
        listed.centre[None], listed.axes[None]
    )
    angles = dict(zip(("yaw_deg", "pitch_deg", "roll_deg"), attitude_of(axes), strict=True))
    position = Position(latitude, longitude)
    camera = Camera(
        listed.size, lens=listed.lens, position=position, elevation_m=elevation_m, **angles
    )
    return miss_px(camera, pixel, place)


def test_real_photos_find_their_cameras(shared_data):
    project = shared_data / "real-files/projects/odm/toufeng"
    cameras, notes = solve(project / "images", project)
    assert (len(cameras), notes) == (4, [])
    for image in discover([project / "images"]).sources:
        solved, gps = cameras[image.name].position, read_camera(image.path).position
        *_, apart_m = Geod(ellps="WGS84").inv(
            solved.longitude, solved.latitude, gps.longitude, gps.latitude
        )
        assert apart_m < 0.06


def test_metashapes_groups_rigs_and_disabled_cameras(tmp_path):
    path = files.metashape_export(tmp_path, [shot("a"), shot("off", 1)])
    text = path.read_text().replace('label="off"', 'label="off" enabled="false"')
    sensor = text[text.index("<sensor ") : text.index("</sensor>")].replace('id="0"', 'id="1"')
    offset = "<location>0.1 0 0</location><rotation>0 -1 0 1 0 0 0 0 1</rotation></sensor>"
    slave = '<group label="rgb"><camera id="9" sensor_id="1" master_id="0" label="b"/></group>'
    text = text.replace("</sensors>", f"{sensor}{offset}</sensors>")
    path.write_text(text.replace("</cameras>", f"{slave}</cameras>"))
    [alignment] = read_project(path)
    master, slave = alignment.cameras
    assert (slave.label, alignment.unaligned) == ("rgb/b", ["off"])
    np.testing.assert_allclose(master.axes @ (slave.centre - master.centre), (0.1, 0, 0), atol=1e-6)
    np.testing.assert_allclose(slave.axes[0], master.axes[1], atol=1e-9)
