"""A session as the page draws it."""

from contextlib import suppress
from typing import Any

import numpy as np
import shapely

from paddycount.boxes import centres
from paddycount.errors import InputError, PaddycountError, UsageError
from paddycount.layout.arranging import Grid, make_grid, sheet_columns, with_sheet
from paddycount.layout.backdrops import MapBackdrop
from paddycount.layout.choices import Layout, QuadratMark
from paddycount.layout.session import LayoutSession
from paddycount.plots.quadrats import Quadrat
from paddycount.review.pixels import TILE_PX

Json = dict[str, Any]
_SHOWN_COLUMNS = 8


def describe_imagery(session: LayoutSession) -> Json:
    maps = [
        {"key": key, "title": backdrop.title, "advice": _advice(backdrop)}
        | {"is_of_photos": backdrop.is_of_photos, **backdrop.quick_map.size._asdict()}
        for key, backdrop in session.maps.items()
    ]
    photos = [
        {"key": key, "title": photo.name, **photo.size._asdict()}
        for key, photo in session.photos.items()
    ]
    about = {"title": session.title, "opens_on": session.opens_on, "tile_px": TILE_PX}
    return about | {"maps": maps, "photos": photos}


def describe_draft(session: LayoutSession) -> Json:
    draft, layout = session.draft, session.draft.layout
    grid, problem, sheet_problem, columns = None, None, None, []
    try:
        grid = make_grid(layout, draft, session.maps)
    except PaddycountError as error:
        problem = str(error)
    notes = grid.plots.notes if grid else ()
    if layout.sheet:
        try:
            columns = sheet_columns(layout.sheet, draft)
            grid = grid and with_sheet(grid, layout, draft)
        except InputError as error:
            sheet_problem = str(error)
    return {
        "revision": session.revision,
        "layout": layout.model_dump(),
        "can_undo": draft.at > 0,
        "can_redo": draft.at < len(draft.steps) - 1,
        "is_saved": session.is_saved,
        "has_saved_quadrats": bool(draft.saved and draft.saved.quadrats),
        "problem": problem,
        "plots": _plots(grid) if grid else [],
        "shape": grid and grid.shape,
        "notes": notes,
        "sheet": {
            "columns": columns,
            "problem": sheet_problem,
            "notes": grid.plots.notes[len(notes) :] if grid else (),
        },
        "carried": _carried(layout, session.maps),
        "panicles": [_panicles(session, mark) for mark in layout.quadrats],
    }


def _advice(backdrop: MapBackdrop) -> str | None:
    reason = backdrop.ground.no_total or backdrop.ground.no_area
    return reason and f"These plots will have no density yet. {reason} They follow the new count."


def _plots(grid: Grid) -> list[Json]:
    """Outlines are in shares of the trial's sides, so the page can follow a corner by itself."""
    parts, owners = shapely.get_parts(
        [plot.outline for plot in grid.plots.plots], return_index=True
    )
    points, ring_of = shapely.get_coordinates(shapely.get_exterior_ring(parts), return_index=True)
    rings: list[list[Any]] = [[] for _ in grid.places]
    split = np.split(points.round(7), np.flatnonzero(np.diff(ring_of)) + 1)
    for owner, ring in zip(owners.tolist(), split, strict=False):
        rings[owner].append(ring[:-1].tolist())
    return [
        {"id": plot.id, "place": place, "rings": own}
        | {"columns": list(plot.attributes.items())[:_SHOWN_COLUMNS]}
        for plot, place, own in zip(grid.plots.plots, grid.places, rings, strict=True)
    ]


def _carried(layout: Layout, maps: dict[str, MapBackdrop]) -> Json:
    """The corners on the other flights, going by their coordinates."""
    if layout.home not in maps or len(corners := layout.corners.get(layout.home, [])) < 4:
        return {}
    carried = {
        key: own.pixels_of(maps[layout.home], np.array(corners)) for key, own in maps.items()
    }
    return {key: points.tolist() for key, points in carried.items() if abs(points).max() < 1e7}


def _panicles(session: LayoutSession, mark: QuadratMark) -> list[list[int]] | None:
    """The centres of those in the quadrat, if it is whole."""
    if session.run and mark.photo in session.photos and len(mark.corners) == 4:
        with suppress(UsageError):
            points = centres(session.run.detections(session.photos[mark.photo].name).boxes)
            holds = Quadrat(mark.id, mark.photo, mark.corners, 1).holds(points)
            return list(points[holds].round().astype(int).tolist())
    return None
