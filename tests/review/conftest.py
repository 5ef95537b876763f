import re
import socket
import threading

import numpy as np
import pytest
import uvicorn
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect
from review.field import Reviewer, field
from survey.dots import DotDetector

import paddycount
from paddycount.boxes import Detections
from paddycount.review.server import build_app
from paddycount.review.session import Session

expect.set_options(timeout=30_000)


class OtherDetector(DotDetector):
    """Another model: it counts dull dots too, and places every box a little differently."""

    def merge(self, parts):
        found = super().merge(parts)
        return Detections(found.boxes + np.float32([1, 2, 2, 1]), np.full_like(found.scores, 0.9))


@pytest.fixture(autouse=True)
def detector(monkeypatch):
    monkeypatch.setattr(
        "paddycount.survey.pipeline.load_detector",
        lambda name: OtherDetector(name) if name else DotDetector(),
    )


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card").mkdir()
    Image.fromarray(field()).save(tmp_path / "card" / "a.png")
    Image.fromarray(field()[:256, :256]).save(tmp_path / "card" / "b.png")
    return tmp_path / "card"


@pytest.fixture
def out(card, tmp_path):
    paddycount.count(card, tmp_path / "run")
    return tmp_path / "run"


@pytest.fixture
def open_review():
    def open_(folder):
        session = Session(folder, minutes=3)
        client = TestClient(build_app(session, "secret"), "http://127.0.0.1:8000/secret/")
        return Reviewer(session, client)

    return open_


@pytest.fixture
def user(open_review, out):
    return open_review(out)


@pytest.fixture
def link(user):
    config = uvicorn.Config(build_app(user.session, "secret"), log_level="error", ws="none")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/secret/"
        server.should_exit = True
        thread.join()


@pytest.fixture
def open_tab(browser, link):
    """Holds each tab to asking nothing of another address, and to raising no error."""
    context, trouble = browser.new_context(viewport={"width": 1100, "height": 620}), []
    context.on("request", lambda request: request.url.startswith(link) or trouble.append(request))
    context.on("console", lambda message: trouble.append(message.text))
    context.on("weberror", lambda error: trouble.append(error.error))

    def open_():
        page = context.new_page()
        page.goto(link)
        expect(page.locator("#count")).to_have_text(re.compile(r"\d"))
        return page

    yield open_
    context.close()
    assert not trouble
