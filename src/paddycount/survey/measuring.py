"""From placed images to a run's rows and figures. Nothing here runs the network or writes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from paddycount.boxes import Detections
from paddycount.errors import UsageError
from paddycount.mapping.scale import STEEPEST_TILT_DEG
from paddycount.report.content import Report
from paddycount.results.figures import Density
from paddycount.results.flight import Flight
from paddycount.results.pictures import FlightPictures
from paddycount.results.rows import ImageRow
from paddycount.survey.image_pictures import image_pictures
from paddycount.survey.own_model import model_label
from paddycount.survey.placing import PlacedFlight, Placing
from paddycount.survey.records import Result, RunImage, Survey
from paddycount.survey.reviewed import ReviewedBoxes

if TYPE_CHECKING:
    from paddycount.mapping.quick_map import QuickMap
    from paddycount.plots.counts import PlotCount

NOT_READ = "not read: "  # how the status of a faulty input starts


@dataclass(frozen=True)
class Run:
    """What a count found. Whatever is unknown is None.

    Flights are never blended: where there are several, `total`, `area_m2` and `density` are None,
    and each flight's `figures` has its own.
    """

    out: Path
    flights: Sequence[Flight] = field(repr=False)
    images: Sequence[ImageRow]  # the rows of counts.csv
    plots: Sequence[PlotCount]  # the rows of plots.csv
    total: int | None  # each panicle once; None where images may overlap
    area_m2: float | None  # the ground on which `total` was counted
    density: Density | None  # over the plots, or else that ground, or else the images
    errors: Sequence[str]  # inputs that could not be read or used
    notes: Sequence[str]
    report: Report = field(repr=False)
    newly_examined: int = 0  # images that were not in the store yet
    _boxes: Callable[[str], Detections] = field(repr=False, compare=False, kw_only=True)

    def __fspath__(self) -> str:
        """So that the calls that take a run's folder take the run too."""
        return str(self.out)

    def detections(self, image: str) -> Detections:
        """The boxes that were counted in an image, in its upright, full-size pixels.

        Args:
            image: Its name, as in counts.csv.
        """
        return self._boxes(image)


def measure(survey: Survey, boxes: ReviewedBoxes, placing: Placing) -> Run:
    settings, folder = survey.settings, boxes.store.folder
    counted = {i.name: i.result for i in survey.images if i.result and i.result.zoom}
    errors = [f"{image.name}: {image.error}" for image in survey.images if image.error]
    notes = [*settings.notes, *(survey.plots.notes if survey.plots else ())]
    if copies := len(placing.copy_of):
        some = "An exact copy of a photo adds" if copies == 1 else f"{copies:,} exact copies add"
        notes.append(f"{some} to no total.")

    flights = []
    flight_notes = [list(flight.notes) for flight in placing.flights]
    plots, fault = _plots_by_flight(survey, boxes, placing, flight_notes)
    if boxes.store.value("quadrats"):
        from paddycount.survey.plot_counts import with_quadrats

        plots = with_quadrats(plots, placing, boxes, notes)
    for placed, own_plots, own_notes in zip(placing.flights, plots, flight_notes, strict=True):
        name, day, images = placed.of
        rows = [_row(image, name, boxes, placing, image.name in counted) for image in images]
        own_plots = _with_cause(own_plots, rows)
        quick_map = cache(partial(_quick_map, placed, boxes))
        flights.append(Flight(name, day, rows, placed.ground, own_plots, placed.poses, quick_map))
        notes += [f"{name}: {note}" if len(placing.flights) > 1 else note for note in own_notes]
    if fault:
        errors.append(f"{settings.plots}: {fault}")
        notes.append(f"No plots: {errors[-1]}")

    # Quadrats give a photo a density with no scale.
    with_quadrat = {row.attributes.get("image") for rows in plots for row in rows if row.area_m2}
    unmeasured = (placing.scales[name] for name in counted if name not in with_quadrat)
    advice = Counter(scale.no_area for scale in unmeasured if scale.no_area)
    review = boxes.review(counted.values(), notes)
    report = Report(
        title=folder.resolve().name,
        flights=flights,
        model_name=model_label(settings),
        model_card=settings.model_card,
        notes=tuple(notes),
        scale_advice=" ".join(str(reason) for reason, _ in advice.most_common(3)),
        truth=settings.truth,
        review=review,
        model_sha256=settings.model_sha256,
        threshold=boxes.threshold,
        flight_pictures=partial(_flight_pictures, placing, plots, boxes),
    )
    only = flights[0].figures if len(flights) == 1 else None
    return Run(
        folder,
        flights,
        report.images,
        report.plots,
        only.total if only else None,
        only.area_m2 if only else None,
        only.density if only else None,
        errors,
        notes,
        report,
        _boxes=partial(_panicles_in, boxes, counted),
    )


def _plots_by_flight(
    survey: Survey, boxes: ReviewedBoxes, placing: Placing, notes: list[list[str]]
) -> tuple[list[list[PlotCount]], str | None]:
    """Where no flight has any of the plots, there are no rows, and the reason."""
    none: list[list[PlotCount]] = [[] for _ in placing.flights]
    if survey.plots is None:
        return none, None
    from paddycount.survey.plot_counts import count_flight_plots

    by_flight, faults = [], []
    for flight, own_notes in zip(placing.flights, notes, strict=True):
        rows, fault = count_flight_plots(survey.plots, flight, boxes, own_notes)
        # Pictures with neither a date nor a place are strays, and no flight of the trial.
        is_stray = fault and not flight.of.day and all(i.result for i in flight.of.images)
        by_flight.append([] if is_stray and flight.ground is None else rows)
        faults.append(fault)
    return (none, faults[0]) if all(faults) else (by_flight, None)


def _with_cause(plots: list[PlotCount], images: Sequence[ImageRow]) -> list[PlotCount]:
    """Plots on imagery that has no count say why it has none."""
    causes = {row.status.partition(":")[0] for row in images if row.count is None}
    if not (plots and causes):
        return plots
    from paddycount.plots.counts import UNCOUNTED_IMAGERY

    status = f"{UNCOUNTED_IMAGERY}: {', '.join(sorted(causes))}"
    return [replace(p, status=status) if p.status == UNCOUNTED_IMAGERY else p for p in plots]


def _why_no_count(result: Result) -> str:
    if result.is_soft:
        return "too blurred or coarse: panicles cannot be told from leaves. Fly lower or slower"
    return "too coarse"


def _quick_map(flight: PlacedFlight, boxes: ReviewedBoxes) -> QuickMap | None:
    if flight.ground is None:
        return None
    from paddycount.survey.flight_map import flight_map

    return flight_map(flight, boxes)


def _flight_pictures(
    placing: Placing, plots: Sequence[Sequence[PlotCount]], boxes: ReviewedBoxes
) -> list[FlightPictures]:
    if not any(plots):
        return []
    from paddycount.survey.plot_pictures import flight_pictures

    return flight_pictures(list(zip(placing.flights, plots, strict=True)), boxes)


def _panicles_in(boxes: ReviewedBoxes, counted: dict[str, Result], image: str) -> Detections:
    if image not in counted:
        raise UsageError(f"{image}: not among the images that were counted")
    return boxes.panicles(counted[image])


def _row(
    image: RunImage, flight: str, boxes: ReviewedBoxes, placing: Placing, is_counted: bool
) -> ImageRow:
    if (result := image.result) is None:
        return ImageRow(image.name, status=f"{NOT_READ}{image.error}", flight=flight)
    scale, camera = placing.scales[image.name], result.camera
    count = len(boxes.panicles(result)) if is_counted else None
    density, low, high = (None, None, None) if count is None else scale.densities(count)
    warnings = [*scale.notes, *(result.mosaic.notes if result.mosaic else ())]
    if result.is_soft and is_counted:
        warnings.append("Blurred: panicles may be missed.")
    if scale.no_count and is_counted:  # as under an earlier release's limit
        warnings.append(f"Many panicles may be missed, as it is {scale.no_count}.")
    if camera.tilt_deg > STEEPEST_TILT_DEG:
        warnings.append("Oblique: the camera was not pointing down.")
    if result.mosaic and result.mosaic.gsd_mm and boxes.settings.scale.gsd_mm:
        warnings.append("Its own georeference gives the scale, not --gsd.")
    return ImageRow(
        image=image.name,
        count=count,
        area_m2=scale.area_m2,
        density_per_m2=density,
        density_low=low,
        density_high=high,
        scale_source=scale.source,
        status="ok" if is_counted else scale.no_count or _why_no_count(result),
        taken=camera.taken_at.isoformat() if camera.taken_at else None,
        copy_of=placing.copy_of.get(image.name),
        warnings=tuple(warnings),
        pictures=partial(image_pictures, boxes, result),
        flight=flight,
        **(boxes.changes(result)._asdict() if is_counted else {}),
    )
