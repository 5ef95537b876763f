"""The review page and its requests, served on this machine alone."""

import mimetypes
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from paddycount.corrections.store import ConflictError
from paddycount.errors import PaddycountError, UsageError
from paddycount.review.api import router
from paddycount.review.guard import Guard
from paddycount.review.session import Session

_ADDRESS = "127.0.0.1"


def serve(run: Path, port: int, minutes: float, on_ready: Callable[[str], None]) -> None:
    """Until Ctrl-C; then the run's files are brought up to date. `on_ready` is given the link."""
    session, token = Session(run, minutes), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((_ADDRESS, port))
    except OSError as error:
        raise UsageError(f"Port {port}: {os.strerror(error.errno or 0)}") from error
    config = uvicorn.Config(
        build_app(session, token),
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=5,
    )
    session.publisher.start()
    try:
        with listener, suppress(KeyboardInterrupt):
            on_ready(f"http://{_ADDRESS}:{listener.getsockname()[1]}/{token}/")
            uvicorn.Server(config).run([listener])
    finally:
        session.jobs.stop()
        session.publisher.stop()
    if problem := session.publisher.problem:
        raise PaddycountError(f"The corrections are saved, but the tables lack some: {problem}")


def build_app(session: Session, token: str) -> Guard:
    app = FastAPI(openapi_url=None)
    app.state.session = session
    app.include_router(router)

    @app.exception_handler(PaddycountError)
    @app.exception_handler(OSError)
    def explain(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse(
            {"detail": str(error)}, 409 if isinstance(error, ConflictError) else 400
        )

    @app.exception_handler(RequestValidationError)
    def refuse(_: Request, error: RequestValidationError) -> JSONResponse:
        """FastAPI's own answer repeats the input, and fails on one that JSON cannot hold."""
        first = error.errors()[0]
        return JSONResponse({"detail": f"{first['loc'][-1]}: {first['msg']}"}, 422)

    @app.get("/report")
    def report() -> HTMLResponse:
        session.publisher.catch_up()
        if (path := session.folder / "report.html").is_symlink():
            raise HTTPException(404, "report.html is a link to another file.")
        # In a sandbox, since a run may come from someone else.
        policy = "sandbox allow-scripts; default-src 'unsafe-inline' data:; frame-ancestors 'none'"
        return HTMLResponse(path.read_bytes(), headers={"Content-Security-Policy": policy})

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Guard(app, token)
