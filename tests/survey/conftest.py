import sys

import pytest
from survey.dots import DotDetector, save_dots

from paddycount.cli.main import main


@pytest.fixture
def detector(monkeypatch):
    """Stands in for the default model; any other name gives another model."""
    default = DotDetector()
    monkeypatch.setattr(
        "paddycount.survey.run.load_detector", lambda name: DotDetector(name) if name else default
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
def command(detector, monkeypatch, capsys):
    """Run `paddycount count`, for its exit status and all that it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["paddycount", "count", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
