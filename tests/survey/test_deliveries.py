"""Imagery as pipelines and drones deliver it, through the command."""

import shutil

import numpy as np
import project_files as files
import pytest
import rasterio
from PIL import Image
from survey.dots import YELLOW, dots, read_table, save_mosaic
from tagged import write_tagged

import paddycount
from paddycount.simulate.pinhole import camera_axes
from paddycount.simulate.trial import degrees
from paddycount.survey.folder import open_store, read_survey
from paddycount.survey.reopening import reopen
from paddycount.survey.results import rewrite

pytestmark = pytest.mark.usefixtures("detector")

GSD_M, RANGE_M, SIZE = 0.002, 0.9, (684, 456)


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """Six photos of a flat field of dots, whose GPS is 1.5 m off; their true poses; two plots."""
    folder, rng = tmp_path_factory.mktemp("flown"), np.random.default_rng(0)
    texture = Image.fromarray(rng.integers(20, 110, (150, 240, 3), np.uint8))
    field = np.array(texture.resize((1200, 750), Image.Resampling.BILINEAR))
    places = np.mgrid[25:1200:50, 25:750:50].reshape(2, -1).T
    for x, y in places + rng.integers(-10, 10, places.shape):
        field[y - 5 : y + 5, x - 5 : x + 5] = YELLOW
    (folder / "card").mkdir()
    shots = []
    for number, (left, top) in enumerate((x, y) for y in (0, 294) for x in (0, 258, 516)):
        position = np.array([(left + 342) * GSD_M, -(top + 228) * GSD_M, 1.8])
        gps = degrees(*position[:2] + rng.normal(1.5, 0.1, 2))
        path = write_tagged(
            folder / f"card/{number}.jpg",
            RelativeAltitude=1.8,
            GpsLongitude=gps[0],
            GpsLatitude=gps[1],
        )
        with Image.open(path) as tagged:
            tags = {name: tagged.info[name] for name in ("exif", "xmp")}
        Image.fromarray(field[top : top + 456, left : left + 684]).save(path, quality=90, **tags)
        shots.append(
            files.Shot(path.name, position, camera_axes(0), SIZE, RANGE_M / GSD_M, (342, 228))
        )
    corners = [degrees(*corner) for corner in ((0.2, -0.2), (2.2, -0.2), (2.2, -1.2))]
    plots = paddycount.lay_out_plots(corners, paddycount.number_plots(1, 2), crs="EPSG:4326")
    paddycount.write_plots(folder / "plots.geojson", plots)
    return folder, shots


def plot_counts(out):
    return [row["count"] for row in read_table(out / "plots.csv")]


@pytest.mark.parametrize(
    "write", [files.odm_folder, files.metashape_project, files.pix4d, files.blocks_exchange]
)
def test_a_project_gives_plots_to_a_flight_without_rtk(command, flown, out, tmp_path, write):
    folder, shots = flown
    project = write(tmp_path / "project", shots)
    arguments = "--cameras", project, "--plots", folder / "plots.geojson"
    status, printed = command(folder / "card", "--out", out, *arguments)
    assert (status, plot_counts(out)) == (0, ["100", "100"]), printed
    for row in read_table(out / "counts.csv"):
        assert float(row["area_m2"]) == pytest.approx(684 * 456 * GSD_M**2, rel=0.03)


def test_a_run_keeps_its_cameras_for_the_same_photos_until_told(command, flown, out, tmp_path):
    folder, shots = flown
    card = shutil.copytree(folder / "card", tmp_path / "card")
    project = files.metashape_export(tmp_path, shots)
    paddycount.count(card, out, cameras=project, plots=folder / "plots.geojson")
    project.unlink()
    assert [plot.count for plot in rewrite(out).plots] == [100, 100]

    (card / "0.jpg").rename(card / "renamed.jpg")
    write_tagged(card / "0.jpg")
    assert "Kept the project's cameras of 6 photos" in command(card, "--out", out)[1]
    assert plot_counts(out) == ["100", "100"]
    with open_store(out) as store:
        assert {"renamed.jpg", "0.jpg"} & store.cameras().keys() == {"renamed.jpg"}
    command(card, "--out", out, "--cameras", "none")
    assert plot_counts(out) == ["", ""]


def test_a_project_of_other_photos_fails_before_the_counting(command, flown, out, tmp_path):
    folder, shots = flown
    project = files.pix4d(tmp_path, files.relabelled(shots, "IMG_{}".format))
    status, printed = command(folder / "card", "--out", out, "--cameras", project)
    assert (status, "is of other photos" in printed, out.exists()) == (1, True, False)
    assert command(folder / "card", "--out", out, "--cameras", project, "--watch")[0] == 2


def test_a_mosaic_that_is_too_coarse_points_to_its_photos(command, out, tmp_path):
    coarse = save_mosaic(tmp_path / "coarse.tif", dots(16), gsd_mm=50)
    assert "--cameras" in command(coarse, "--out", out)[1]


def test_tiles_count_as_the_whole_though_their_seams_cut_panicles(command, out, tmp_path):
    pixels = dots(200, 800, 400)
    pixels[:, 600:] = 0
    (tmp_path / "tiles").mkdir()
    with rasterio.open(save_mosaic(tmp_path / "whole.tif", pixels)) as whole:
        a, _, west, _, e, north = whole.transform[:6]
        for left, top in np.mgrid[:800:100, :400:100].reshape(2, -1).T.tolist():
            place = rasterio.Affine(a, 0, west + a * left, 0, e, north + e * top)
            profile = whole.profile | {"width": 100, "height": 100, "transform": place, "nodata": 0}
            with rasterio.open(tmp_path / f"tiles/t_{left}_{top}.tif", "w", **profile) as tile:
                tile.write(whole.read(window=((top, top + 100), (left, left + 100))))
    status, printed = command(tmp_path / "tiles", "--out", out)
    [row] = read_table(out / "counts.csv")
    assert (status, row["image"], row["count"]) == (0, "t_*.tif", "150"), printed
    with open_store(out) as store:
        [image] = read_survey(store).images
    with reopen(image.path, image.result) as mosaic:
        assert mosaic.size == (800, 400)


def test_a_video_gets_advice(command, out, tmp_path):
    (tmp_path / "DJI_0001.MP4").touch()
    status, printed = command(tmp_path / "DJI_0001.MP4", "--out", out)
    assert (status, "ffmpeg" in printed) == (2, True)
