import json
from dataclasses import asdict

import pytest
from labelled_photos import write_text

from paddycount import UsageError
from paddycount.datasets.plans import resuming
from paddycount.training.recipe import Recipe

RELEASED_SWIFT = "5f4f2fb62471fbae1231969a9981970db6973f9fc14e7279b7b19ebd62c1f035"


def resumes(folder, plan):
    try:
        with resuming(folder, plan, "training.json", ["model.*"]):
            return True
    except UsageError:
        return False


def test_a_plan_that_names_its_results_may_share_a_folder(tmp_path):
    write_text(tmp_path / "notes.txt", "mine")
    assert resumes(tmp_path, {"epochs": 1}) and resumes(tmp_path, {"epochs": 2})
    write_text(tmp_path / "model.onnx", "")
    assert resumes(tmp_path, {"epochs": 2.0}) and not resumes(tmp_path, {"epochs": 3})


@pytest.mark.parametrize(
    ("change", "expected"),
    [({}, True), ({"init": "cblp"}, False), ({"recipe": asdict(Recipe(seed=1))}, False)],
)
def test_a_plan_of_an_earlier_release_goes_on(tmp_path, change, expected):
    """Its recipe lacks later settings, and it names the shipped model of its day by hash."""
    recipe = {"seed": 0, "augmentation": {"stretch": Recipe().augmentation.stretch}}
    stored = json.dumps({"format": 1, "init": RELEASED_SWIFT, "recipe": recipe})
    write_text(tmp_path / "training.json", stored)
    write_text(tmp_path / "model.onnx", "")
    assert resumes(tmp_path, {"init": "swift", "recipe": asdict(Recipe())} | change) == expected
    assert (tmp_path / "training.json").read_text() == stored
