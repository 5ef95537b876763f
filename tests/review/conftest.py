import re
import socket
import threading
from contextlib import ExitStack
from functools import partial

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
def serve():
    """Serves a session on a free port of this machine, and returns its link."""
    with ExitStack() as stack:

        def serve_(session):
            config = uvicorn.Config(build_app(session, "secret"), log_level="error", ws="none")
            server = uvicorn.Server(config)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(session.jobs.stop)
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}/secret/"

        yield serve_


@pytest.fixture
def open_page(browser, serve):
    """Holds each page to asking nothing of another address, and to raising no error."""
    contexts, trouble = [], []

    def open_(link, *, may_fail=False, **options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 620}} | options)
        contexts.append(context)
        context.on("request", lambda asked: asked.url.startswith(link) or trouble.append(asked))
        context.on("console", lambda message: may_fail or trouble.append(message.text))
        context.on("weberror", lambda error: trouble.append(error.error))
        page = context.new_page()
        page.goto(link)
        expect(page.locator("#count")).to_have_text(re.compile(r"\d|–"))
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not trouble


@pytest.fixture
def open_tab(open_page, serve, user):
    return partial(open_page, serve(user.session))
