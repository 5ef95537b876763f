"""The requests of the review page. Images go by key: no request names a file."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import FiniteFloat

from paddycount import boxes as box_math
from paddycount.corrections.marks import Mark, checked_windows, overruled
from paddycount.corrections.store import ConflictError, Corrections, ImageCorrections, Place
from paddycount.corrections.trust import FEWEST_WINDOWS
from paddycount.errors import UsageError
from paddycount.review import adapted, jobs, windows
from paddycount.review.counted import CountedImage, CountedRun
from paddycount.review.dataset import FEWEST_TO_ADAPT, checked_places
from paddycount.review.editing import Editor
from paddycount.review.fitting import places_to_fit
from paddycount.review.pixels import TILE_PX, top_level
from paddycount.review.session import Session
from paddycount.survey.own_model import model_label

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
        "notes": session.publisher.notes,
        "job": session.jobs.state,
        "offer": adapted.offer(session.folder, run.model),
    }


@router.get("/run")
def describe_run(session: Open) -> Json:
    run = session.run
    corrections, threshold = run.corrections, run.threshold
    fit = corrections.fit_at(run.model, threshold)
    return {
        "title": run.folder.resolve().name,
        "model": model_label(run.settings),
        "zoom_factor": run.settings.zoom_factor,
        "flights": [flight.name for flight in run.flights],
        "has_plots": run.has_plots,
        "threshold": threshold,
        "counted_threshold": run.settings.threshold,
        "lowest_threshold": run.lowest_threshold,
        "tile_px": TILE_PX,
        "images": [
            {
                "key": key,
                "name": image.name,
                "flight": image.flight,
                "is_corrected": any(m.kind in ("added", "removed") for m in corrections.marks(key)),
                "checked": len(checked_windows(corrections.marks(key))),
            }
            | image.size._asdict()
            for key, image in run.images.items()
        ],
        "checked": len(checked_places(run, corrections)),
        "draws": [_place(place) for place, skipped in corrections.draws.items() if not skipped],
        "trust": asdict(run.trust(threshold)),
        "fitting": {"windows": len(places_to_fit(run, corrections)), "fewest": FEWEST_WINDOWS},
        "fit": fit
        and {"windows": len(fit.counts), "before": fit.error_before, "after": fit.error_after},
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
    return _marks(run, image, run.corrections)


@router.get("/plots")
def plot_ids(session: Open) -> Json:
    return session.plot_views(session.run).ids


@router.get("/plots/place")
def find_plot(session: Open, plot: str, flight: Annotated[int, Query(ge=0)]) -> Json:
    if flight >= len((run := session.run).flights):
        raise HTTPException(404, "That flight is not in this run.")
    return session.plot_views(run).find(plot, flight)


@router.get("/images/{key}/plots")
def plots_on(session: Open, image: Image) -> JSONResponse:
    """With the marks that they were counted with, so that the page can add later changes."""
    run = session.run
    corrections = run.corrections
    plots = session.plot_views(run).on(image, corrections)
    # FastAPI's own encoding takes ten times as long over a thousand outlines.
    return JSONResponse(plots | {"corrections": _marks(run, image, corrections)})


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
    """The marks, and where they changed, so that the page can show it."""
    run = session.run
    before = run.corrections.marks(image.key)
    run.store.go_to_step(image.key, start, end)
    changed = {*before} ^ {*run.corrections.marks(image.key)}
    boxes = [mark.box for mark in changed] or [(0, 0, *image.size)]
    return marks_on(session, image) | {
        "bounds": [*np.min(boxes, 0)[:2].tolist(), *np.max(boxes, 0)[2:].tolist()],
        "window": next(iter(checked_windows(changed)), None),
    }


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
    count, out = session.export()
    return {"windows": count, "folder": str(out)}


@router.post("/fit")
def fit(session: Open) -> None:
    session.jobs.start("fit", partial(jobs.fit, session.folder), session.publisher.writing)


@router.post("/adapt")
def adapt(session: Open) -> None:
    session.jobs.require_idle()
    run = session.run
    out = adapted.begin(run.folder, f"{run.version} {run.corrections.revision} {session.minutes}")
    session.jobs.start("adapt", partial(jobs.adapt_run, run.folder, out, session.minutes))


@router.post("/recount")
def recount(session: Open) -> None:
    """With the adapted model that is on offer."""
    if not (offer := adapted.offer(session.folder, session.run.model)):
        raise ConflictError("Adapt the model first.")
    _recount(session, model=offer["model"])


@router.post("/unzoom")
def unzoom(session: Open) -> None:
    _recount(session, zoom_factor=1.0)


@router.post("/stop")
def stop(session: Open) -> None:
    session.jobs.stop()
    session.publisher.doubt()


def _recount(session: Session, **changes: object) -> None:
    work = partial(jobs.recount_run, session.folder, changes)
    session.jobs.start("recount", work, session.publisher.writing)


def _marks(run: CountedRun, image: CountedImage, corrections: Corrections) -> Json:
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
