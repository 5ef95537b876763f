import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from review.field import dot, field
from survey.dots import counts, read_table, save_mosaic

import paddycount
from paddycount.boxes import Detections
from paddycount.corrections.marks import Mark, corrected, differences
from paddycount.corrections.store import Grid
from paddycount.imagery.raster import Size
from paddycount.review.editing import Editor
from paddycount.review.windows import cell_window, window_at

FIRST = (0, 0, 256, 256)


def test_tables_and_report_follow_and_say_what_changed(user, out):
    user.box(new=dot(32, 224))
    user.box(new=dot(64, 64))
    user.box(old=dot(32, 32))
    user.box(old=dot(96, 32), new=[84, 20, 110, 44])
    user.check(FIRST)
    user.publish()
    row = read_table(out / "counts.csv")[0]
    assert [row[k] for k in ("count", "added", "removed", "checked_windows")] == [
        "73",
        "2",
        "1",
        "1",
    ]
    boxes = [r for r in read_table(out / "detections.csv") if r["image"] == "a.png"]
    assert sorted([float(v) for v in list(r.values())[1:5]] for r in boxes) == user.shown()
    assert "2 panicles added, 1 removed" in (out / "report.html").read_text()
    assert json.loads((out / "run.json").read_text())["summary"]["review"]["changes"]["added"] == 2
    assert not list(out.glob("kept-*"))


@pytest.mark.parametrize("again", [{"model": "other"}, {"threshold": 0.5}])
def test_corrections_survive_another_model_or_threshold(user, card, out, again):
    user.box(old=dot(32, 32))
    user.check(FIRST)
    as_left = user.shown(FIRST)
    user.box(new=[276, 212, 300, 238])  # on a dull dot, which the next count finds too
    user.box(old=dot(288, 32))
    paddycount.count(card, out, **again)
    assert user.shown(FIRST) == as_left and len(as_left) == 11
    assert len(user.shown((256, 0, 512, 256))) == 15
    assert counts(out) == {"a.png": str(11 + 15 + 4 * 16), "b.png": "16"}


def test_the_threshold_is_kept_until_a_count_is_given_its_own(user, card, out):
    assert list(user.get("counts?threshold=0.67").values()) == [72, 12]
    lowest = user.get("run")["lowest_threshold"]
    assert list(user.get(f"counts?threshold={lowest}").values()) == [96, 16]
    assert user.client.post("api/threshold", json={"value": 0.1}).status_code == 400
    user.post("threshold", {"value": 0.95})
    assert paddycount.count(card, out).images[0].count == 0
    assert paddycount.count(card, out, threshold=0.8).images[0].count == 72
    assert user.get("run")["threshold"] == 0.8


def test_undo_and_redo_outlive_the_server(user, open_review, out):
    states = [user.shown()]
    for old, new in ((None, dot(64, 64)), (dot(64, 64), dot(60, 128)), (dot(32, 32), None)):
        user.box(old, new)
        states.append(user.shown())
    later = open_review(out)
    for start, end in ((3, 2), (2, 1), (1, 0), (0, 1)):
        later.edit("step", start=start, end=end).raise_for_status()
        assert later.shown() == states[end]
    assert later.box(new=dot(128, 64))["last_step"] == 2
    assert later.shown() == sorted([*states[1], dot(128, 64)])


def test_two_tabs_add_up_and_stale_changes_are_refused(user, open_review, out):
    other, seen = open_review(out), user.shown(FIRST)
    user.box(new=dot(64, 64))
    other.box(old=dot(32, 32))
    assert user.shown() == other.shown() and len(user.shown()) == 72
    assert user.edit("box", old=dot(32, 32), new=dot(40, 40)).status_code == 409
    assert user.edit("check", at=[0, 0], seen=seen).status_code == 409
    assert user.edit("step", start=1, end=0).status_code == 409


def test_plots_follow_and_a_moved_mosaic_keeps_its_corrections(open_review, tmp_path):
    mosaic, out = save_mosaic(tmp_path / "m.tif", field()), tmp_path / "run"
    ring = [
        [500_000 + x, 3_500_000 - y]
        for x, y in ((0, 0), (0.51, 0), (0.51, 0.51), (0, 0.51), (0, 0))
    ]
    plot = {"properties": {"plot": "A"}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    crs = {"type": "name", "properties": {"name": "EPSG:32650"}}
    plots = tmp_path / "plots.geojson"
    plots.write_text(
        json.dumps(
            {"type": "FeatureCollection", "crs": crs, "features": [{"type": "Feature"} | plot]}
        )
    )
    assert paddycount.count(mosaic, out, plots=plots).plots[0].count == 12
    user = open_review(out)
    user.box(new=dot(32, 224))
    user.publish()
    assert read_table(out / "plots.csv")[0]["count"] == "13"
    assert user.client.get(f"api/images/{user.key}/tiles/1/0/0").status_code == 200
    assert paddycount.count(shutil.copy(mosaic, tmp_path / "moved.tif"), out).total == 73

    save_mosaic(mosaic, field()[::-1])  # another flight of the same ground
    run = paddycount.count(mosaic, out)
    assert run.total == 72 and any("are not used" in note for note in run.notes)


def test_corrections_of_another_format_stop_the_count_and_are_left_alone(user, card, out):
    user.box(new=dot(64, 64))
    with closing(sqlite3.connect(out / "corrections.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    before = (out / "corrections.sqlite").read_bytes()
    with pytest.raises(paddycount.PaddycountError, match="not corrections of format 1 to 2"):
        paddycount.count(card, out)
    assert (out / "corrections.sqlite").read_bytes() == before


def test_checked_windows_export_as_a_dataset(user, out, tmp_path):
    user.box(new=[246, 54, 266, 74])  # across the edge between the two
    for window in (FIRST, (256, 0, 512, 256)):
        user.check(window)
    assert paddycount.export_checked(out, tmp_path / "set") == 2
    splits = paddycount.read_dataset(tmp_path / "set").splits
    first, second = sorted([*splits["train"], *splits["val"]], key=lambda image: image.path.name)
    assert np.array_equal(Image.open(first.path), field()[:256, :256])
    assert len(first.boxes) == len(second.boxes) == 13
    assert [0, 54, 10, 74] in second.boxes.round(2).tolist()
    with pytest.raises(paddycount.UsageError, match="already holds"):
        paddycount.export_checked(out, tmp_path / "set")


_corners = st.tuples(*[st.integers(0, 30)] * 2, *[st.integers(10, 30)] * 2)
_boxes = _corners.map(lambda c: (c[0], c[1], c[0] + c[2], c[1] + c[3]))


@given(st.lists(_boxes, min_size=1, max_size=14, unique=True), st.data())
def test_an_edit_in_a_clump_changes_that_box_and_no_other(boxes, data):
    split = data.draw(st.integers(0, len(boxes)))
    found = Detections(
        np.array(boxes[:split], np.float32).reshape(-1, 4), np.linspace(0.9, 0.3, split, dtype="f4")
    )
    editor, marks, unused = Editor(found, 0.5), [], boxes[split:]
    expected = set(map(tuple, found.above(0.5).boxes.tolist()))
    for _ in range(8):
        old = data.draw(st.sampled_from([None, *sorted(expected)]))
        new = unused.pop() if unused and data.draw(st.booleans()) else None
        marks = editor.replace(marks, old, new)
        expected = (expected | {new}) - {old, None}
        shown = corrected(found, marks).above(0.5).boxes.tolist()
        assert sorted(map(tuple, shown)) == sorted(expected)
        added, removed = differences(found, marks, 0.5)
        assert len(found.above(0.5)) + added - removed == len(expected)


def model_of(*boxes):
    return Detections(np.float32(boxes), np.linspace(0.9, 0.6, len(boxes), dtype="f4"))


def test_a_panicle_keeps_one_box_after_its_second_is_deleted():
    outer, inner = (0, 0, 40, 20), (0, 0, 18, 20)
    for deleted in (outer, inner):
        marks = Editor(model_of(outer, inner), 0.5).replace([], deleted, None)
        for other in ([(1, 0, 28, 21)], [(1, 0, 19, 21)], [(1, 0, 19, 21), (1, 0, 41, 21)]):
            assert len(corrected(model_of(*other), marks)) == 1


def test_a_deleted_box_hides_its_like_and_not_a_neighbour():
    marks = Editor(model_of((0, 0, 20, 20), (16, 0, 36, 20)), 0.5).replace([], (0, 0, 20, 20), None)
    assert len(corrected(model_of((10, 0, 30, 20)), marks)) == 1
    assert len(corrected(model_of((2, 1, 23, 20)), marks)) == 0


def test_a_resized_box_stands_for_one_box_of_another_model():
    old, new = (10, 10, 30, 30), (8, 8, 34, 32)
    marks = Editor(model_of(old), 0.5).replace([], old, new)
    assert marks == [Mark("removed", old), Mark("added", new)]  # as every release stores it
    other = model_of((11, 10, 30, 31), (19, 10, 39, 30))
    assert corrected(other, marks).boxes.tolist() == [[19, 10, 39, 30], list(new)]
    assert differences(other, marks, 0.5) == (0, 0)


@given(st.integers(40, 6000), st.integers(1, 40), st.floats(0, 1, exclude_max=True))
def test_windows_partition_the_image(width, columns, share):
    size, grid = Size(width, 100), Grid(columns, 1)
    windows = [cell_window(size, grid, cell) for cell in range(columns)]
    assert [w.left for w in windows] + [width] == [0] + [w.right for w in windows]
    assert all(window_at(size, grid, *w[:2]) == w for w in windows)
    found = window_at(size, grid, share * width, 50)
    assert found.left <= share * width < found.right
