"""The requests of the review page. Images go by key: no request names a file."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Depends, HTTPException, Path, Query, Request, Response
from pydantic import FiniteFloat

from paddycount import boxes as box_math
from paddycount.corrections.marks import Mark, checked_windows, overruled
from paddycount.corrections.store import ConflictError, ImageCorrections, Place
from paddycount.errors import UsageError
from paddycount.review import windows
from paddycount.review.counted import CountedImage
from paddycount.review.dataset import FEWEST_TO_ADAPT, checked_places, export_checked
from paddycount.review.editing import Editor
from paddycount.review.jobs import adapt_run, count_again
from paddycount.review.pixels import TILE_PX, top_level
from paddycount.review.session import Session

router = APIRouter(prefix="/api")
Json = dict[str, Any]
Box = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
Point = tuple[FiniteFloat, FiniteFloat]
_KEEP = {"Cache-Control": "private, max-age=86400"}  # an image's key changes with its pixels


def _session(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


Open = Annotated[Session, Depends(_session)]


def _image(key: str, session: Open) -> CountedImage:
    if (image := session.run.images.get(key)) is None:
        raise HTTPException(404, "That image is not in this run.")
    return image


Image = Annotated[CountedImage, Depends(_image)]


@router.get("/status")
def status(session: Open) -> Json:
    """Polled, so that a tab follows other tabs, new counts and work in the background."""
    run = session.run
    revision = run.corrections.revision
    return {
        "version": run.version,
        "revision": revision,
        "is_published": session.publisher.published.revision == revision,
        "problem": session.publisher.problem,
        "job": session.jobs.state,
    }


@router.get("/run")
def describe_run(session: Open) -> Json:
    run = session.run
    corrections, threshold = run.corrections, run.threshold
    return {
        "title": run.folder.resolve().name,
        "model": run.settings.model_name,
        "threshold": threshold,
        "counted_threshold": run.settings.threshold,
        "lowest_threshold": run.lowest_threshold,
        "tile_px": TILE_PX,
        "images": [
            {
                "key": key,
                "name": image.name,
                "checked": len(checked_windows(corrections.marks(key))),
            }
            | image.size._asdict()
            for key, image in run.images.items()
        ],
        "checked": len(checked_places(run, corrections)),
        "draws": [_place(place) for place, skipped in corrections.draws.items() if not skipped],
        "trust": asdict(run.trust(threshold)),
        "adapting": {
            "is_installed": find_spec("lightning") is not None,
            "fewest": FEWEST_TO_ADAPT,
            "minutes": session.minutes,
        },
    }


@router.get("/counts")
def counts(session: Open, threshold: Annotated[float, Query(gt=0, lt=1)]) -> dict[str, int]:
    return session.run.counts(threshold)


@router.post("/threshold")
def set_threshold(session: Open, value: Annotated[float | None, Body(embed=True)] = None) -> None:
    run = session.run
    if value is not None and not run.lowest_threshold <= value < 1:
        raise UsageError(f"A threshold is from {run.lowest_threshold:.2f} to under 1; got {value}")
    run.store.set_threshold(run.model, value)


@router.get("/images/{key}/boxes")
def model_boxes(session: Open, image: Image) -> Response:
    """Rows of x_min, y_min, x_max, y_max and score, as little-endian 32-bit floats."""
    session.tiles.raster(image.key)  # says so now if the file is gone or changed
    found = session.run.found(image.key)
    rows = np.column_stack([found.boxes, found.scores]).astype("<f4")
    return Response(rows.tobytes(), media_type="application/octet-stream")


@router.get("/images/{key}/overview")
def overview(session: Open, image: Image) -> Response:
    return Response(session.run.overview(image.key), headers=_KEEP, media_type="image/jpeg")


@router.get("/images/{key}/tiles/{level}/{column}/{row}")
def tile(
    session: Open,
    image: Image,
    level: Annotated[int, Path(ge=0)],
    column: Annotated[int, Path(ge=0)],
    row: Annotated[int, Path(ge=0)],
) -> Response:
    if level > top_level(image.size):
        raise HTTPException(404, "The image is no larger than a tile at a lower level.")
    jpeg = session.tiles.jpeg(image.key, level, column, row)
    return Response(jpeg, headers=_KEEP, media_type="image/jpeg")


@router.get("/images/{key}/marks")
def marks_on(session: Open, image: Image) -> Json:
    """The marks, and the rows of the model's boxes that they overrule."""
    run = session.run
    corrections = run.corrections
    own = corrections.images.get(image.key) or ImageCorrections(
        image.name, windows.grid_of(image, corrections)
    )
    return {
        "version": run.version,
        "step": own.step,
        "last_step": own.last_step,
        "marks": [mark._asdict() for mark in own.marks if mark.kind != "removed"],
        "overruled": np.flatnonzero(overruled(run.found(image.key), own.marks)).tolist(),
    }


@router.post("/images/{key}/box")
def replace_box(
    session: Open,
    image: Image,
    old: Annotated[Box | None, Body()] = None,
    new: Annotated[Box | None, Body()] = None,
) -> Json:
    drawn = None
    if new is not None:
        clipped = box_math.clip(np.clip(new, 0, max(image.size)).astype(np.float32), *image.size)
        if box_math.sides(clipped).min() < 1:
            raise UsageError("A box must cover a pixel of the image or more.")
        drawn = tuple(clipped.tolist())
    return _change(session, image, lambda editor, marks: editor.replace(marks, old, drawn))


@router.post("/images/{key}/check")
def check(
    session: Open, image: Image, at: Annotated[Point, Body()], seen: Annotated[list[Box], Body()]
) -> Json:
    window = _place_at(session, image, at).window
    return _change(session, image, lambda editor, marks: editor.check(marks, window, seen))


@router.post("/images/{key}/uncheck")
def uncheck(session: Open, image: Image, at: Annotated[Point, Body(embed=True)]) -> Json:
    window = _place_at(session, image, at).window
    return _change(session, image, lambda editor, marks: editor.uncheck(marks, window))


@router.post("/images/{key}/step")
def go_to_step(
    session: Open,
    image: Image,
    start: Annotated[int, Body(ge=0, lt=2**31)],
    end: Annotated[int, Body(ge=0, lt=2**31)],
) -> Json:
    session.run.store.go_to_step(image.key, start, end)
    return marks_on(session, image)


@router.post("/images/{key}/window")
def window_here(session: Open, image: Image, at: Annotated[Point, Body(embed=True)]) -> Json | None:
    return _place(_place_at(session, image, at))


@router.post("/images/{key}/skip")
def skip(session: Open, image: Image, at: Annotated[Point, Body(embed=True)]) -> None:
    session.run.store.skip_draw(_place_at(session, image, at))


@router.post("/next/instructive")
def next_instructive(session: Open, passed_over: list[Place]) -> Json | None:
    return _place(windows.most_instructive(session.run, passed_over))


@router.post("/next/random")
def next_random(session: Open) -> Json | None:
    return _place(windows.draw_at_random(session.run, np.random.default_rng()))


@router.post("/export")
def export(session: Open) -> Json:
    out = session.new_folder("checked")
    return {"windows": export_checked(session.folder, out), "folder": str(out)}


@router.post("/adapt")
def adapt(session: Open) -> None:
    out = session.new_folder("adapted")
    session.jobs.start("adapt", partial(adapt_run, session.folder, out, session.minutes))


@router.post("/recount")
def recount(session: Open) -> None:
    """With the model that the last job made."""
    if not (model := (session.jobs.state or {}).get("model")):
        raise ConflictError("Adapt the model first.")
    work = partial(count_again, session.folder, model)
    session.jobs.start("recount", work, hold=session.publisher.writing)


@router.post("/stop")
def stop(session: Open) -> None:
    session.jobs.stop()


def _change(
    session: Session, image: CountedImage, edit: Callable[[Editor, list[Mark]], list[Mark]]
) -> Json:
    run = session.run
    editor = Editor(run.found(image.key), run.threshold)
    grid = windows.grid_of(image, run.corrections)
    run.store.change(image.key, image.name, grid, partial(edit, editor))
    return marks_on(session, image)


def _place_at(session: Session, image: CountedImage, point: Point) -> Place:
    grid = windows.grid_of(image, session.run.corrections)
    return Place(image.key, windows.window_at(image.size, grid, *point))


def _place(place: Place | None) -> Json | None:
    return place._asdict() if place else None
