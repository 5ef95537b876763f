import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image
from survey.dots import counts, dot_centres, dots, read_table, save_dots, tables

import paddycount

pytestmark = pytest.mark.usefixtures("detector")


def test_photos_with_no_scale_get_counts_and_advice(command, card, out):
    status, printed = command(card, "--out", out)
    rows = read_table(out / "counts.csv")
    assert status == 0
    assert list(rows[0])[:8] == [
        *("image", "count", "area_m2", "density_per_m2", "density_low", "density_high"),
        *("scale_source", "status"),
    ]
    assert [(row["image"], row["count"], row["status"]) for row in rows] == [
        (f"{n}.jpg", str(n), "ok") for n in (3, 5, 7)
    ]
    assert {row["area_m2"] + row["density_per_m2"] + row["scale_source"] for row in rows} == {""}
    assert "Supply --gsd" in printed
    assert "No total" in printed
    assert "5.jpg" in (out / "report.html").read_text(encoding="utf-8")


def test_the_python_call_is_silent_and_gives_densities(card, out, capfd, detector):
    run = paddycount.count(str(card), str(out), gsd=2)
    assert capfd.readouterr() == ("", "")
    assert isinstance(run, paddycount.Run)
    area_m2 = 0.64 * 0.48
    assert [row.density_per_m2 * area_m2 for row in run.images] == pytest.approx([3, 5, 7])
    assert run.density.per_m2 == pytest.approx(5 / area_m2)
    assert run.total is None
    assert len(run.detections("5.jpg")) == 5
    assert run.images[0].pictures()[0].boxes.shape == (3, 4)
    described = json.loads((out / "run.json").read_text())
    assert described["model"]["sha256"] == detector.model.sha256
    assert (described["format"], described["version"]) == (1, paddycount.__version__)
    assert described["settings"]["gsd_mm"] == 2


@pytest.mark.parametrize("gsd", [0.5, 1.3, 2, 5])
def test_boxes_are_in_upright_full_size_pixels_at_any_zoom(tmp_path, out, gsd):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(dots(11))).save(tmp_path / "a.jpg", quality=95, exif=exif)
    paddycount.count(tmp_path / "a.jpg", out, gsd=gsd)
    rows = read_table(out / "detections.csv")
    assert list(rows[0]) == ["image", "x_min", "y_min", "x_max", "y_max", "score"]
    boxes = np.array([[float(cell) for cell in list(row.values())[1:5]] for row in rows])
    found = sorted(((boxes[:, :2] + boxes[:, 2:]) / 2).tolist(), key=lambda c: (c[1] // 40, c[0]))
    assert np.array(found) == pytest.approx(np.array(dot_centres(11)), abs=2.5)


def test_bad_photos_are_listed_and_the_rest_counted(command, card, out):
    (card / "empty.jpg").touch()
    (card / "cut.jpg").write_bytes((card / "7.jpg").read_bytes()[:-700])
    Image.fromarray(dots(4)).convert("L").convert("RGB").save(card / "grey.jpg")
    status, printed = command(card, "--out", out)
    rows = {row["image"]: row for row in read_table(out / "counts.csv")}
    assert status == 1
    assert rows["7.jpg"]["count"] == "7"
    for name, cause in {"empty.jpg": "empty", "cut.jpg": "truncated", "grey.jpg": "grey"}.items():
        assert rows[name]["count"] == ""
        assert cause in rows[name]["status"]
        assert name in printed
    save_dots(card / "cut.jpg", 9)
    command(card, "--out", out)
    assert counts(out)["cut.jpg"] == "9"


def test_a_blank_frame_counts_zero(tmp_path, out):
    Image.new("RGB", (300, 200), (90, 90, 90)).save(tmp_path / "a.jpg")
    [row] = paddycount.count(tmp_path / "a.jpg", out).images
    assert (row.count, row.status, row.warnings) == (0, "ok", ())


def test_too_coarse_is_read_but_not_counted(command, card, out, detector):
    status, printed = command(card, "--out", out, "--gsd", 12)
    assert status == 0
    assert "too coarse" in printed
    for row in read_table(out / "counts.csv"):
        assert row["count"] == row["density_per_m2"] == ""
        assert row["status"].startswith("too coarse")
    assert read_table(out / "detections.csv") == detector.runs == []


def test_odd_names_stay_text(tmp_path, command):
    names = ["=1+1.jpg", '100%d, "wet".jpg', "<b>x<.jpg", "été 水稻 1.jpg"]
    folder, out = tmp_path / "田 é", tmp_path / "résultat 水?#"
    for number, name in enumerate(names, start=1):
        save_dots(folder / name, number)
    assert command(folder, "--out", out)[0] == 0
    expected = {name.replace("=", "'="): str(n) for n, name in enumerate(names, start=1)}
    assert counts(out) == expected
    assert {row["image"] for row in read_table(out / "detections.csv")} == set(expected)
    assert "<b>x" not in (out / "report.html").read_text(encoding="utf-8")


def test_a_copy_of_a_photo_adds_to_no_total(tmp_path, out):
    original = save_dots(tmp_path / "card/100MEDIA/a.jpg", 6)
    shutil.copytree(original.parent, tmp_path / "card/backup")
    run = paddycount.count(tmp_path / "card", out, gsd=2)
    assert [(row.count, row.copy_of) for row in run.images] == [(6, None), (6, "100MEDIA/a.jpg")]
    assert run.total == 6


def test_transparent_pixels_have_no_area(tmp_path, out):
    rgba = np.dstack([dots(16), np.full((240, 320), 255, np.uint8)])
    rgba[:, 160:, 3] = 0
    Image.fromarray(rgba).save(tmp_path / "a.png")
    [row] = paddycount.count(tmp_path / "a.png", out, gsd=2).images
    assert (row.count, row.area_m2) == (8, pytest.approx(0.32 * 0.48))


def test_blur_is_flagged(tmp_path, out):
    texture = np.random.default_rng(0).integers(0, 130, (60, 80, 3), np.uint8)
    sharp = cv2.resize(texture, (320, 240), interpolation=cv2.INTER_NEAREST)
    Image.fromarray(cv2.GaussianBlur(sharp, (0, 0), 4)).save(tmp_path / "blurred.png")
    Image.fromarray(sharp).save(tmp_path / "sharp.png")
    blurred, sharp = paddycount.count(tmp_path, out).images
    assert "Blurred" in blurred.warnings[0]
    assert not sharp.warnings


def test_a_large_photo_gets_a_close_up_with_its_own_boxes(tmp_path, out):
    Image.fromarray(dots(750, 1200, 1000)).save(tmp_path / "a.jpg", quality=95)
    [row] = paddycount.count(tmp_path / "a.jpg", out).images
    overview, close_up = row.pictures()
    assert (len(overview.boxes), len(close_up.boxes)) == (750, 10 * 6)
    pixels = cv2.imdecode(np.frombuffer(close_up.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
    x, y = ((close_up.boxes[:, :2] + close_up.boxes[:, 2:]) / 2).astype(int).T
    assert (pixels[y, x, 0] > 180).all()


def test_progress_is_reported_when_asked(card, out):
    calls = []
    paddycount.count(card, out, progress=lambda done, total: calls.append((done, total)))
    assert calls == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_tables_do_not_depend_on_the_order_of_inputs(card, tmp_path):
    photos = sorted(card.iterdir())
    paddycount.count(photos, tmp_path / "a")
    paddycount.count(reversed(photos), tmp_path / "b")
    assert tables(tmp_path / "a") == tables(tmp_path / "b")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--gsd", "0"], "--gsd"),
        (["--gsd", "nan"], "--gsd"),
        (["--threshold", "0.1"], "--threshold"),
        (["--plot-buffer", "0.2"], "need --plots"),
        (["missing.jpg"], "no such file"),
    ],
)
def test_a_wrong_call_exits_2_and_writes_nothing(command, card, out, options, cause):
    status, printed = command(card, "--out", out, *options)
    assert (status, cause in printed, out.exists()) == (2, True, False)


def test_a_folder_with_no_images_is_a_wrong_call(command, tmp_path, out):
    assert command(tmp_path, "--out", out)[0] == 2


def test_the_shipped_model_counts_plain_photos_without_heavy_libraries(card, out):
    script = (
        "import sys, paddycount\n"
        "assert 'numpy' not in sys.modules\n"
        "assert paddycount.count(*sys.argv[1:], gsd=1.5).images[0].status == 'ok'\n"
        "heavy = {'torch', 'scipy', 'rasterio', 'shapely', 'pyproj', 'pyogrio', 'openpyxl'}\n"
        "assert not heavy & set(sys.modules), heavy & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, card, out], check=True)


def test_a_run_stands_for_its_folder_in_the_other_calls(card, out, tmp_path):
    run, panicle = paddycount.count(card, out, gsd=2), {"spikelets": 100, "filled": 0.8}
    by_run, by_folder = (
        paddycount.estimate_yield(given, grain_weight=25, visible_share=1, **panicle)
        for given in (run, out)
    )
    assert by_run.mean_t_ha == by_folder.mean_t_ha > 0
    with pytest.raises(paddycount.UsageError) as refusal:
        paddycount.export_checked(run, tmp_path / "windows")
    assert str(refusal.value).startswith(f"{out}: no window")
