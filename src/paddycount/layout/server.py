"""The page's requests, behind the review's guards. Imagery goes by key: no request names a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import simplejpeg
from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from fastapi import Path as InPath
from fastapi.staticfiles import StaticFiles

from paddycount.corrections.store import ConflictError
from paddycount.imagery.raster import Raster, Window
from paddycount.layout.choices import Attached, Layout
from paddycount.layout.session import LayoutSession
from paddycount.layout.views import Json, describe_draft, describe_imagery
from paddycount.review.guard import Guard
from paddycount.review.pixels import read_window, tile_jpeg, top_level
from paddycount.review.serving import STATIC_FOLDER, guarded, page_app

router = APIRouter(prefix="/api")
_KEEP = {"Cache-Control": "private, max-age=86400"}  # the link changes with each start
_BACKGROUND = (38, 44, 41)
Index = Annotated[int, InPath(ge=0, lt=2**20)]
Revision = Annotated[int, Body(embed=True)]


def build_app(session: LayoutSession, token: str) -> Guard:
    app = page_app(session, router)
    app.mount("/review", StaticFiles(directory=STATIC_FOLDER))
    return guarded(app, Path(__file__).with_name("static"), token)


def _session(request: Request) -> LayoutSession:
    session: LayoutSession = request.app.state.session
    return session


Open = Annotated[LayoutSession, Depends(_session)]


def _raster(key: str, session: Open) -> Raster:
    if key not in session.maps and key not in session.photos:
        raise HTTPException(404, "There is no such imagery here.")
    return session.raster(key)


Imagery = Annotated[Raster, Depends(_raster)]


@router.get("/imagery")
def imagery(session: Open) -> Json:
    return describe_imagery(session)


@router.get("/images/{key}")
def check_image(raster: Imagery) -> None:
    """Says so if the file is gone or changed."""


@router.get("/images/{key}/overview")
def overview(raster: Imagery) -> Response:
    zoom = 0.5 ** top_level(raster.size)
    pixels = read_window(raster, zoom, Window(0, 0, *raster.size.zoomed(zoom)), _BACKGROUND)
    return Response(simplejpeg.encode_jpeg(pixels), headers=_KEEP, media_type="image/jpeg")


@router.get("/images/{key}/tiles/{level}/{column}/{row}")
def tile(raster: Imagery, level: Index, column: Index, row: Index) -> Response:
    if level > top_level(raster.size):
        raise HTTPException(404, "The image is no larger than a tile at a lower level.")
    return Response(tile_jpeg(raster, level, column, row), headers=_KEEP, media_type="image/jpeg")


@router.get("/draft")
def draft(session: Open) -> Json:
    with session.lock:
        return describe_draft(session)


@router.post("/change")
def change(
    session: Open, revision: Revision, layout: Layout, amends: Annotated[bool, Body()] = False
) -> Json:
    with _in_step(session, revision):
        session.draft.change(layout, amends)
        session.keep()
        return describe_draft(session)


@router.post("/step")
def step(session: Open, revision: Revision, by: Annotated[int, Body(ge=-1, le=1)]) -> Json:
    """Undo, or redo."""
    with _in_step(session, revision):
        session.draft.at = min(max(session.draft.at + by, 0), len(session.draft.steps) - 1)
        session.keep()
        return describe_draft(session)


@router.post("/attach")
async def attach(
    session: Open, name: Annotated[str, Query(max_length=255)], request: Request
) -> Attached:
    return session.draft.attach(name, await request.body())


@router.post("/save")
def save(session: Open, revision: Revision) -> Json:
    with _in_step(session, revision):
        said = session.save()
        return describe_draft(session) | {"said": said}


@contextmanager
def _in_step(session: LayoutSession, revision: int) -> Iterator[None]:
    with session.lock:
        if revision != session.revision:
            raise ConflictError("The layout was changed in another tab. This is how it is now.")
        yield
