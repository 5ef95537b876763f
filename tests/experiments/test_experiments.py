"""The plan, resuming and verdicts, with a stand-in for training."""

import csv
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from labelled_photos import write_text, write_yolo
from PIL import Image
from running import run_command

from paddycount import UsageError
from paddycount.datasets.augment import NO_AUGMENTATION
from paddycount.datasets.super_resolution import Upscaler
from paddycount.experiments import running as experiments
from paddycount.nn.network import Switches

MAP_BY_LOSS = {
    "ciou": 0.5,
    "giou": 0.53,
    "siou": 0.54,
    "mpdiou": 0.48,
    "wiouv3": 0.4,
    "piouv2": 0.6,
}


@pytest.fixture
def calls(monkeypatch):
    made = []

    def train(data, out, **options):
        made.append(SimpleNamespace(data=data, name=out.name, **options))
        if len(made) == 4:
            raise KeyboardInterrupt
        Switches.parse(options["arch"])
        path = write_text(out / "curves.csv", "step,minutes\n1,0.1\n2,0.2\n").with_name("m.onnx")
        card = {"parameters": 2_500_000, "gflops": 6.0}
        return SimpleNamespace(path=path, card=card, **options)

    def score_model(model, images):
        assert images is made[-1].data.split("test")
        map50 = MAP_BY_LOSS[model.loss] + 0.01 * model.seed
        return SimpleNamespace(figures=lambda: {"map50": map50, "count_r2": None})

    monkeypatch.setattr(import_module("paddycount.training.train"), "train", train)
    monkeypatch.setattr(experiments, "score_model", score_model)
    return made


def column(path, name):
    with path.open(encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_each_run_is_made_once_and_gaps_within_the_spread_are_undecided(tmp_path, calls):
    data, out = write_yolo(tmp_path / "in", [f"{n}.png" for n in range(10)]), tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        experiments.run_experiments(data, out, epochs=2)
    assert column(out / "table2.csv", "verdict") == ["reference", *["not run"] * 5]

    assert run_command("experiments", data, "--out", out, "--epochs", 2)[0] == 0
    page = out / "tables.md"
    assert column(out / "table2.csv", "gap") == ["", "2.0", "3.0", "-3.0", "-11.0", "9.0"]
    verdicts = ["reference", "undecided", "better", "worse", "worse", "better"]
    assert column(out / "table2.csv", "verdict") == verdicts
    assert column(out / "counting.csv", "verdict") == ["reference", "undecided"]
    assert column(out / "table1.csv", "seeds") == ["1", "3", "0", "0"]
    assert (
        "| 61.0 (93.9) | 6.000 (4.816) | 2.500 (1.534) | +10.0 | 2.0 | better |"
        in page.read_text("utf-8")
    )

    (out / "super-resolved" / "same").mkdir(parents=True)  # as 0.1.0 left it
    experiments.run_experiments(data, out, epochs=2, super_resolve=Upscaler(lambda p: p, "same"))
    assert column(out / "table1.csv", "seeds") == ["1", "3", "1", "1"]
    assert (len(calls), len({call.name for call in calls})) == (22, 21)  # one was stopped
    assert {(c.init, c.epochs, len(c.data.split("train"))) for c in calls} == {("none", 2, 8)}
    for call in calls:
        assert (call.recipe.augmentation == NO_AUGMENTATION) == ("unaugmented" in call.name)
        made = [image for image in call.data.split("train") if image.path.is_relative_to(out)]
        assert len(made) == (3 if "-sr" in call.name else 0)

    with pytest.raises(UsageError, match="other labels or settings"):
        experiments.run_experiments(data, out, epochs=3)


def test_one_table_is_run_alone_and_small_originals_are_what_is_enlarged(tmp_path, calls):
    data, out = write_yolo(tmp_path / "in", [f"{n}.png" for n in range(10)]), tmp_path / "out"
    (originals := tmp_path / "originals").mkdir()
    for number in range(10):
        Image.new("RGB", (8, 6), (200, 40, 40)).save(originals / f"{number}.png")
    seen = []

    def enlarge(pixels):
        seen.append(pixels.shape)
        return pixels.repeat(4, 0).repeat(4, 1)

    options = {"epochs": 1, "tables": ["1"], "originals": originals}
    options["super_resolve"] = Upscaler(enlarge, "any")
    calls += [None] * 4  # past the one that is stopped
    page = experiments.run_experiments(data, out, super_every=4, **options).read_text("utf-8")
    assert len(calls) == 4 + 9 and seen == [(6, 8, 3)] * 2
    assert "replaces 2 training images" in page and "Table 2" not in page
    made, plain = (Image.open(call.data.split("train")[0].path) for call in (calls[-1], calls[4]))
    assert made.size == plain.size
    assert np.asarray(made).mean((0, 1)) == pytest.approx([200, 40, 40], abs=3)

    with pytest.raises(UsageError, match="other labels or settings"):
        experiments.run_experiments(data, out, super_every=2, **options)
    with pytest.raises(UsageError, match="Unknown table '4'"):
        experiments.run_experiments(data, out, epochs=1, tables=["4"])
    assert [table.name for table in experiments.chosen_tables("counting")] == ["counting"]
