import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from labelled_photos import white_bounds, write_text, write_yolo
from PIL import Image
from pycocotools.coco import COCO
from running import run_process

from paddycount import InputError, UsageError, make_dataset, read_dataset
from paddycount.datasets.cutting import tile_windows
from paddycount.datasets.splitting import with_validation
from paddycount.imagery.raster import Size

NAMES = [f"p{number}.png" for number in range(10)]


def photos(images):
    return {image.path.stem.split("_")[0] for image in images}


def test_the_papers_frame_gives_96_tiles():
    assert len(tile_windows(Size(5472, 3648), 512, 0.1)) == 96


@given(st.integers(1, 6000), st.integers(64, 700), st.floats(0, 0.5))
def test_tiles_are_full_size_and_cover_the_photo_with_overlap(width, tile, overlap):
    lefts, _, rights, _ = np.array(tile_windows(Size(width, 10), tile, overlap)).T
    assert (lefts[0], rights[-1]) == (0, width)
    assert (rights - lefts == min(tile, width)).all()
    assert (rights[:-1] - lefts[1:] >= int(tile * overlap)).all()


def test_tiles_split_by_photo_and_their_boxes_sit_on_the_pixels(tmp_path):
    source = write_yolo(tmp_path / "in", NAMES, boxes=[(80, 30, 130, 60)])
    made = make_dataset(source, tmp_path / "out", tile=110, augment=2)
    groups = [photos(made.split(name)) for name in ("train", "val", "test")]
    assert [*map(len, groups), len(set.union(*groups))] == [8, 1, 1, 10]
    assert [len(some) for some in made.splits.values()] == [8 * 2 * 3, 2, 2]

    yolo = read_dataset(tmp_path / "out")
    assert not yolo.unread
    for name, images in yolo.splits.items():
        coco = COCO(tmp_path / f"out/annotations/instances_{name}.json")
        by_name = {image["file_name"]: image["id"] for image in coco.dataset["images"]}
        for image in images:
            bboxes = [one["bbox"] for one in coco.imgToAnns[by_name[image.path.name]]]
            corners = [[x, y, x + width, y + height] for x, y, width, height in bboxes]
            np.testing.assert_allclose(image.boxes, np.reshape(corners, (-1, 4)), atol=0.01)
            if "_aug" not in image.path.name:
                np.testing.assert_allclose(corners, [white_bounds(Image.open(image.path))], atol=1)
            elif corners:
                left, top, right, bottom = map(round, corners[0])
                assert np.asarray(Image.open(image.path))[top:bottom, left:right].mean() > 130


def test_own_splits_are_kept_unless_asked_and_tiles_of_a_photo_stay_together(tmp_path):
    names = [f"{'val' if n else 'train'}/p{n}_x{x}_y0.png" for n in range(4) for x in (0, 9)]
    source = write_yolo(tmp_path / "in", names)
    assert photos(make_dataset(source, tmp_path / "kept").split("train")) == {"p0"}
    afresh = make_dataset(source, tmp_path / "afresh", split=(3, 1, 0))
    assert [(len(some), len(photos(some))) for some in afresh.splits.values()] == [(6, 3), (2, 1)]


def test_training_holds_out_a_tenth_of_an_unsplit_set(tmp_path):
    splits = with_validation(read_dataset(write_yolo(tmp_path, NAMES))).splits
    assert {name: len(some) for name, some in splits.items()} == {"train": 9, "val": 1}


def test_namesakes_do_not_overwrite_each_other(tmp_path):
    names = ["100MEDIA/a.png", "101MEDIA/A.png", "a_aug1.jpg"]
    made = make_dataset(
        write_yolo(tmp_path / "in", names), tmp_path / "out", split=(1, 0, 0), augment=1
    )
    assert len({image.path.stem.lower() for image in made.split("train")}) == 6


def test_nothing_of_the_users_is_overwritten(tmp_path):
    source, out = write_yolo(tmp_path, ["a.png"]), tmp_path / "out"
    with pytest.raises(UsageError, match="other files"):
        make_dataset(source, source)
    make_dataset(source, out)
    corrected = write_text(out / "labels/train/a.txt", "0 .5 .5 .1 .1\n0 .2 .2 .1 .1\n")
    assert len(make_dataset(source, out).split("train")[0].boxes) == 2
    with pytest.raises(UsageError, match="other labels or settings"):
        make_dataset(source, out, tile=64)
    assert len(corrected.read_text().splitlines()) == 2


def test_a_stopped_run_is_no_dataset_and_resumes_to_the_same_files(tmp_path):
    def stop(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    def contents(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.*")}

    source = write_yolo(tmp_path / "in", NAMES[:4])
    with pytest.raises(KeyboardInterrupt):
        make_dataset(source, tmp_path / "a/out", augment=1, progress=stop)
    with pytest.raises(InputError, match="not a finished dataset"):
        read_dataset(tmp_path / "a/out")
    for name in "ab":
        make_dataset(source, tmp_path / name / "out", augment=1)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_the_command_needs_no_torch_and_exits_1_for_a_damaged_photo(tmp_path):
    source = write_yolo(tmp_path / "in", ["a.jpg", "b.jpg"])
    (source / "b.jpg").write_bytes((source / "b.jpg").read_bytes()[:-100])
    arguments = ["dataset", source, "--out", tmp_path / "out", "--augment", "1", "--split", "1:0:0"]
    done = run_process(*arguments, torch=False)
    assert done.returncode == 1
    assert "b.jpg: the file is truncated" in done.stderr
    assert len(read_dataset(tmp_path / "out").split("train")) == 2
