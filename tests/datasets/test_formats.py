import json

import numpy as np
import pytest
from labelled_photos import white_bounds, write_photo, write_text
from PIL import Image, ImageOps
from shapely import affinity, box

from paddycount import InputError, UsageError, read_dataset

BOX = [20, 10, 60, 40]
TURNED = affinity.rotate(box(80, 40, 120, 60), 30)  # clockwise, where y points down
TRIANGLE = [[20, 10], [60, 20], [30, 40]]


def coco(*annotations, name="a.jpg", size=(200, 100)):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": name, "width": size[0], "height": size[1]}],
            "categories": [{"id": 3, "name": "ear"}],
            "annotations": [{"image_id": 7, "category_id": 3, **one} for one in annotations],
        }
    )


def voc(inner):
    head = "<filename>before-renaming.jpg</filename><size><width>0</width></size>"
    return f"<annotation>{head}<object><name>ear</name>{inner}</object></annotation>"


def tags(**values):
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in values.items())


def labelme(kind, *outlines, group=None):
    shapes = [
        {"label": "ear", "shape_type": kind, "points": p, "group_id": group} for p in outlines
    ]
    return json.dumps({"shapes": shapes, "imagePath": "..\\elsewhere\\A.JPG"})


def cvat(inner):
    image = f'<image name="a.jpg" width="200" height="100"><tag label="sunny"/>{inner}</image>'
    return f"<annotations>{image}</annotations>"


def studio(value, image="/data/upload/3/0a1b2c3d-a.jpg"):
    result = [{"original_width": 200, "original_height": 100, "value": value}]
    annotations = [
        {"result": [], "updated_at": "2024-01"},
        {"result": result, "updated_at": "2024-02"},
        {"result": [], "updated_at": "2024-03", "was_cancelled": True},
    ]
    unlabelled = {"data": {"image": "b.jpg"}, "annotations": []}
    return json.dumps([{"data": {"image": image}, "annotations": annotations}, unlabelled])


CORNER = TURNED.exterior.coords[3]  # was the top left
PERCENT = {"x": 10, "y": 10, "width": 20, "height": 30, "rectanglelabels": ["ear"]}
PERCENT_TURNED = {"x": CORNER[0] / 2, "y": CORNER[1], "width": 20, "height": 20, "rotation": 30}
MASK = {"bbox": [20, 10, 40, 30], "iscrowd": 1, "segmentation": {"counts": [], "size": [100, 200]}}
CORNERS = "xmin,ymin,xmax,ymax"
CASES = [
    ("json", coco({"bbox": [20, 10, 40, 30]}), BOX),
    ("json", coco(MASK), BOX),
    ("json", coco(MASK | {"attributes": {}}, {"bbox": [20, 10, 40, 30]}), BOX),
    ("json", coco({"segmentation": [[20, 10, 30, 10, 30, 20], [50, 30, 60, 30, 60, 40]]}), BOX),
    ("json", coco({"bbox": [10, 5, 20, 15]}, size=(100, 50)), BOX),
    ("json", coco({"bbox": [100, 50, 40, 20, -30]}), TURNED.bounds),
    ("json", coco({"bbox": [80, 40, 40, 20], "attributes": {"rotation": 30}}), TURNED.bounds),
    ("xml", voc(tags(bndbox=tags(ymax=40, xmin=60, ymin=" 10.0 ", xmax=20))), BOX),
    ("xml", voc(tags(polygon=tags(x1=20, y1=10, x2=60, y2=20, x3=30, y3=40))), BOX),
    ("xml", voc(tags(robndbox=tags(cx=100, cy=50, w=40, h=20, angle=np.pi / 6))), TURNED.bounds),
    ("json", labelme("rectangle", [[60, 10], [20, 40]]), BOX),
    ("json", labelme("polygon", TRIANGLE), BOX),
    ("json", labelme("polygon", TRIANGLE[:2], TRIANGLE[1:], group=0), BOX),
    ("json", labelme("circle", [[50, 50], [53, 54]]), [45, 45, 55, 55]),
    ("xml", cvat('<box xtl="20" ytl="10" xbr="60" ybr="40"/>'), BOX),
    ("xml", cvat('<box xtl="80" ytl="40" xbr="120" ybr="60" rotation="30"/>'), TURNED.bounds),
    ("xml", cvat('<polygon points="20,10;60,20;30,40"/><points points="30,20"/>'), BOX),
    ("xml", cvat('<ellipse cx="40" cy="25" rx="15" ry="20" rotation="90"/>'), BOX),
    ("xml", cvat('<mask left="20" top="10" width="40" height="30" rle="0, 1200"/>'), BOX),
    ("json", studio(PERCENT), BOX),
    ("json", studio(PERCENT | {"x": "10", "height": "30"}), BOX),
    ("json", studio(PERCENT, "/data/local-files/?d=my%20photos/a.jpg"), BOX),
    ("json", studio(PERCENT_TURNED), TURNED.bounds),
    ("json", studio({"points": [[10, 10], [30, 20], [15, 40]], "polygonlabels": ["ear"]}), BOX),
    ("json", json.dumps([{"image": "a.jpg", "annotation_id": 1, "label": [PERCENT]}]), BOX),
    ("csv", "filename;class;xmin;ymin;xmax;ymax\na.jpg;ear;20,0;10;60;40\n", BOX),
    ("csv", f"filename,width,height,{CORNERS}\na.jpg,400,200,40,20,120,80\n", BOX),
    ("csv", f"image,Image Width,Image Height,{CORNERS}\na.jpg,100,50,10,5,30,20\n", BOX),
    ("csv", f"image,{CORNERS},width,height\na.jpg,20,10,60,40,40,30\n", BOX),  # the box's own
    ("csv", f"filename,image_path,{CORNERS}\na,D:/card/a.jpg,20,10,60,40\n", BOX),
    ("csv", "image,x_min,y_min,x_max,y_max\na.jpg,0.1,0.1,0.3,0.4\n", BOX),
    ("csv", f"image,label,{CORNERS}\na.jpg,,20,10,60,40\na.jpg,ear,20,10,60,40\n", BOX),
    ("csv", 'image_path,geometry\na.jpg,"POLYGON ((60 10, 60 40, 20 40, 20 10, 60 10))"\n', BOX),
    ("csv", 'WKT,id\n"MULTIPOLYGON (((20 -10,60 -20,30 -40,20 -10)))",1\n', BOX),  # from QGIS
]


@pytest.mark.parametrize(("suffix", "text", "expected"), CASES, ids=range(len(CASES)))
def test_shapes_become_the_box_around_them(tmp_path, suffix, text, expected):
    write_photo(tmp_path / "JPEGImages/a.jpg")
    file = write_text(tmp_path / f"Annotations/a.{suffix}", text)
    for source in (file, tmp_path):
        (image,) = read_dataset(source).split("all")
        np.testing.assert_allclose(image.boxes, [expected], atol=1e-3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_agree_with_the_image_as_viewers_show_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    shown = ImageOps.exif_transpose(
        Image.open(write_photo(tmp_path / "a.jpg", boxes=[BOX], exif=exif))
    )
    left, top, right, bottom = map(int, white_bounds(shown))
    texts = [coco({"bbox": [left, top, right - left, bottom - top]}, size=shown.size)]
    if orientation >= 5:  # from a tool that ignores EXIF
        texts.append(coco({"bbox": [20, 10, 40, 30]}))
    if bottom > 101:  # from one that shows it upright, yet states the stored size
        texts.append(coco({"bbox": [left, top, right - left, bottom - top]}))
    for text in texts:
        (image,) = read_dataset(write_text(tmp_path / "a.json", text)).split("all")
        np.testing.assert_allclose(image.boxes, [[left, top, right, bottom]], atol=1e-3)
    sideways = f"filename,width,height,{CORNERS}\na.jpg,400,200,40,20,120,80\n"
    for name, text in (
        {"a.csv": sideways, "a.json": studio(PERCENT)}.items() if orientation > 4 else ()
    ):
        (image,) = read_dataset(write_text(tmp_path / name, text)).split("all")
        np.testing.assert_allclose(image.boxes, [[left, top, right, bottom]], atol=1e-3)


@pytest.mark.parametrize("unopened", [{"annotation_id": None}, {"annotation_id": ""}, {}])
def test_a_task_that_nobody_opened_is_not_an_image_with_no_panicle(tmp_path, unopened):
    for name in "abc":
        write_photo(tmp_path / f"{name}.jpg")
    tasks = [
        {"image": "a.jpg", **unopened},
        {"image": "b.jpg", "annotation_id": 1, "label": [PERCENT]},
        {"image": "c.jpg", "annotation_id": 2},
    ]
    images = read_dataset(write_text(tmp_path / "min.json", json.dumps(tasks))).split("all")
    assert [(image.path.stem, len(image.boxes)) for image in images] == [("b", 1), ("c", 0)]


def test_splits_come_from_file_names_and_namesakes_stay_apart(tmp_path):
    for name in ("train2017", "val2017"):
        write_photo(tmp_path / name / "a.jpg")
        write_text(tmp_path / f"annotations/instances_{name}.json", coco({"bbox": [1, 1, 9, 9]}))
    splits = read_dataset(tmp_path).splits
    assert {name: some[0].path.parent.name for name, some in splits.items()} == {
        "train": "train2017",
        "val": "val2017",
    }


def test_voc_image_sets_give_the_splits(tmp_path):
    for name in "abc":
        write_photo(tmp_path / f"JPEGImages/{name}.png")
        inner = tags(bndbox=tags(xmin=1, ymin=1, xmax=9, ymax=9))
        write_text(tmp_path / f"Annotations/{name}.xml", voc(inner))
    write_text(tmp_path / "ImageSets/Main/trainval.txt", "a\nb\n")
    write_text(tmp_path / "ImageSets/Main/val.txt", "b\n")
    dataset = read_dataset(tmp_path)
    assert {n: [i.path.stem for i in some] for n, some in dataset.splits.items()} == {
        "train": ["a"],
        "val": ["b"],
    }
    assert "in no split: 1 (c.png)" in dataset.notes[0]


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("json", coco(size=(100, 100)), "labels are for 100 × 100 px"),
        ("json", coco(name="gone.jpg"), "gone.jpg is not in .*--images"),
        ("json", coco(name="twin.jpg"), "could be"),
        ("json", coco({"bbox": [1, 1, float("nan"), 5]}), "not a number"),
        ("json", coco({"bbox": [1, 1]}), "a.json: "),
        ("json", coco()[:-9], "line 1"),
        ("json", '{"images": 3, "annotations": []}', "not laid out"),
        ("json", "[1]", "not labels in"),
        ("json", labelme("point", [[5, 5]]), "no outline, only a point"),
        # Kept with its one box, each of these would teach another panicle as background.
        ("json", coco({"bbox": [90, 50, 9, 9]}, MASK), "no outline, only a crowd"),
        ("xml", cvat('<polygon points="2,1;6,2;3,4"/><polyline points="3,2;9,9"/>'), "a polyline"),
        (
            "json",
            json.dumps([{"image": "a.jpg", "annotation_id": 1, "l": [PERCENT, {"rle": []}]}]),
            "a brush mask",
        ),
        ("json", studio(PERCENT).replace("200", "100"), "labels are for 100 × 100 px"),
        ("csv", f"image,width,height,{CORNERS}\na.jpg,90,90,1,1,9,9", "labels are for 90 × 90 px"),
        (
            "csv",
            f"image,width,height,{CORNERS}\na.jpg,80,40,1,1,9,9\na.jpg,60,30,2,2,9,9",
            "two sizes",
        ),
        ("csv", 'image,geometry\na.jpg,"POLYGON ((inf 1, 9 1, 9 9, inf 1))"', "not a number"),
        ("csv", "image,geometry\na.jpg,1 1 9 9", "line 2.*not WKT"),
        ("xml", voc(tags(bndbox=tags(xmin=1))), "lacks 'ymin'"),
        ("xml", "<annotations><track/></annotations>", "CVAT for images"),
        ("xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "Forbidden"),
    ],
)
def test_what_cannot_be_trusted_is_refused_with_its_cause(tmp_path, suffix, text, cause):
    for name in ("a.jpg", "100MEDIA/twin.jpg", "101MEDIA/twin.jpg"):
        write_photo(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read_dataset(write_text(tmp_path / f"a.{suffix}", text))


def test_an_image_with_two_sets_of_labels_gets_neither(tmp_path):
    write_photo(tmp_path / "a.jpg")
    write_text(tmp_path / "one.json", coco({"bbox": [1, 1, 9, 9]}))
    write_text(tmp_path / "two.json", coco({"bbox": [5, 5, 9, 9]}))
    with pytest.raises(InputError, match="already has other labels"):
        read_dataset(tmp_path)


def test_real_files(shared_data, tmp_path):
    folder = shared_data / "real-files/labels"

    def boxes(name, *classes, images=None):
        return [image.boxes for image in read_dataset(folder / name, classes, images).split("all")]

    assert boxes("OSBS_029.xml")[0].tolist() == boxes("OSBS_029.csv")[0].tolist()
    assert boxes("terrain1_coco.json")[0][0].tolist() == [491, 1035, 644, 1217]
    assert boxes("primitives.json", "rectangle")[0].tolist()[1] == [391, 33, 542, 135]
    for name in ("001.png", "002.png", "003.png", "004.png"):
        write_photo(tmp_path / name, (160, 100))
    assert sum(map(len, boxes("cvat.xml", "Robot", "Person", images=tmp_path))) == 5
    for name in ("image1.png", "image2.png"):
        write_photo(tmp_path / name, (100, 100))
    assert list(map(len, boxes("label-studio.json", "white", images=tmp_path))) == [1, 2]
    write_photo(tmp_path / "image2.png", (160, 106))
    assert boxes("label-studio-polygons.json", images=tmp_path)[0][0, 0] == pytest.approx(96)
    with pytest.raises(UsageError, match="several formats"):
        read_dataset(folder)
