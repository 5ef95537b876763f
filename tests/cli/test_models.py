"""`train` and `evaluate` on labels of which some cannot be used. Nothing is trained here."""

from importlib import import_module

import pytest
from labelled_photos import write_text, write_yolo
from running import run_command

from paddycount.detect.model import load_model


@pytest.fixture
def data(tmp_path):
    """One photo is cut short, which its header does not show, and one has a bad label."""
    source = write_yolo(tmp_path / "in", ["a.jpg", "b.jpg", "c.jpg"])
    (source / "b.jpg").write_bytes((source / "b.jpg").read_bytes()[:-100])
    write_text(source / "c.txt", "0 half")
    return source


def test_evaluate_scores_the_rest_and_exits_1(data):
    status, said = run_command("evaluate", data, "--json")
    assert status == 1
    assert '"images": 1' in said
    assert "b.jpg: the file is truncated" in said
    assert "c.txt" in said


def test_a_split_with_no_whole_image_is_named(data):
    (data / "a.jpg").unlink()
    status, said = run_command("evaluate", data)
    assert (status, "b.jpg: the file is truncated" in said) == (1, True)


def test_train_learns_from_the_rest_and_exits_1(data, tmp_path, monkeypatch):
    learnt = []

    # Loaded before `train` is replaced, or it would keep the stand-in for later tests.
    import_module("paddycount.review.adapting")

    def train(dataset, out, **options):
        learnt.append([image.path.name for image in dataset.split("all")])
        return load_model()

    monkeypatch.setattr(import_module("paddycount.training.train"), "train", train)
    assert run_command("train", data, "--out", tmp_path / "model")[0] == 1
    for path in data.glob("[bc].*"):
        path.unlink()
    assert run_command("train", data, "--out", tmp_path / "model")[0] == 0
    assert learnt == [["a.jpg"], ["a.jpg"]]
