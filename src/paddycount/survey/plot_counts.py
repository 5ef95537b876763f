"""Counting a run's plots, in each flight alone. This loads the GIS libraries."""

from dataclasses import replace

from paddycount.errors import InputError
from paddycount.plots.counts import PlotCount, count_plots, uncounted_plots
from paddycount.plots.plot_map import PlotMap
from paddycount.survey.placing import PlacedFlight
from paddycount.survey.records import RunSettings

_NO_GROUND = (
    "no image has a place on the ground. Plots need photos with GPS and a known height, or a "
    "mosaic with a coordinate system."
)


def count_flight_plots(
    plots: PlotMap, flight: PlacedFlight, settings: RunSettings, notes: list[str]
) -> tuple[list[PlotCount], str | None]:
    """A row for each plot and, if the flight has none of them, why. `notes` are the flight's."""
    fault = None
    try:
        if flight.ground is None:
            is_unread = all(image.error for image in flight.of.images)
            raise InputError("the flight's imagery could not be read" if is_unread else _NO_GROUND)
        rows = count_plots(plots, flight.ground, settings.plot_buffer_m)
    except InputError as error:
        rows = uncounted_plots(plots, fault := str(error))
    return [replace(row, flight=flight.of.name) for row in rows], fault
