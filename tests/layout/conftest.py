import pytest
from survey.dots import DotDetector, dots, save_mosaic


@pytest.fixture(autouse=True)
def detector(monkeypatch):
    monkeypatch.setattr("paddycount.survey.pipeline.load_detector", lambda name: DotDetector())


@pytest.fixture
def mosaic(tmp_path):
    """1.6 × 0.8 m in 800 × 400 px, with a dot in each square of 40 px."""
    return save_mosaic(tmp_path / "m.tif", dots(200, 800, 400))
