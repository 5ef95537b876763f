import io
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image
from survey.dots import counts, dots, save_dots, tables

import paddycount
from paddycount.survey import watch

pytestmark = pytest.mark.usefixtures("detector")


@pytest.fixture
def between_looks(monkeypatch):
    """Advance a generator in place of each pause, and press Ctrl-C when it ends."""

    def use(steps):
        def sleep(seconds):
            if next(steps, "end") == "end":
                raise KeyboardInterrupt

        monkeypatch.setattr(watch, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: 0.0))

    return use


@pytest.mark.parametrize("suffix", ["jpeg", "png", "tiff"])
def test_photos_are_counted_as_they_land_and_never_in_part(tmp_path, out, between_looks, suffix):
    card, slow, whole = tmp_path / "card", f"b.{suffix}", io.BytesIO()
    card.mkdir()
    Image.fromarray(dots(40)).save(whole, suffix)
    data = whole.getvalue()

    def camera():
        save_dots(card / "a.jpg", 3)
        (card / slow).write_bytes(data[: len(data) // 2])
        yield
        assert not tables(out)
        yield
        yield
        assert counts(out) == {"a.jpg": "3"}
        (card / slow).write_bytes(data)
        yield
        yield
        assert counts(out) == {"a.jpg": "3", slow: "40"}

    between_looks(camera())
    run = paddycount.count(card, out, watch=True)
    assert (run.errors, run.newly_examined) == ([], 2)
    paddycount.count(card, tmp_path / "afterwards")
    assert tables(out) == tables(tmp_path / "afterwards")


def test_a_photo_that_stays_broken_is_listed_at_the_end(card, out, between_looks):
    (card / "cut.jpg").write_bytes((card / "3.jpg").read_bytes()[:-300])
    between_looks(iter(range(2)))
    [error] = paddycount.count(card, out, watch=True).errors
    assert "cut.jpg" in error


def test_watching_goes_on_while_a_table_is_open_elsewhere(
    card, out, between_looks, monkeypatch, caplog
):
    def replace(source, target, replace=os.replace):
        if Path(target) == out / "detections.csv":
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    def user():
        yield
        before = tables(out)
        with monkeypatch.context() as excel:
            excel.setattr(os, "replace", replace)
            save_dots(card / "9.jpg", 9)
            yield from range(3)
            assert (tables(out), (out / "run.json").exists()) == (before, True)
        yield
        assert counts(out)["9.jpg"] == "9"

    between_looks(user())
    paddycount.count(card, out, watch=True)
    assert caplog.text.count("close detections.csv") == 1


def test_watching_outlasts_an_ejected_card(card, out, between_looks, caplog):
    away = card.with_name("away")

    def user():
        yield
        before = tables(out)
        card.rename(away)
        yield from range(3)
        assert tables(out) == before
        away.rename(card)
        save_dots(card / "9.jpg", 9)
        yield from range(2)

    between_looks(user())
    run = paddycount.count(card, out, watch=True)
    assert (len(run.images), run.newly_examined, run.errors) == (4, 4, [])
    assert caplog.text.count("no such file or folder") == 1


def test_a_photo_that_was_away_when_its_turn_came_is_read_later(
    card, out, between_looks, monkeypatch
):
    away, count = card.with_name("away"), watch.Counter.count

    def eject_first(*given):
        monkeypatch.setattr(watch.Counter, "count", count)
        card.rename(away)
        return count(*given)

    def user():
        yield from range(2)
        away.rename(card)
        yield from range(2)

    monkeypatch.setattr(watch.Counter, "count", eject_first)
    between_looks(user())
    assert not paddycount.count(card, out, watch=True).errors


def test_an_emptied_folder_ends_with_the_results_of_its_last_photos(card, out, between_looks):
    def user():
        yield
        for photo in list(card.iterdir()):
            photo.unlink()
        yield from range(2)

    between_looks(user())
    paddycount.count(card, out, watch=True)
    assert counts(out) == {"3.jpg": "3", "5.jpg": "5", "7.jpg": "7"}
