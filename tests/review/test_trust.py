from collections import Counter

import numpy as np
import pytest
from review.field import field
from survey.dots import save_mosaic

import paddycount
from paddycount.corrections.trust import error_and_bias
from paddycount.review.windows import draw_at_random


def test_only_random_windows_measure_the_error(user, out):
    for _ in range(4):
        user.check_random_window()
    chosen = user.post("next/instructive", [])
    user.key = chosen["image"]
    user.check(chosen["window"])
    assert user.get("run")["trust"]["error"] is None
    user.edit("uncheck", at=chosen["window"][:2]).raise_for_status()
    user.check_random_window()
    user.publish()
    trust = user.get("run")["trust"]
    assert (trust["windows"], trust["counted"], trust["true"]) == (5, 60, 80)
    assert trust["bias"]["low"] < trust["bias"]["value"] == -0.25 < trust["bias"]["high"]
    page = (out / "report.html").read_text()
    assert "counting error is 25.0%" in page and "bias is −25.0%" in page

    run = user.session.run
    run.store.set_windows_used(run.model, [(next(iter(run.corrections.draws)), True)])
    trust = user.get("run")["trust"]
    assert (trust["windows"], trust["learnt_from"], trust["error"]) == (4, 1, None)


def test_a_drawn_window_waits_until_it_is_checked_or_skipped(user):
    first = user.post("next/random")
    assert user.post("next/random") == first
    user.post(f"images/{first['image']}/skip", {"at": first["window"][:2]})
    assert user.post("next/random") != first
    assert user.get("run")["trust"]["skipped"] == 1


def test_every_window_with_imagery_is_as_likely(open_review, card, tmp_path, monkeypatch):
    pixels = np.dstack([field(), np.full((512, 768), 255, np.uint8)])
    pixels[:, 512:] = 0
    paddycount.count([save_mosaic(tmp_path / "m.tif", pixels), card / "b.png"], tmp_path / "run")
    run, rng = open_review(tmp_path / "run").session.run, np.random.default_rng(0)
    monkeypatch.setattr(run.store, "add_draw", lambda *_: None)
    drawn = Counter(draw_at_random(run, rng) for _ in range(500))
    assert len(drawn) == 5 and all(70 < times < 130 for times in drawn.values())


def test_the_window_with_most_boxes_in_doubt_comes_first(open_review, tmp_path):
    pixels = field()
    pixels[256:, 256:512] = np.maximum(pixels[256:, 256:512], pixels[224:480, 256:512])
    paddycount.count(save_mosaic(tmp_path / "m.tif", pixels), tmp_path / "run")
    user = open_review(tmp_path / "run")
    first = user.post("next/instructive", [])
    assert first["window"] == [256, 256, 512, 512]
    assert user.post("next/instructive", [list(first.values())]) != first
    user.check(first["window"])
    assert user.post("next/instructive", []) != first


@pytest.mark.parametrize("windows", [5, 20])
def test_the_intervals_hold_the_whole_flights_figures(windows):
    rng = np.random.default_rng(1)
    true = rng.poisson(rng.gamma(4, 10, 5000))
    counted = rng.poisson(true * rng.lognormal(-0.1, 0.15, len(true)))
    whole = np.abs(counted - true).sum() / true.sum(), counted.sum() / true.sum() - 1
    held = []
    for _ in range(400):
        some = rng.choice(len(true), windows, replace=False)
        estimates = error_and_bias(list(zip(counted[some], true[some], strict=True)))
        held.append([e.low <= value <= e.high for e, value in zip(estimates, whole, strict=True)])
    assert all(0.9 <= share <= 0.99 for share in np.mean(held, axis=0))
