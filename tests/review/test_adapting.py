import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import expect
from running import run_command

import paddycount
from paddycount.corrections.store import ConflictError
from paddycount.detect.model import load_model
from paddycount.review.jobs import Jobs
from paddycount.simulate.scene import random_scene

WHOLE = (0, 0, 160, 160)
LONG_MS = 240_000


@pytest.fixture
def detector(monkeypatch):
    """The shipped model. Quantising is slow, and has tests of its own."""
    monkeypatch.setattr("paddycount.training.finishing.quantise", lambda graph, _: graph)


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card").mkdir()
    scenes = (random_scene(seed, 160) for seed in range(100))
    crowded = (scene for scene in scenes if len(scene.boxes) > 10)
    for number, scene in zip(range(8), crowded, strict=False):
        Image.fromarray(scene.pixels).save(tmp_path / "card" / f"{number}.png")
    return tmp_path / "card"


def agree_with_every_box(user):
    for image in user.get("run")["images"]:
        user.key = image["key"]
        user.check(WHOLE)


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
