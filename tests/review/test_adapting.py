import itertools
import json
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from running import run_command

import paddycount
from paddycount.corrections.marks import Mark
from paddycount.corrections.store import ConflictError, Grid
from paddycount.detect.model import load_model
from paddycount.review.counted import CountedRun
from paddycount.review.jobs import Jobs
from paddycount.simulate.scene import random_scene
from paddycount.survey.own_model import require_model

WHOLE = (0, 0, 160, 160)
LONG_MS = 240_000


@pytest.fixture
def detector(monkeypatch):
    """The shipped model. Quantising is slow, and has tests of its own."""
    monkeypatch.setattr("paddycount.training.finishing.quantise", lambda graph, _: graph)


@pytest.fixture(scope="module")
def scenes():
    every = (random_scene(seed, 160) for seed in itertools.count())
    return list(itertools.islice((scene for scene in every if 8 < len(scene.boxes) < 35), 16))


@pytest.fixture
def card(tmp_path, scenes):
    (tmp_path / "card").mkdir()
    for number, scene in enumerate(scenes[:8]):
        Image.fromarray(scene.pixels).save(tmp_path / "card" / f"{number}.png")
    return tmp_path / "card"


def agree_with_every_box(user):
    for image in user.get("run")["images"]:
        user.key = image["key"]
        user.check(WHOLE)


def save_purple_rice(folder, scenes, numbers):
    """A simulated variety with purple hulls, which the model does not know. Returns its boxes."""
    folder.mkdir()
    for number in numbers:
        pixels, mask = scenes[number].pixels.copy(), scenes[number].mask
        pixels[mask] = (pixels[mask] * (0.6, 0.25, 1.3)).clip(0, 255)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    return {f"{number}.png": scenes[number].boxes.tolist() for number in numbers}


def error_on(folder, truths, out, model=None):
    rows = paddycount.count(folder, out, gsd=2, model=model).images
    true = [len(truths[row.image]) for row in rows]
    return np.abs(np.subtract([row.count for row in rows], true)).sum() / sum(true)


def test_a_badly_set_threshold_makes_no_new_model_better(open_review, card, tmp_path):
    out, shipped = tmp_path / "run", load_model()
    paddycount.count(card, out, gsd=2)
    user = open_review(out)
    with pytest.raises(paddycount.UsageError, match="needs 8 checked windows"):
        paddycount.adapt(out, tmp_path / "model")
    agree_with_every_box(user)

    # The user agreed with every box, so nothing can beat the model that drew them.
    result = paddycount.adapt(out, tmp_path / "model", epochs=1)
    assert result.error_before < 0.05 and (result.is_better, result.held_out) == (False, 4)
    assert load_model(tmp_path / "model").sha256 == shipped.sha256 != result.tuned.sha256
    unchanged = replace(result.tuned.settings, threshold=shipped.threshold, card=shipped.card)
    assert unchanged == shipped.settings
    windows_used = user.session.run.corrections.windows_used[result.tuned.sha256]
    assert sorted(windows_used.values()) == [False] * 4 + [True] * 4

    # At this threshold the same model finds nothing. The finished training is reused.
    user.post("threshold", {"value": 0.999})
    _, printed = run_command("train", out, "--out", tmp_path / "model", "--epochs", 1)
    assert f"{result.error_before:.1%} before" in printed and "Kept the initial model" in printed
    assert load_model(tmp_path / "model").sha256 == shipped.sha256


def test_a_model_adapted_at_a_zoom_factor_zooms_so_in_any_run(open_review, card, tmp_path):
    def zooms(out, **options):
        paddycount.count(card, out, **options)
        return [image.zoom for image in CountedRun(out).images.values()]

    out = tmp_path / "run"
    with_no_scale = zooms(tmp_path / "no scale", zoom_factor=1.4)
    trained_at = zooms(out, gsd=2, zoom_factor=1.4)
    agree_with_every_box(open_review(out))
    model = paddycount.adapt(out, tmp_path / "model", epochs=1).tuned.path
    assert zooms(tmp_path / "other", gsd=2, model=model) == pytest.approx(trained_at, rel=0.08)
    assert zooms(tmp_path / "other", model=model) == pytest.approx(with_no_scale, rel=0.08)
    assert zooms(out, gsd=2, model=model) == pytest.approx(trained_at, rel=0.08)


def test_adapting_helps_and_its_model_is_on_offer_until_used(
    open_review, open_page, serve, scenes, tmp_path
):
    card, out, others = tmp_path / "purple", tmp_path / "run", tmp_path / "others"
    truths = save_purple_rice(card, scenes, range(12))
    truths |= save_purple_rice(others, scenes, range(12, 16))
    paddycount.count(card, out, gsd=2)
    run = CountedRun(out)
    for image in run.images.values():
        marks = [*(Mark("added", tuple(b)) for b in truths[image.name]), Mark("checked", WHOLE)]
        run.store.change(image.key, image.name, Grid(1, 1), lambda _, marks=marks: marks)
    result = paddycount.adapt(out, out / "adapted-1", epochs=40)
    before = error_on(others, truths, tmp_path / "before")
    after = error_on(others, truths, tmp_path / "after", result.model.path)
    assert result.is_better and after < 0.35 and after < before / 2

    user = open_review(out)  # a later review than the one that adapted
    user.post("recount")
    user.post("stop")
    (card / "0.png").unlink()
    (others / "12.png").rename(card / "12.png")
    page = open_page(serve(user.session), may_fail=True)
    expect(page.locator("#offer")).to_contain_text("The new model, adapted-1, is better")
    page.click("#recount")
    told = page.locator("#job-text")
    expect(told).to_contain_text("Counted again with adapted-1/model.onnx", timeout=LONG_MS)
    expect(told).to_contain_text("1 image no longer in the run: 0.png")
    expect(told).to_contain_text("1 image new to the run: 12.png")
    expect(page.locator("#offer")).to_be_hidden()
    page.close()

    renamed = out.rename(out.with_name("renamed"))
    again = paddycount.count(card, renamed, gsd=2)
    assert "Kept this run's model" in again.notes[-1]
    assert again.images[0].count == len(truths["1.png"])
    assert json.loads((renamed / "run.json").read_text())["model"]["sha256"] == result.model.sha256
    assert require_model(renamed, CountedRun(renamed).settings, "--init").startswith(str(renamed))


def test_adapting_that_was_interrupted_is_named_and_taken_up(
    user, open_review, open_page, serve, out
):
    agree_with_every_box(user)
    main = "from paddycount.cli.main import main; main()"
    command = [sys.executable, "-c", main, "review", out, "--no-browser", "--minutes", "0.01"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as ran:
        try:
            page = open_page(ran.stdout.readline().split()[-1], may_fail=True)
            page.click("#adapt")
            expect(page.locator("#stop")).to_be_visible()
        finally:
            ran.send_signal(signal.SIGINT)
        assert "Adapting was stopped" in ran.communicate()[1]
    expect(page.locator("#job-text")).to_contain_text("Adapting was stopped")

    session = open_review(out).session
    session.minutes = 0.01
    page = open_page(serve(session))
    expect(page.locator("#job-text")).to_contain_text("Adapting was stopped")
    page.click("#adapt")
    expect(page.locator("aside")).to_contain_text("Missed and false boxes", timeout=LONG_MS)
    assert [path.parent.name for path in out.glob("adapted-*/model.onnx")] == ["adapted-1"]
    assert open_review(out).get("status")["job"] is None


def test_one_job_runs_at_a_time_and_can_be_stopped():
    jobs = Jobs()
    jobs.start("adapt", repr)
    with pytest.raises(ConflictError):
        jobs.start("adapt", repr)
    jobs.stop()
    assert jobs.state["status"] == "stopped"
