import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from labelled_photos import write_photo, write_text

from paddycount import InputError, UsageError, read_dataset

ROW, BOX = "0 0.2 0.25 0.2 0.3\n", [20, 10, 60, 40]


def lay_out(root, folder="images/train", rows=ROW, name="a"):
    write_photo(root / folder / f"{name}.JPG")
    write_text(root / folder.replace("images", "labels") / f"{name}.txt", rows)


def sizes(dataset):
    return {name: len(images) for name, images in dataset.splits.items()}


@pytest.mark.parametrize(
    "layout",
    [
        "val: set/images/val",
        "path: set\nval: images/val\ntest:\ntrain: null",
        "path: {root}/set\nval: [images/val]",
        "path: /content/gone\nval: set/images/val",
        "val: {root}/set/images/val",
        "val: C:\\Users\\me\\set\\images\\val",
        "valid: ../set/images/val",
        "path: set\nval: list.txt",
        "val: set/images/val\ndownload: touch {root}/ran",
    ],
)
def test_every_way_to_name_a_split(tmp_path, layout):
    lay_out(tmp_path, "set/images/val")
    write_text(tmp_path / "set/list.txt", "\ufeff./images/val/a.JPG\r\n\r\n")
    write_text(tmp_path / "data.yaml", layout.format(root=tmp_path))
    dataset = read_dataset(tmp_path)
    assert sizes(dataset) == {"val": 1}
    np.testing.assert_allclose(dataset.split("val")[0].boxes, [BOX], atol=1e-3)
    assert not dataset.notes
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("with_yaml", [True, False])
def test_roboflow_layout(tmp_path, with_yaml):
    lay_out(tmp_path, "train/images", name="a_jpg.rf.1f")
    lay_out(tmp_path, "valid/images", name="a_jpg.rf.2e")
    if with_yaml:
        text = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: ['x']"
        write_text(tmp_path / "data.yaml", text)
    dataset = read_dataset(tmp_path)
    assert sizes(dataset) == {"train": 1, "val": 1}
    assert "Photos in both train and val" in dataset.notes[-1]
    assert ("../test/images" in dataset.notes[0]) == with_yaml


def test_odd_rows_are_converted_or_dropped_and_counted(tmp_path):
    rows = [
        "0 0.9002 0.5 0.2004 0.2",  # ends at 1.0004
        "0 0.5 0.5 0 0.2",
        "0 1.5 0.5 0.1 0.1",
        "0 0.1 0.1 0.3 0.1 0.2 0.4",
        "0 0.5 0.5 0.6 0.6 0.5 0.7 0.4 0.6",
        "0.0\t0.5 0.1 0.1 0.1 0.93",
        "0 0.5 0.1 0.1 0.1",
        "1 0.5 0.5 0.1 0.1",
    ]
    lay_out(tmp_path, rows="\ufeff" + "\r\n".join(rows))
    write_text(tmp_path / "classes.txt", "Rice Panicle\nweed\n")
    dataset = read_dataset(tmp_path)
    expected = [[160, 40, 200, 60], BOX, [80, 50, 120, 70], [90, 5, 110, 15]]
    np.testing.assert_allclose(dataset.split("train")[0].boxes, expected, atol=1e-3)
    said = " ".join(dataset.notes)
    for words in ("'weed': 1", "polygon: 2", "size: 1", "outside the image: 1", "copies: 1"):
        assert words in said
    assert "clipped to the image: 1" in said


def test_no_label_file_is_not_no_panicles(tmp_path):
    lay_out(tmp_path, rows="", name="empty")
    write_photo(tmp_path / "images/train/unlabelled.jpg")
    write_text(tmp_path / "labels/train/orphan.txt", ROW)
    dataset = read_dataset(tmp_path)
    assert [(i.path.stem, len(i.boxes)) for i in dataset.split("train")] == [("empty", 0)]
    assert "no label file: 1 (unlabelled.jpg)" in dataset.notes[0]
    assert "no image: 1 (orphan.txt)" in dataset.notes[1]


@pytest.mark.parametrize("row", ["0 40 25 40 30", "0 0,2 0,2 0,1 0,1", "0 .5 .5", "0 nan .5 .1 .1"])
def test_a_bad_line_loses_its_image_only(tmp_path, row):
    lay_out(tmp_path)
    lay_out(tmp_path, rows=ROW + row, name="bad")
    dataset = read_dataset(tmp_path)
    assert sizes(dataset) == {"train": 1}
    assert "bad.txt: line 2" in dataset.unread[0]


@pytest.mark.parametrize(
    ("names", "asked", "count"),
    [
        ("[leaf, panicles]", [], 2),
        ("[non-panicle, panicle]", [], 2),
        ("[稻穗, 叶]", [], 1),
        ("[head, leaf]", ["Head"], 1),
        ("[head, leaf]", ["head", "leaf"], 3),
        ("[head, leaf]", [], None),
        ("[green panicle, ripe panicle]", [], None),
        ("[head, leaf]", ["stem"], None),
        ("[weed, weed, panicle]", [], 0),
    ],
)
def test_the_panicle_class_is_never_guessed(tmp_path, names, asked, count):
    lay_out(tmp_path, rows=ROW + "1 .5 .5 .1 .1\n1 .7 .5 .1 .1")
    write_text(tmp_path / "data.yaml", f"train: images/train\nnames: {names}")
    if count is None:
        with pytest.raises(UsageError, match=r"\(2\)"):
            read_dataset(tmp_path, asked)
    else:
        assert len(read_dataset(tmp_path, asked).split("train")[0].boxes) == count


def test_labels_find_images_that_are_kept_elsewhere(tmp_path):
    write_photo(tmp_path / "card/100MEDIA/a.JPG")
    write_text(tmp_path / "export/a.txt", ROW)
    with pytest.raises(InputError, match="--images"):
        read_dataset(tmp_path / "export")
    assert sizes(read_dataset(tmp_path / "export", images=tmp_path / "card")) == {"all": 1}


def test_a_newer_format_is_refused(tmp_path):
    lay_out(tmp_path)
    write_text(tmp_path / "data.yaml", "paddycount_format: 2\ntrain: images/train")
    with pytest.raises(InputError, match="newer paddycount"):
        read_dataset(tmp_path)


@given(st.lists(st.lists(st.floats(-0.5, 1.5), min_size=3, max_size=9), max_size=4))
def test_any_numbers_give_boxes_inside_the_image_or_a_message(tmp_path_factory, rows):
    root = tmp_path_factory.getbasetemp() / "any-numbers"
    lay_out(root, rows="\n".join(" ".join(map(str, [0, *row])) for row in rows))
    try:
        boxes = read_dataset(root).split("train")[0].boxes
    except InputError as error:
        assert "a.txt: line" in str(error)
    else:
        assert ((boxes >= 0) & (boxes <= [200, 100] * 2)).all()
        assert (boxes[:, 2:] > boxes[:, :2]).all()
