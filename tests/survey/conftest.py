from functools import partial
from pathlib import Path

import pytest
from running import run_command
from survey.dots import DotDetector, save_dots


@pytest.fixture
def detector(monkeypatch):
    """Stands in for the default model; any other name gives another model."""
    default = DotDetector()
    monkeypatch.setattr(
        "paddycount.survey.pipeline.load_detector",
        lambda name: DotDetector(Path(name).name) if name else default,
    )
    return default


@pytest.fixture
def card(tmp_path):
    for count in (3, 5, 7):
        save_dots(tmp_path / "card" / f"{count}.jpg", count)
    return tmp_path / "card"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def command(detector):
    return partial(run_command, "count")
