"""A run's plots as its images show them. Only the flight that is looked at is placed.

This loads the GIS libraries: import it only for a run that has plots or quadrats.
"""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from paddycount.boxes import centres
from paddycount.corrections.store import Corrections
from paddycount.errors import UsageError
from paddycount.mapping.ground import Ground
from paddycount.mapping.quick_map import PlacedImage
from paddycount.plots.counts import PlotCount
from paddycount.plots.quadrats import Quadrat
from paddycount.review.counted import CountedImage, CountedRun
from paddycount.survey.flight_map import flight_map
from paddycount.survey.folder import read_survey
from paddycount.survey.placing import place_flight
from paddycount.survey.plot_counts import count_flight_plots
from paddycount.survey.reviewed import ReviewedBoxes
from paddycount.survey.store import Store

Json = dict[str, Any]
NO_PLOT, OTHER_IMAGE = -1, -2  # why a box counts for no plot; plots.js has the same
_FLIGHTS_KEPT = 2
_FRAME_MARGIN = 0.05  # of a frame's width: a plot's edge must not seem to run along the frame's
_BENDS = 12  # across a photo, whose lens curves a straight edge


class _Shown(NamedTuple):
    row: PlotCount
    outline: shapely.Geometry  # in the image's pixels
    given: shapely.Geometry | None = None


@dataclass(frozen=True)
class _Flight:
    rows: list[PlotCount]
    ground: Ground | None
    images: list[PlacedImage]  # in the ground's order


class PlotViews:
    """Safe across threads."""

    def __init__(self, run: CountedRun) -> None:
        self.run = run
        with Store(run.folder) as store:
            self._survey = read_survey(store)
            self._quadrats = [Quadrat(**fields) for fields in store.value("quadrats") or ()]
        self._flights: dict[int, tuple[object, _Flight]] = {}
        self._placing = threading.Lock()

    @cached_property
    def ids(self) -> Json:
        """Every flight has all the plots; a quadrat is on one photo."""
        images, plots = self.run.images, self._survey.plots
        return {
            "plots": [plot.id for plot in plots.plots] if plots else [],
            "quadrats": [
                {"id": quadrat.id, "image": quadrat.image, "bounds": quadrat.outline.bounds}
                for quadrat in self._quadrats
                if quadrat.image in images
            ],
        }

    def on(self, image: CountedImage, corrections: Corrections) -> Json:
        """The plots in the image, and the boxes that do not count for the one that they lie in."""
        with Store(self.run.folder) as store:
            reviewed = ReviewedBoxes(store, self.run.settings, corrections)
            flight, boxes = self._flight(image.flight, reviewed), reviewed.panicles(image.result)
        shown = [
            _Shown(quadrat.count(boxes.boxes, image.name), quadrat.outline)
            for quadrat in self._quadrats
            if quadrat.image == image.key
        ]
        quadrats, strays = len(shown), []
        index = next((i for i, own in enumerate(flight.images) if own.identity == image.key), None)
        if index is not None and (ground := flight.ground):
            shown += _in_pixels(flight.rows, flight.images[index], bool(image.result.mosaic))
            # Panicles stand at many heights, and images overlap. A lone mosaic has neither trouble.
            if len(flight.images) > 1 or not image.result.mosaic:
                seems = _first_holding(shown, [s.outline for s in shown], centres(boxes.boxes))
                truly, own = np.full(len(boxes), OTHER_IMAGE), ground.image_index == index
                on_ground = [s.row.outline for s in shown]
                truly[ground.box_index[own]] = _first_holding(shown, on_ground, ground.points[own])
                differs = (truly != seems) & ((seems >= quadrats) | (seems < 0) & (truly >= 0))
                strays = np.column_stack([boxes.boxes, truly])[differs].tolist()
        counted = [s.row for s in shown] + (flight.rows if index is not None else [])
        return {
            "threshold": reviewed.threshold,
            "plots": _describe(shown),
            "strays": strays,
            "are_counted": any(row.count is not None for row in counted),
        }

    def find(self, plot: str, flight_number: int) -> Json:
        """The image that shows a plot from most nearly above, and the plot's bounds in it."""
        with Store(self.run.folder) as store:
            reviewed = ReviewedBoxes(store, self.run.settings, self.run.corrections)
            flight = self._flight(flight_number, reviewed)
        if (row := next((row for row in flight.rows if row.plot == plot), None)) is None:
            raise UsageError(f"This run has no plot {plot}.")
        showing = [
            (image, footprint)
            for image, footprint in zip(
                flight.images, flight.ground.footprints if flight.ground else (), strict=True
            )
            if image.identity in self.run.images and footprint.intersects(row.outline)
        ]
        if not showing:
            why = "off the imagery" if row.status == "ok" else row.status.rstrip(".")
            raise UsageError(f"Plot {plot} is in no image of this flight: {why}.")
        middle = row.outline.centroid
        image, _ = min(
            showing,
            key=lambda s: (s[1].distance(middle), s[0].rank, s[1].centroid.distance(middle)),
        )
        [shown] = _in_pixels([row], image, bool(self.run.images[image.identity].result.mosaic))
        return {"image": image.identity, "bounds": shown.outline.bounds}

    def _flight(self, number: int, boxes: ReviewedBoxes) -> _Flight:
        of, survey = self.run.flights[number], self._survey
        marks = [boxes.corrections.marks(i.result.identity) for i in of.images if i.result]
        state = boxes.threshold, marks
        with self._placing:
            made_from, flight = self._flights.pop(number, (None, _Flight([], None, [])))
            if survey.plots and made_from != state:
                placed = place_flight(of, self.run.copy_of, survey, boxes)
                rows, _ = count_flight_plots(survey.plots, placed, boxes, [])
                quick_map = flight_map(placed, boxes)
                flight = _Flight(rows, placed.ground, list(quick_map.images) if quick_map else [])
            self._flights[number] = state, flight
            if len(self._flights) > _FLIGHTS_KEPT:
                del self._flights[next(iter(self._flights))]
            return flight


def _in_pixels(rows: list[PlotCount], image: PlacedImage, is_mosaic: bool) -> list[_Shown]:
    """Those of the plots that reach into the image."""
    frame = shapely.Polygon(image.outline)
    width_m = frame.area**0.5
    rows = [row for row in rows if row.outline.intersects(frame)]
    if not rows:
        return []
    outlines = np.array([[row.outline, row.given] for row in rows], object)
    if not is_mosaic:
        reach = frame.buffer(_FRAME_MARGIN * width_m, join_style="mitre")
        outlines = shapely.segmentize(shapely.intersection(outlines, reach), width_m / _BENDS)
    outlines = shapely.transform(outlines, image.pixels_at)
    return [_Shown(row, *own) for row, own in zip(rows, outlines, strict=True)]


def _first_holding(
    shown: list[_Shown], outlines: list[shapely.Geometry], points: NDArray[Any]
) -> NDArray[np.intp]:
    """For each point, the first of the outlines that holds it and has a count."""
    counted = [o if s.row.count is not None else None for s, o in zip(shown, outlines, strict=True)]
    point, plot = shapely.STRtree(counted).query(shapely.points(points), predicate="within")
    first = np.full(len(points), len(shown))
    np.minimum.at(first, point, plot)
    return np.where(first < len(shown), first, NO_PLOT)


def _describe(shown: list[_Shown]) -> list[Json]:
    outlines, givens = _rings([s.outline for s in shown]), _rings([s.given for s in shown])
    return [
        {
            "id": row.plot,
            "rings": rings,
            "given": given,
            "count": row.count,
            "area_m2": None if row.density_per_m2 is None else row.area_m2,
            "status": row.status,
        }
        for (row, *_), rings, given in zip(shown, outlines, givens, strict=True)
    ]


def _rings(outlines: list[shapely.Geometry | None]) -> list[list[list[list[float]]]]:
    """Of each outline, its borders and its holes."""
    parts, owners = shapely.get_parts(np.array(outlines, object), return_index=True)
    rings, of_part = shapely.get_rings(parts, return_index=True)
    by_outline: list[list[list[list[float]]]] = [[] for _ in outlines]
    for ring, owner in zip(rings, owners[of_part].tolist(), strict=True):
        by_outline[owner].append(shapely.get_coordinates(ring)[:-1].round(2).tolist())
    return by_outline
