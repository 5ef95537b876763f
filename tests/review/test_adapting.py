import json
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


def test_the_better_model_is_kept(open_review, card, tmp_path):
    out, shipped = tmp_path / "run", load_model()
    paddycount.count(card, out, gsd=2)
    user = open_review(out)
    with pytest.raises(paddycount.UsageError, match="needs 8 checked windows"):
        paddycount.adapt(out, tmp_path / "model")
    for image in user.get("run")["images"]:
        user.key = image["key"]
        user.check((0, 0, 160, 160))

    # The user agreed with every box, so nothing can beat the model that drew them.
    result = paddycount.adapt(out, tmp_path / "model", epochs=1)
    assert (result.error_before, result.is_better, result.held_out) == (0, False, 4)
    assert load_model(tmp_path / "model").sha256 == shipped.sha256 != result.tuned.sha256
    unchanged = replace(result.tuned.settings, threshold=shipped.threshold, card=shipped.card)
    assert unchanged == shipped.settings
    windows_used = user.session.run.corrections.windows_used[result.tuned.sha256]
    assert sorted(windows_used.values()) == [False] * 4 + [True] * 4

    # At this threshold the same model finds nothing. The finished training is reused.
    user.post("threshold", {"value": 0.999})
    _, printed = run_command("train", out, "--out", tmp_path / "model", "--epochs", 1)
    assert "100.0% before" in printed and "Kept the new model" in printed
    assert load_model(tmp_path / "model").sha256 == result.tuned.sha256
    assert json.loads((tmp_path / "model" / "adaptation.json").read_text())["is_better"]


def test_the_button_adapts_and_then_counts_again(open_tab, user, card, out):
    for image in user.get("run")["images"]:
        user.key = image["key"]
        user.check((0, 0, 160, 160))
    checked = user.get("counts?threshold=0.5")
    user.post("threshold", {"value": 0.999})  # so that any other model is better
    user.session.minutes = 0.01
    page = open_tab()
    page.click("#adapt")
    told = page.locator("#job-text")
    expect(told).to_contain_text("Missed and false boxes: 100%", timeout=180_000)
    page.click("#recount")
    expect(told).to_contain_text("Counted with the new model", timeout=60_000)
    counted_by = json.loads((out / "run.json").read_text())["model"]["sha256"]
    assert counted_by == load_model(out / "adapted-1").sha256 != load_model().sha256
    assert user.get("counts?threshold=0.5") == checked

    page.close()
    renamed = out.rename(out.with_name("renamed"))
    assert "Kept this run's model" in paddycount.count(card, renamed).notes[-1]
    assert json.loads((renamed / "run.json").read_text())["model"]["sha256"] == counted_by
    assert paddycount.adapt(renamed, renamed / "adapted-2", minutes=0.01).held_out == 4


def test_one_job_runs_at_a_time_and_can_be_stopped():
    jobs = Jobs()
    jobs.start("adapt", repr)
    with pytest.raises(ConflictError):
        jobs.start("adapt", repr)
    jobs.stop()
    assert jobs.state["status"] == "stopped"
