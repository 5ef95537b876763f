"""Labels find their images, classes and splits under the names that other tools leave."""

import json
import unicodedata

import pytest
from labelled_photos import write_photo, write_text, write_yolo

from paddycount import InputError, make_dataset, read_dataset

ROW = "0 0.2 0.25 0.2 0.3\n"
NFD = unicodedata.normalize("NFD", "ほ場が1-é")
NFC = unicodedata.normalize("NFC", NFD)


def write_labels(folder, form, stem):
    """One box, on the image that is called `stem` there."""
    name, box = f"{stem}.JPG", {"xmin": 20, "ymin": 10, "xmax": 60, "ymax": 40}
    corners = "".join(f"<{tag}>{value}</{tag}>" for tag, value in box.items())
    coco = {
        "images": [{"id": 0, "file_name": f"images\\1/{name}"}],
        "annotations": [{"image_id": 0, "bbox": [20, 10, 40, 30]}],
    }
    path, text = {
        "yolo": (f"labels/{stem}.txt", ROW),
        "coco": ("result.json", json.dumps(coco)),
        "voc": (
            f"Annotations/{stem}.xml",
            f"<annotation><object><bndbox>{corners}</bndbox></object></annotation>",
        ),
        "csv": ("boxes.csv", f"image,{','.join(box)}\n/data/upload/1/{name},20,10,60,40"),
    }[form]
    write_text(folder / path, text)
    return folder


def stems(dataset):
    return {name: sorted(i.path.stem for i in some) for name, some in dataset.splits.items()}


@pytest.mark.parametrize("form", ["yolo", "coco", "voc", "csv"])
@pytest.mark.parametrize("folder", ["export/images", "card"])
@pytest.mark.parametrize(
    ("labelled", "stored"),
    [
        ("3fa85f64-DJI_0001", "DJI_0001"),
        ("3fa85f64-plot_7_2", "plot 7 (2)"),
        ("0c1d2e3f__3fa85f64-DJI_0001", "DJI_0001"),
        ("0c1d2e3f__plot%207", "plot 7"),
        (NFC, NFD),
        (NFD, NFC),
        ("ＤＪＩ＿０００１", "DJI_0001"),
    ],
)
def test_an_image_is_found_under_another_spelling(tmp_path, form, folder, labelled, stored):
    write_photo(tmp_path / folder / f"{stored}.JPG")
    write_photo(tmp_path / folder / "other.JPG")
    elsewhere = tmp_path / "card" if folder == "card" else None
    dataset = read_dataset(write_labels(tmp_path / "export", form, labelled), images=elsewhere)
    (image,) = dataset.split("all")
    assert (image.path.stem, image.boxes.round().tolist()) == (stored, [[20, 10, 60, 40]])


def test_a_date_is_not_taken_for_an_uploads_prefix(tmp_path):
    write_photo(tmp_path / "plot1.JPG")
    with pytest.raises(InputError, match=r"20240812-plot1\.JPG is not in"):
        read_dataset(write_labels(tmp_path, "coco", "20240812-plot1"))


def test_an_export_that_holds_only_some_of_its_images(tmp_path):
    write_photo(tmp_path / "export/images/3fa85f64-a.JPG")
    write_photo(tmp_path / "card/b.JPG")
    for stem in ("3fa85f64-a", "0c1d2e3f-b"):
        write_labels(tmp_path / "export", "yolo", stem)
    dataset = read_dataset(tmp_path / "export", images=tmp_path / "card")
    assert stems(dataset) == {"all": ["3fa85f64-a", "b"]}


def test_classes_and_images_that_look_alike_are_one(tmp_path):
    write_photo(tmp_path / f"{NFD}.jpg")
    rows = [f"{NFC}.jpg,panícula,1,1,9,9", f"{NFD}.jpg,Pani\u0301cula,2,2,9,9"]
    rows += [f"{NFD}.jpg,ｐａｎíｃｕｌａ,3,3,9,9", f"{NFD}.jpg,weed,4,4,9,9"]
    sheet = write_text(tmp_path / "a.csv", "\n".join(["image,label,xmin,ymin,xmax,ymax", *rows]))
    for asked in ([], ["pani\u0301cula"]):
        assert [len(image.boxes) for image in read_dataset(sheet, asked).split("all")] == [3]


def test_photos_that_look_alike_get_tiles_that_any_disk_tells_apart(tmp_path):
    source = write_yolo(tmp_path / "in", [f"a/{NFC}.png", f"b/{NFD}.png"])
    tiles = make_dataset(source, tmp_path / "out", split=(1, 0, 0)).split("train")
    assert len({unicodedata.normalize("NFC", tile.path.name) for tile in tiles}) == 2


@pytest.mark.parametrize(
    ("train", "val"),
    [
        ("obj_Train_data", "obj_Validation_data"),
        ("obj_train_data", "obj_valid_data"),
        ("train_images", "images-val"),
        ("Training Set", "ｖａｌ"),
    ],
)
def test_folders_name_the_splits(tmp_path, train, val):
    write_yolo(tmp_path, [f"{train}/a.png", f"{train}/b.png", f"{val}/a.png"])
    write_text(tmp_path / "Train.txt", f"data/{train}/a.png\ndata/{train}/b.png")
    assert stems(read_dataset(tmp_path)) == {"train": ["a", "b"], "val": ["a"]}


@pytest.mark.parametrize("folder", ["obj_train_data", "test_field"])
def test_some_folders_name_no_split(tmp_path, folder):
    write_text(write_yolo(tmp_path, [f"{folder}/a.png"]) / "obj.names", "ear")
    write_text(tmp_path / "train.txt", f"data/{folder}/a.png")
    assert stems(read_dataset(tmp_path)) == {"all": ["a"]}


@pytest.mark.parametrize("form", ["yolo", "voc"])
@pytest.mark.parametrize(
    ("folder", "line"), [(".", "C:\\darknet\\data\\images\\{}.JPG"), ("ImageSets/Main", "{}")]
)
def test_lists_name_the_splits(tmp_path, form, folder, line):
    for stem, listed, name in (("a.1", "a.1", "Train"), (NFD, NFC, "Validation")):
        write_photo(write_labels(tmp_path, form, stem) / f"images/{stem}.JPG")
        write_text(tmp_path / folder / f"{name}.txt", line.format(listed))
    assert stems(read_dataset(tmp_path)) == {"train": ["a.1"], "val": [NFD]}


@pytest.mark.parametrize(
    "rows",
    ["x/a.jpg,Train,1,1,9,9\nx/b.jpg,valid,1,1,9,9", "train/a.jpg,,1,1,9,9\nval/b.jpg,,1,1,9,9"],
)
def test_a_sheet_names_the_splits_by_a_column_or_by_its_paths(tmp_path, rows):
    for row in rows.splitlines():
        write_photo(tmp_path / row.split(",")[0])
    sheet = write_text(tmp_path / "boxes.csv", f"image,split,xmin,ymin,xmax,ymax\n{rows}")
    assert stems(read_dataset(sheet)) == {"train": ["a"], "val": ["b"]}


def test_a_layout_without_its_images_keeps_its_splits_and_classes(tmp_path):
    for name, stem in (("Train", "a"), ("Validation", "b")):
        write_photo(tmp_path / f"card/{stem}.jpg")
        write_text(tmp_path / f"export/labels/{name}/{stem}.txt", ROW + "1 .5 .5 .1 .1")
        write_text(tmp_path / f"export/{name}.txt", f"data/images/{name}/{stem}.jpg")
    layout = "Train: Train.txt\nValidation: Validation.txt\nnames: [panicle, weed]\npath: ."
    write_text(tmp_path / "export/data.yaml", layout)
    dataset = read_dataset(tmp_path / "export", images=tmp_path / "card")
    assert (stems(dataset), dataset.unread) == ({"train": ["a"], "val": ["b"]}, [])


@pytest.mark.parametrize("home", ["dataset/7m", "7m", "."])
@pytest.mark.parametrize(
    "layout",
    [
        "train: E:\\AI\\dataset\\7m\\train\\\nval: E:\\AI\\dataset\\7m\\val\\ # 128 images",
        "path: E:\\AI\\Dataset\\7M\ntrain: Train\nval: val",
    ],
)
def test_a_layout_in_a_subfolder_with_another_machines_paths(tmp_path, home, layout):
    for split, stem in (("train", "a"), ("val", "b")):
        write_photo(tmp_path / "set" / home / split / f"images/{stem}.png")
        write_text(tmp_path / "set" / home / split / f"labels/{stem}.txt", ROW)
    write_yolo(tmp_path, ["set/dataset/12m/val/c.png", "test/neighbours.png"])
    dataset = read_dataset(write_text(tmp_path / "set/data/7m.yaml", layout + "\ntest: test"))
    assert stems(dataset) == {"train": ["a"], "val": ["b"]}


def test_any_label_file_in_a_subfolder_finds_the_images_beside_that(tmp_path):
    write_photo(tmp_path / "7m/a.jpg")
    sheet = write_text(
        tmp_path / "data/x.csv", "image,xmin,ymin,xmax,ymax\nE:\\AI\\7m\\a.jpg,1,1,9,9"
    )
    assert stems(read_dataset(sheet)) == {"all": ["a"]}
