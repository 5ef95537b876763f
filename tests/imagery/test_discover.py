import os
import sys
from pathlib import Path

import pytest
from PIL import Image

from paddycount.errors import UsageError
from paddycount.imagery.discover import discover


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(*inputs):
    return [source.name for source in discover(inputs).sources]


def test_a_card_gives_each_photo_once(tmp_path):
    touch(tmp_path, "100MEDIA/a.JPG", "101MEDIA/a.JPG", "100MEDIA/b.jpeg", "c.png", "d.TIF")
    touch(tmp_path, "100MEDIA/._a.JPG", "100MEDIA/a.DNG", "100MEDIA/v.MP4", "Thumbs.db")
    touch(tmp_path, ".Trashes/x.jpg", "$RECYCLE.BIN/x.jpg", "__MACOSX/x.jpg")
    photos = ["100MEDIA/a.JPG", "100MEDIA/b.jpeg", "101MEDIA/a.JPG", "c.png", "d.TIF"]
    assert names(tmp_path) == photos
    assert discover([tmp_path]).notes == []


def test_a_shell_glob_of_a_card_gives_the_same(tmp_path):
    touch(tmp_path, "a.JPG", "a.DNG", "._a.JPG", "v.MP4", "v.SRT", "Thumbs.db")
    assert names(*tmp_path.iterdir()) == ["a.JPG"]


def test_a_raw_photo_with_no_twin_is_mentioned(tmp_path):
    touch(tmp_path, "a.JPG", "b.DNG")
    [note] = discover([tmp_path]).notes
    assert "b.DNG" in note


def test_like_names_in_several_inputs_are_told_apart_in_any_order(tmp_path):
    touch(tmp_path, "june/val/a.jpg", "july/val/a.jpg")
    june, july = tmp_path / "june/val", tmp_path / "july/val/a.jpg"
    assert names(june, july) == names(july, june) == ["july/val/a.jpg", "june/val/a.jpg"]


def test_overlapping_and_relative_inputs(tmp_path, monkeypatch):
    touch(tmp_path, "x/a.jpg", "x/y/b.jpg")
    monkeypatch.chdir(tmp_path / "x")
    assert names(Path("y"), Path("../x"), Path("a.jpg"), Path()) == ["a.jpg", "y/b.jpg"]


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")
def test_links_are_followed_once_and_a_broken_one_is_listed(tmp_path):
    touch(tmp_path, "card/b.jpg", "elsewhere/c.jpg")
    card = tmp_path / "card"
    for name, target in {"a.jpg": "b.jpg", "loop": ".", "more": "../elsewhere"}.items():
        (card / name).symlink_to(target)
    (card / "gone.jpg").symlink_to("nothing.jpg")
    assert names(card) == ["b.jpg", "gone.jpg", "more/c.jpg"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_in_a_legacy_encoding_can_be_written_out(tmp_path):
    touch(tmp_path, os.fsdecode(b"\xcb\xae.jpg\xff.jpg"))
    assert names(tmp_path)[0].encode().endswith(b"\\xff.jpg")


def test_a_missing_input_is_a_wrong_call(tmp_path):
    with pytest.raises(UsageError, match="nothing: no such file"):
        discover([tmp_path / "nothing"])


def test_band_files_are_passed_over_beside_colour_photos(tmp_path):
    for band in ("G", "NIR"):
        Image.new("I;16", (8, 8)).save(tmp_path / f"a_MS_{band}.TIF", tiffinfo={272: "M3M"})
    assert len(names(tmp_path)) == 2
    touch(tmp_path, "a_D.JPG")
    assert names(tmp_path) == names(*tmp_path.iterdir()) == ["a_D.JPG"]
    assert "2 files of one band" in discover([tmp_path]).notes[0]


def test_a_video_alone_gets_advice(tmp_path):
    touch(tmp_path, "DJI_0001.MP4", "DJI_0001.SRT")
    for given in (tmp_path, tmp_path / "DJI_0001.MP4"):
        found = discover([given])
        assert not found.sources
        assert all(word in found.notes[0] for word in ('ffmpeg -i "DJI_0001.MP4"', "--gsd"))
