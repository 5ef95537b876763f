"""Nothing of the user's is overwritten."""

import subprocess
import sys

import pytest
from survey.dots import counts, dots, save_dots, save_mosaic, tables

import paddycount
from paddycount.survey.folder import claim

pytestmark = pytest.mark.usefixtures("detector")


@pytest.mark.parametrize("name", ["counts.csv", "report.html", "plots.csv", "run.sqlite"])
def test_a_strangers_file_stops_the_run(command, card, out, name):
    out.mkdir()
    (out / name).write_text("mine " * 200)
    status, printed = command(card, "--out", out)
    assert status != 0
    assert name in printed
    assert (out / name).read_text() == "mine " * 200


def test_other_files_are_left_alone(card, out):
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    paddycount.count(card, out)
    paddycount.count(card, out, gsd=2)
    assert (out / "notes.txt").read_text() == "mine"
    assert not list(out.glob("kept-*"))


def test_an_edited_table_is_kept(card, out):
    paddycount.count(card, out)
    (out / "counts.csv").write_text("my corrections")
    run = paddycount.count(card, out)
    assert tables(out / "kept-1") == {"counts.csv": b"my corrections"}
    assert counts(out)["3.jpg"] == "3"
    assert "kept-1" in run.notes[-1]


def test_the_results_of_other_images_are_kept(card, out, tmp_path):
    paddycount.count(card, out)
    before = tables(out)
    run = paddycount.count(save_dots(tmp_path / "other.jpg", 2), out)
    assert tables(out / "kept-1") == before
    assert counts(out) == {"other.jpg": "2"}
    assert "kept-1" in run.notes[0]


def test_the_next_flight_on_a_reused_card_keeps_the_last_ones_results(card, out):
    paddycount.count(card, out)
    for count in (3, 5, 7):
        save_dots(card / f"{count}.jpg", count + 10)
    paddycount.count(card, out)
    assert (counts(out / "kept-1")["3.jpg"], counts(out)["3.jpg"]) == ("3", "13")


def test_layers_that_no_longer_apply_are_removed(card, out):
    mosaic = save_mosaic(card / "m.tif", dots(5))
    paddycount.count(card, out)
    assert (out / "density.tif").exists()
    mosaic.unlink()
    paddycount.count(card, out)
    assert not [*out.glob("*.tif"), *out.glob("*.gpkg")]


@pytest.mark.parametrize("inside", [".", "results"])
def test_results_inside_the_inputs_are_not_counted(card, inside, tmp_path):
    save_mosaic(card / "m.tif", dots(5))
    expected = [row.image for row in paddycount.count(card, card / inside).images]
    for out in (card / inside, tmp_path / "elsewhere"):
        run = paddycount.count(card, out)
        assert [row.image for row in run.images] == expected


def test_photos_in_an_earlier_output_folder_are_passed_over_with_a_word(card, out):
    paddycount.count(card, card / "old")
    save_dots(card / "old" / "x.jpg", 1)
    run = paddycount.count(card, out)
    assert len(run.images) == 3
    assert "output folder old" in run.notes[0]


def test_out_must_be_a_folder(command, card):
    assert command(card, "--out", card / "3.jpg")[0] == 2


def test_a_second_run_on_one_folder_is_refused(command, card, out):
    rival = "import sys, pathlib, paddycount.survey.folder as f\n"
    rival += "with f.claim(pathlib.Path(sys.argv[1])): pass"
    with claim(out):
        status, printed = command(card, "--out", out)
        other = subprocess.run([sys.executable, "-c", rival, out], capture_output=True, text=True)
    assert (status, "another run" in printed, "another run" in other.stderr) == (2, True, True)
    assert command(card, "--out", out)[0] == 0
