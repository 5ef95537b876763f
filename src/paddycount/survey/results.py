"""From the store to tables, layers and the report. Nothing here runs the network."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from paddycount import __version__
from paddycount.boxes import Detections
from paddycount.corrections.marks import centred_in
from paddycount.errors import InputError, UsageError
from paddycount.files import replacing
from paddycount.mapping.scale import STEEPEST_TILT_DEG
from paddycount.report.page import write_report
from paddycount.report.tables import write_counts, write_detections
from paddycount.results.figures import Density, headline
from paddycount.results.rows import ImageRow, Picture, Report, Truth
from paddycount.survey.folder import claim, has_store, publishing
from paddycount.survey.placing import Placing, panicles, place
from paddycount.survey.previews import BLURRED_BELOW
from paddycount.survey.records import Result, RunImage, RunSettings
from paddycount.survey.reviewed import changes_in, describe_review, take_up_corrections
from paddycount.survey.store import Store

if TYPE_CHECKING:
    from paddycount.mapping.ground import Ground
    from paddycount.plots.counts import PlotCount

RUN_FORMAT = 1
NOT_READ = "not read: "  # how the status of a faulty input starts


@dataclass(frozen=True)
class Run:
    """What a count found. Whatever is unknown is None."""

    out: Path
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

    def detections(self, image: str) -> Detections:
        """The boxes that were counted in an image, in its upright, full-size pixels."""
        return self._boxes(image)


def rewrite(out: Path, truth: Truth | None = None) -> Run:
    """Write a run's files again from its store alone. A `truth` stays until the next count."""
    if not has_store(out):
        raise UsageError(f"{out}: not a folder written by `paddycount count`")
    with claim(out) as store:
        settings = store.settings()
        if settings is None:
            raise UsageError(f"{out}: the run is unfinished. Run count again.")
        entries = store.entries(settings.model_sha256)
        if truth:
            store.set_run(settings := replace(settings, truth=truth), entries)
        settings = take_up_corrections(store, settings)
        return write_results(store, settings, entries, place(store, settings, entries))


def write_results(
    store: Store, settings: RunSettings, entries: Sequence[RunImage], placing: Placing
) -> Run:
    counted = {
        entry.name: entry.result
        for entry in entries
        if entry.result and entry.result.zoom and not placing.scales[entry.name].no_count
    }
    boxes = partial(_boxes, store, settings, counted)
    rows = [_row(store, settings, entry, placing, entry.name in counted) for entry in entries]
    errors = [f"{entry.name}: {entry.error}" for entry in entries if entry.error]
    notes = [*settings.notes, *placing.notes]
    if placing.copy_of:
        notes.append(f"{len(placing.copy_of)} exact copies of other photos add to no total.")
    plots: Sequence[PlotCount] = ()
    try:
        plots = _count_plots(settings, placing.ground, notes)
    except InputError as error:
        errors.append(str(error))
        notes.append(f"No plots: {error}")
    advice = Counter(scale.no_area for name in counted if (scale := placing.scales[name]).no_area)
    review = describe_review(store, settings, counted, notes)
    report = Report(
        title=store.folder.resolve().name,
        images=rows,
        model_name=settings.model_name,
        model_card=settings.model_card,
        ground=placing.ground,
        plots=plots,
        notes=tuple(notes),
        scale_advice=" ".join(str(reason) for reason, _ in advice.most_common(3)),
        truth=settings.truth,
        review=review,
    )
    figures = headline(report)
    total, area_m2, density = figures.total, figures.area_m2, figures.density
    with publishing(store, notes) as folder:
        write_counts(folder / "counts.csv", rows)
        write_detections(folder / "detections.csv", ((name, boxes(name)) for name in counted))
        if placing.ground:
            _write_field(folder, placing.ground, plots)
        write_report(folder / "report.html", report)
        summary: dict[str, object] = {
            "total": total,
            "area_m2": area_m2,
            "density": density and asdict(density),
        }
        summary["review"] = review and asdict(review) | {"changes": review.changes._asdict()}
        _write_run_json(folder / "run.json", settings, summary | {"errors": errors})
    return Run(
        store.folder, rows, plots, total, area_m2, density, errors, notes, report, _boxes=boxes
    )


def _boxes(
    store: Store, settings: RunSettings, counted: dict[str, Result], image: str
) -> Detections:
    if image not in counted:
        raise UsageError(f"{image}: not among the images that were counted")
    with store.opened() as reader:
        return panicles(reader, settings, counted[image])


def _row(
    store: Store, settings: RunSettings, entry: RunImage, placing: Placing, is_counted: bool
) -> ImageRow:
    if (result := entry.result) is None:
        return ImageRow(entry.name, status=f"{NOT_READ}{entry.error}")
    scale, camera = placing.scales[entry.name], result.camera
    count = len(panicles(store, settings, result)) if is_counted else None
    density, low, high = (None, None, None) if count is None else scale.densities(count)
    warnings = [*scale.notes, *(result.mosaic.notes if result.mosaic else ())]
    if result.sharpness is not None and result.sharpness < BLURRED_BELOW:
        warnings.append("Blurred: panicles may be missed.")
    if camera.tilt_deg > STEEPEST_TILT_DEG:
        warnings.append("Oblique: the camera was not pointing down.")
    if result.mosaic and result.mosaic.gsd_mm and settings.scale.gsd_mm:
        warnings.append("Its own georeference gives the scale, not --gsd.")
    return ImageRow(
        image=entry.name,
        count=count,
        area_m2=scale.area_m2,
        density_per_m2=density,
        density_low=low,
        density_high=high,
        scale_source=scale.source,
        status="ok" if is_counted else scale.no_count or "too coarse",
        taken=camera.taken_at.isoformat() if camera.taken_at else None,
        copy_of=placing.copy_of.get(entry.name),
        warnings=tuple(warnings),
        pictures=partial(_pictures, store, settings, result),
        **(changes_in(store, settings, result)._asdict() if is_counted else {}),
    )


def _pictures(store: Store, settings: RunSettings, result: Result) -> list[Picture]:
    with store.opened() as reader:
        previews = reader.previews(settings.model_sha256, result)
        boxes = panicles(reader, settings, result).boxes
    pictures = []
    for preview in previews:
        window = preview.window
        shifted = boxes[centred_in(boxes, window)] - np.array(window[:2] * 2, np.float32)
        pictures.append(Picture(preview.jpeg, window.size, shifted, preview.caption))
    return pictures


def _count_plots(settings: RunSettings, ground: Ground | None, notes: list[str]) -> list[PlotCount]:
    if settings.plots is None:
        return []
    from paddycount.plots.counts import count_plots
    from paddycount.plots.plot_map import read_plots

    if ground is None:
        raise InputError(
            f"{settings.plots}: no image has a place on the ground. Plots need photos with GPS "
            "and a known height, or a mosaic with a coordinate system."
        )
    plot_map = read_plots(
        Path(settings.plots), id_column=settings.plot_id, layer=settings.plot_layer
    )
    notes += plot_map.notes
    try:
        return count_plots(plot_map, ground, settings.plot_buffer_m)
    except InputError as error:
        raise InputError(f"{settings.plots}: {error}") from error


def _write_field(folder: Path, ground: Ground, plots: Sequence[PlotCount]) -> None:
    from paddycount.plots.counts import write_plot_counts
    from paddycount.report.layers import write_layers

    if plots:
        write_plot_counts(folder / "plots.csv", plots)
    write_layers(folder, ground, plots)


def _write_run_json(path: Path, settings: RunSettings, summary: dict[str, object]) -> None:
    chosen = asdict(settings)
    model = {key: chosen.pop(f"model_{key}") for key in ("name", "source", "sha256", "card")}
    del chosen["notes"], chosen["truth"]
    described = {
        "format": RUN_FORMAT,
        "version": __version__,
        "model": model,
        "settings": chosen.pop("scale") | chosen,
        "summary": summary,
    }
    with replacing(path) as partial_path:
        partial_path.write_text(json.dumps(described, indent=2) + "\n", encoding="utf-8")
