"""A run's counts as agronomy takes them. They are stored with its files, to open at once."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paddycount import __version__
from paddycount.agronomy.counted import FlightCounts, Observation, Outline, RunCounts
from paddycount.corrections.store import CorrectionStore
from paddycount.results.flight import Flight
from paddycount.results.rows import ImageRow
from paddycount.survey.records import Survey
from paddycount.survey.store import Store

if TYPE_CHECKING:
    from paddycount.plots.counts import PlotCount


def counts_of(
    folder: Path, survey: Survey, flights: Sequence[Flight], threshold: float, errors: Sequence[str]
) -> RunCounts:
    """Plots that no flight could count are listed all the same, with the last of `errors`."""
    plots = [plot for flight in flights for plot in flight.plots]
    uncounted: list[PlotCount] = []
    if survey.plots and not plots:
        from paddycount.plots.counts import uncounted_plots

        uncounted = uncounted_plots(survey.plots, errors[-1])
    return RunCounts(
        folder,
        [_flight_counts(flight, flight.plots or uncounted) for flight in flights],
        model_name=survey.settings.model_name,
        model_sha256=survey.settings.model_sha256,
        threshold=threshold,
        design={plot.plot: plot.attributes for plot in plots or uncounted},
        outlines=max(map(_outlines, flights), key=len),
        is_simulated=survey.settings.truth is not None,
    )


def save_counts(store: Store, counts: RunCounts, revision: int) -> None:
    """`revision` is that of the corrections which they include."""
    store.set_value("counts", {"of": [__version__, revision], "counts": to_json(counts)})


def current_counts(store: Store) -> RunCounts | None:
    """None if the run's files are behind its count, its corrections or this version."""
    stored = store.value("counts")
    if not stored or stored["of"] != [__version__, CorrectionStore(store.folder).revision()]:
        return None

    def flight(fields: dict[str, Any]) -> FlightCounts:
        nested: dict[str, Any] = {
            "day": fields["day"] and date.fromisoformat(fields["day"]),
            "images": [Observation(*row) for row in fields["images"]],
            "plots": [Observation(*row) for row in fields["plots"]],
            "ground": fields["ground"] and Observation(*fields["ground"]),
        }
        return FlightCounts(**fields | nested)

    fields = stored["counts"]
    flights = [flight(one) for one in fields.pop("flights")]
    outlines = {plot: list(map(tuple, corners)) for plot, corners in fields.pop("outlines").items()}
    return RunCounts(store.folder, flights, outlines=outlines, **fields)


def to_json(counts: RunCounts) -> dict[str, Any]:
    def flight(one: FlightCounts) -> dict[str, Any]:
        return vars(one) | {
            "day": one.day and one.day.isoformat(),
            "images": [[*vars(seen).values()] for seen in one.images],
            "plots": [[*vars(seen).values()] for seen in one.plots],
            "ground": one.ground and [*vars(one.ground).values()],
        }

    fields = vars(counts) | {"flights": [flight(one) for one in counts.flights]}
    del fields["folder"]
    return fields


def _flight_counts(flight: Flight, plots: Sequence[PlotCount]) -> FlightCounts:
    figures, ground, share = flight.figures, None, None
    if figures.total is not None:
        ground = _whole_ground(flight, figures.total, figures.area_m2)
        if flight.ground and flight.ground.area_m2 and not plots:
            from paddycount.mapping.cropped import cropped_share

            share = cropped_share(flight.ground.points, flight.ground.area_m2)
    return FlightCounts(
        flight.name,
        flight.day,
        [_observation(row.image, row, row.copy_of) for row in flight.images],
        [_observation(plot.plot, plot) for plot in plots],
        ground,
        share,
    )


def _whole_ground(flight: Flight, total: int, area_m2: float | None) -> Observation:
    counted = [row for row in flight.images if row.count is not None and not row.copy_of]
    if len(counted) == 1 or flight.ground is None:
        return _observation(flight.name, counted[0])
    if not area_m2:
        return Observation(flight.name, total, status=flight.ground.no_area or "no area")
    per_m2 = total / area_m2
    return Observation(flight.name, total, area_m2, per_m2, *flight.ground.density_bounds(per_m2))


def _observation(name: str, row: ImageRow | PlotCount, copy_of: str | None = None) -> Observation:
    densities = row.density_per_m2, row.density_low, row.density_high
    return Observation(name, row.count, row.area_m2, *densities, row.status, copy_of)


def _outlines(flight: Flight) -> dict[str, Outline]:
    """From one flight, since each has a frame of its own. Of a plot in parts, their hull."""
    shapes = {plot.plot: plot.outline for plot in flight.plots if plot.outline.area}
    rings = {
        name: (shape if shape.geom_type == "Polygon" else shape.convex_hull).exterior
        for name, shape in shapes.items()
    }
    return {
        name: [(round(x, 3), round(y, 3)) for x, y in ring.coords[:-1]]
        for name, ring in rings.items()
    }
