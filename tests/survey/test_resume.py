"""Nothing lost, nothing repeated, nothing stale."""

import multiprocessing
import os
import shutil
import sqlite3
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import pytest
from PIL import Image
from survey.dots import counts, dots, read_table, save_dots, save_mosaic, tables
from survey.victim import count_with_little_room, kill_and_resume

import paddycount
from paddycount.survey.results import rewrite

pytestmark = pytest.mark.usefixtures("detector")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and limits")


@pytest.fixture(scope="module")
def process():
    """One that is safe to fork, and whose limits are not pytest's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        yield executor


@pytest.fixture
def flight(tmp_path):
    for count in range(1, 13):
        save_dots(tmp_path / "flight" / f"{count:02}.jpg", count)
    return tmp_path / "flight"


def stop_at(done_when):
    def progress(done, total):
        if done >= done_when:
            raise KeyboardInterrupt

    return progress


def test_the_same_command_again_runs_no_network_and_reads_no_photo(card, out, monkeypatch):
    paddycount.count(card, out)
    before = tables(out)
    monkeypatch.delattr("paddycount.survey.photos.open_photo")
    assert paddycount.count(card, out).newly_examined == 0
    assert tables(out) == before


def test_added_removed_and_renamed_photos(card, out):
    paddycount.count(card, out)
    save_dots(card / "9.jpg", 9)
    (card / "3.jpg").unlink()
    (card / "5.jpg").rename(card / "five.jpg")
    assert paddycount.count(card, out).newly_examined == 1
    assert counts(out) == {"7.jpg": "7", "9.jpg": "9", "five.jpg": "5"}


def test_a_photo_changed_in_place_with_its_size_and_date_kept_is_counted_again(tmp_path, out):
    path = tmp_path / "a.tif"
    Image.fromarray(dots(4)).save(path)
    before = path.stat()
    paddycount.count(path, out)
    Image.fromarray(dots(5)).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert paddycount.count(path, out).total == 5


def test_the_network_runs_again_only_for_another_zoom_model_or_version(card, out, monkeypatch):
    first = paddycount.count(card, out, gsd=2)
    near = paddycount.count(card, out, gsd=2.03)
    assert near.newly_examined == 0
    assert near.images[0].area_m2 == pytest.approx(first.images[0].area_m2 * 1.015**2)
    assert paddycount.count(card, out, gsd=1).newly_examined == 3
    assert paddycount.count(card, out, gsd=1, model="other").newly_examined == 3
    assert paddycount.count(card, out, gsd=12).images[0].count is None
    monkeypatch.setattr("paddycount.survey.store.__version__", "99")
    assert paddycount.count(card, out, gsd=2).newly_examined == 3


def test_the_threshold_moves_without_the_network(tmp_path, out):
    path = save_dots(tmp_path / "a.jpg", 4, dull=3)
    assert paddycount.count(path, out).total == 4
    lower = paddycount.count(path, out, threshold=0.5)
    assert (lower.total, lower.newly_examined) == (7, 0)
    assert len(read_table(out / "detections.csv")) == 7


def test_results_are_rewritten_from_the_store_alone(card, out):
    (card / "empty.jpg").touch()
    paddycount.count(card, out, gsd=2)
    before = tables(out)
    shutil.rmtree(card)
    (out / "counts.csv").unlink()
    assert len(rewrite(out).errors) == 1
    assert tables(out) == before


def test_ctrl_c_keeps_finished_photos(flight, out):
    with pytest.raises(KeyboardInterrupt):
        paddycount.count(flight, out, progress=stop_at(8))
    assert not tables(out)
    assert paddycount.count(flight, out).newly_examined == 4


def test_a_mosaic_resumes_part_way(tmp_path, out, detector):
    path = save_mosaic(tmp_path / "m.tif", dots(1200, 1600, 1200))
    paddycount.count(path, tmp_path / "whole")
    tiles = len(detector.runs)
    with pytest.raises(KeyboardInterrupt):
        paddycount.count(path, out, progress=stop_at(0.5))
    detector.runs.clear()
    assert paddycount.count(path, out).total == 1200
    assert len(detector.runs) == tiles // 2
    assert tables(out) == tables(tmp_path / "whole")


def test_a_mosaic_changed_after_a_break_reuses_no_tile(tmp_path, out):
    path = save_mosaic(tmp_path / "m.tif", dots(400, 800, 800))
    with pytest.raises(KeyboardInterrupt):
        paddycount.count(path, out, progress=stop_at(0.5))
    save_mosaic(path, dots(30, 800, 800))
    assert paddycount.count(path, out).total == 30


@posix_only
def test_fifty_kills_at_random_moments(flight, tmp_path, process):
    process.submit(kill_and_resume, flight, tmp_path, times=50).result()


@posix_only
@pytest.mark.parametrize("most_bytes", [1000, 40_000, 300_000, 700_000])
def test_a_full_disk_stops_the_run_with_a_message(flight, tmp_path, out, process, most_bytes):
    paddycount.count(flight, tmp_path / "whole")
    message, finished = process.submit(count_with_little_room, flight, out, most_bytes).result()
    assert "room" in message
    assert not tables(out)
    assert paddycount.count(flight, out).newly_examined == 12 - finished
    assert tables(out) == tables(tmp_path / "whole")


def test_a_disk_that_fills_under_the_report_leaves_the_earlier_results(card, out, monkeypatch):
    def full(path, report):
        raise OSError("No space left on device")

    paddycount.count(card, out)
    before = tables(out)
    monkeypatch.setattr("paddycount.report.page.write_report", full)
    with pytest.raises(OSError, match="No space"):
        paddycount.count(card, out, gsd=2)
    assert tables(out) == before


def test_a_store_of_another_format_is_refused(card, out):
    paddycount.count(card, out)
    with closing(sqlite3.connect(out / "run.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(paddycount.PaddycountError, match="not a store of format 1"):
        paddycount.count(card, out)
