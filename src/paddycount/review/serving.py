"""Serving a page on this machine alone: the review's, or that which lays out plots."""

import mimetypes
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from paddycount.corrections.store import ConflictError
from paddycount.errors import PaddycountError, UsageError
from paddycount.review.guard import Guard

STATIC_FOLDER = Path(__file__).with_name("static")
_ADDRESS = "127.0.0.1"


def serve_app(build: Callable[[str], Guard], port: int, on_ready: Callable[[str], None]) -> None:
    """Until Ctrl-C. `build` is given the link's token, and `on_ready` the link."""
    token = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((_ADDRESS, port))
    except OSError as error:
        raise UsageError(f"Port {port}: {os.strerror(error.errno or 0)}") from error
    config = uvicorn.Config(
        build(token),
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=5,
    )
    with listener, suppress(KeyboardInterrupt):
        on_ready(f"http://{_ADDRESS}:{listener.getsockname()[1]}/{token}/")
        uvicorn.Server(config).run([listener])


def page_app(session: object, router: APIRouter) -> FastAPI:
    """An app whose errors reach the page as messages. Add any routes, then call `guarded`."""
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

    return app


def guarded(app: FastAPI, static_folder: Path, token: str) -> Guard:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may call it plain text
    app.mount("/", StaticFiles(directory=static_folder, html=True))
    return Guard(app, token)
