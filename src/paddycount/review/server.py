"""The review page and its requests."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from fastapi import HTTPException
from fastapi.responses import HTMLResponse

from paddycount.errors import PaddycountError
from paddycount.review import adapted
from paddycount.review.api import router
from paddycount.review.guard import Guard
from paddycount.review.serving import STATIC_FOLDER, guarded, page_app, serve_app
from paddycount.review.session import Session


def serve(run: Path, port: int, minutes: float, on_ready: Callable[[str], None]) -> None:
    """Until Ctrl-C; then the run's files are brought up to date. `on_ready` is given the link."""
    session = Session(run, minutes)
    session.publisher.start()
    threading.Thread(target=session.warm_up, daemon=True).start()
    _mention_unfinished(run)
    try:
        serve_app(partial(build_app, session), port, on_ready)
    finally:
        session.jobs.stop()
        session.publisher.stop()
    _mention_unfinished(run)
    if problem := session.publisher.problem:
        raise PaddycountError(f"The corrections are saved, but the tables lack some: {problem}")


def _mention_unfinished(run: Path) -> None:
    if out := adapted.unfinished(run):
        logging.getLogger(__name__).warning(
            "Adapting was stopped before it finished (%s). The Adapt button takes it up again.", out
        )


def build_app(session: Session, token: str) -> Guard:
    app = page_app(session, router)

    @app.get("/report")
    def report() -> HTMLResponse:
        session.publisher.catch_up()
        if (path := session.folder / "report.html").is_symlink():
            raise HTTPException(404, "report.html is a link to another file.")
        # In a sandbox, since a run may come from someone else.
        policy = "sandbox allow-scripts; default-src 'unsafe-inline' data:; frame-ancestors 'none'"
        return HTMLResponse(path.read_bytes(), headers={"Content-Security-Policy": policy})

    return guarded(app, STATIC_FOLDER, token)
