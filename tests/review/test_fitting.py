import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from review.field import dot
from review.screen import saved
from survey.dots import DULL, GREEN, YELLOW, DotDetector, counts, save_mosaic

import paddycount
from paddycount.review.fitting import fit_run

SPOTS = [(32 + 64 * i, 32 + 64 * j) for i in range(4) for j in range(4)]


class ShortSighted(DotDetector):
    """It misses what is under 14 px wide, as it sees the image."""

    def _find(self, images):
        rows = super()._find(images)
        return rows[..., rows[0, 2] >= 14]


@pytest.fixture
def count_with(monkeypatch):
    def use(detector):
        for module in ("survey.pipeline", "review.fitting"):
            monkeypatch.setattr(f"paddycount.{module}.load_detector", lambda _: detector)

    return use


def strip(windows):
    """A row of 256 px windows, each from its dots' colours and half sides."""
    pixels = np.full((256, 256 * len(windows), 3), GREEN, np.uint8)
    for number, window in enumerate(windows):
        for (x, y), (colour, half) in zip(SPOTS, window, strict=False):
            pixels[y - half : y + half, 256 * number :][:, x - half : x + half] = colour
    return pixels


def test_the_button_fits_the_threshold_to_five_windows(open_tab, user, card, out):
    page = open_tab()
    for _ in range(4):
        user.check_random_window()
    expect(page.locator("#fit-text")).to_contain_text("Check 1 more window,")
    expect(page.locator("#fit")).to_be_disabled()
    user.check_random_window()
    page.click("#fit")
    expect(page.locator("#fit-text")).to_contain_text("25% before, 0% after", timeout=90_000)
    expect(page.locator("#trust")).to_contain_text("5 random windows, cross-validated")
    saved(page, 96)
    assert [row.count for row in paddycount.count(card, out).images] == [96, 16]
    page.click("#reset")
    expect(page.locator("#trust")).to_contain_text("Counting error 25%")


def test_no_window_is_judged_by_a_threshold_that_it_chose(open_review, count_with, tmp_path):
    """Only the last window has faint panicles, so a fit to the others still misses them."""
    faint = (150, 140, 50)
    windows = [[(YELLOW, 10)] * 8 + [(DULL, 10)] * 2] * 4 + [[(YELLOW, 10)] * 6 + [(faint, 10)] * 4]
    count_with(DotDetector())
    paddycount.count(save_mosaic(tmp_path / "m.tif", strip(windows)), tmp_path / "run")
    user = open_review(tmp_path / "run")
    with pytest.raises(paddycount.UsageError, match="needs 5 checked windows, and has 0"):
        fit_run(tmp_path / "run")
    while place := user.post("next/random"):
        left = place["window"][0]
        for x, y in SPOTS[6 if left == 1024 else 8 : 10]:
            user.box(new=dot(left + x, y))
        user.check(place["window"])
    assert fit_run(tmp_path / "run") == []
    run = user.get("run")
    assert len(user.session.run.found(user.key).above(run["threshold"])) == 50
    assert run["fit"] == {"windows": 5, "before": 12 / 50, "after": 4 / 50}
    assert (run["trust"]["error"]["value"], run["zoom_factor"]) == (4 / 50, 1)
    fit_run(tmp_path / "run")
    assert user.get("run")["fit"] == {"windows": 5, "before": 4 / 50, "after": 4 / 50}


@pytest.mark.parametrize("name", ["m.tif", "photo.png"])
def test_a_zoom_that_helps_is_fitted_and_kept(open_review, count_with, tmp_path, name):
    small = [3, 6, 4, 7, 5, 8, 2]
    pixels = strip([[(YELLOW, 10)] * 8 + [(YELLOW, 4)] * count for count in small])
    image, out = tmp_path / name, tmp_path / "run"
    save_mosaic(image, pixels) if name == "m.tif" else Image.fromarray(pixels).save(image)
    count_with(ShortSighted())
    assert paddycount.count(image, out).total == 56
    user = open_review(out)
    for number, count in enumerate(small[:5]):
        for x, y in SPOTS[8 : 8 + count]:
            user.box(new=[256 * number + x - 4, y - 4, 256 * number + x + 4, y + 4])
        user.check((256 * number, 0, 256 * number + 256, 256))
    fit_run(out)
    assert user.get("run")["fit"] == {"windows": 5, "before": 25 / 65, "after": 0}
    assert counts(out) == {name: str(56 + sum(small))}

    again = paddycount.count(image, out)
    assert (again.total, again.newly_examined) == (56 + sum(small), 0)
    assert "Kept this run's zoom factor, 2." in again.notes[-1]
    assert json.loads((out / "run.json").read_text())["settings"]["zoom_factor"] == 2
    assert paddycount.count(image, out, zoom_factor=1).total == 56 + 25
    assert (user.get("run")["fit"], user.get("run")["threshold"]) == (None, 0.8)


def test_corrections_of_format_1_are_read_as_they_are_and_upgraded_by_a_change(user, out):
    for _ in range(5):
        user.check_random_window()
    store = user.session.run.store
    before = store.read()
    with closing(sqlite3.connect(store.path)) as db:
        db.executescript("DROP TABLE fits; PRAGMA user_version = 1")
    as_released = store.path.read_bytes()
    assert store.read() == before and store.path.read_bytes() == as_released
    assert "No other zoom was tried" in fit_run(out)[0]  # the run's model is not the shipped one
    after = store.read()
    assert (after.images, after.draws, len(after.fits)) == (before.images, before.draws, 1)
