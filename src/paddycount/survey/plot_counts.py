"""Counting a run's plots, in each flight alone. This loads the GIS libraries."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import shapely
import xxhash

from paddycount import __version__
from paddycount.errors import InputError
from paddycount.plots.align import GridFit, Outlines, fit_grid
from paddycount.plots.counts import PlotCount, count_plots, uncounted_plots
from paddycount.plots.drawn import follow_images, image_corners
from paddycount.plots.plot_map import PlotMap
from paddycount.plots.quadrats import Quadrat
from paddycount.survey.flight_map import flight_map
from paddycount.survey.placing import PlacedFlight, Placing
from paddycount.survey.reviewed import ReviewedBoxes
from paddycount.tables.ids import some

_NOTED_ERROR_M = 0.25
_NO_GROUND = (
    "no image has a place on the ground. Plots need photos with GPS and a known height, or a "
    "mosaic with a coordinate system. On other photos, mark quadrats with `paddycount plots RUN`."
)


def count_flight_plots(
    plots: PlotMap, flight: PlacedFlight, boxes: ReviewedBoxes, notes: list[str]
) -> tuple[list[PlotCount], str | None]:
    """A row for each plot and, if the flight has none of them, why. `notes` are the flight's."""
    fault, settings = None, boxes.settings
    try:
        if (ground := flight.ground) is None:
            is_unread = all(image.error for image in flight.of.images)
            raise InputError("the flight's imagery could not be read" if is_unread else _NO_GROUND)
        if plots.drawn_on and (quick_map := flight_map(flight, boxes)):
            error_m, corners = plots.drawn_on.position_error_m, image_corners(quick_map)
            if error_m > _NOTED_ERROR_M and corners.keys().isdisjoint(plots.drawn_on.image_corners):
                notes.append(
                    f"The plots were drawn on another flight, which may be off by {error_m:.2g} m."
                )
            plots, ground = follow_images(plots, ground, corners)
        fit = partial(_fit_once, flight, boxes, notes) if settings.align else None
        rows = count_plots(plots, ground, settings.plot_buffer_m, fit)
    except InputError as error:
        rows = uncounted_plots(plots, fault := str(error))
    return [replace(row, flight=flight.of.name) for row in rows], fault


def _fit_once(
    flight: PlacedFlight, boxes: ReviewedBoxes, notes: list[str], outlines: Outlines
) -> GridFit:
    """The fit is stored, so that correcting one plot's boxes moves no other plot."""
    ground, store, name = flight.ground, boxes.store, f"grid fit of {flight.of.name}"
    assert ground is not None
    images = [image.result.identity for image in flight.of.images if image.result]
    inputs = ascii((__version__, boxes.model, boxes.threshold, images, len(outlines)))
    key = xxhash.xxh3_64_hexdigest(inputs.encode())
    # A correction may move a flight of photos by a hair, so places need only be close.
    places = np.nan_to_num(shapely.bounds([ground.covered, *outlines]))
    stored = store.value(name)
    if stored and stored["key"] == key and np.allclose(stored["places"], places, 0, 0.01):
        fit = GridFit(complex(*stored["shift"]), complex(*stored["turn"]), stored["refusal"])
    else:
        fit = fit_grid(outlines, ground.points, ground.covered)
        shift, turn = ([number.real, number.imag] for number in (fit.shift, fit.turn))
        fields = {"shift": shift, "turn": turn, "refusal": fit.refusal}
        store.set_value(name, {"key": key, "places": places.round(3).tolist(), **fields})
    if note := fit.describe(outlines):
        notes.append(note)
    return fit


def with_quadrats(
    by_flight: Sequence[list[PlotCount]], placing: Placing, boxes: ReviewedBoxes, notes: list[str]
) -> list[list[PlotCount]]:
    """Each flight's rows and those of its quadrats, all with the same columns."""
    photos = {
        image.result.identity: (number, image.name, image.result)
        for number, flight in enumerate(placing.flights)
        for image in flight.of.images
        if image.result and image.result.zoom and image.name not in placing.copy_of
    }
    taken = [{row.plot for row in rows} for rows in by_flight]
    every, strays = [list(rows) for rows in by_flight], []
    for quadrat in (Quadrat(**fields) for fields in boxes.store.value("quadrats")):
        if quadrat.image not in photos:
            strays.append(quadrat.id)
            continue
        number, name, result = photos[quadrat.image]
        row = quadrat.count(boxes.panicles(result).boxes, name)
        id_ = f"quadrat {row.plot}" if row.plot in taken[number] else row.plot
        every[number].append(replace(row, plot=id_, flight=placing.flights[number].of.name))
    if strays:
        notes.append(f"Quadrats whose photos are not counted in this run: {some(strays)}.")
    blank = {name: "" for rows in every for row in rows for name in row.attributes}
    return [[replace(row, attributes=blank | row.attributes) for row in rows] for rows in every]
