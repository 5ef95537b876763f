"""Writing a run's files: its tables, layers, report and yield change places together."""

import json
from dataclasses import asdict, replace

from paddycount import __version__
from paddycount.folders import publishing, read_ledger, set_aside
from paddycount.report.tables import write_counts, write_detections
from paddycount.results.flight import Flight
from paddycount.survey.folder import RESULTS
from paddycount.survey.following import derived_results, outdated_notes, redo_derived
from paddycount.survey.measuring import Run
from paddycount.survey.memory import return_free_memory
from paddycount.survey.migration import has_yield_without_options
from paddycount.survey.own_model import find_model
from paddycount.survey.records import RunSettings, Survey
from paddycount.survey.reviewed import ReviewedBoxes
from paddycount.survey.stored_counts import counts_of, save_counts

RUN_FORMAT = 1


def publish(run: Run, survey: Survey, boxes: ReviewedBoxes, *, is_new_count: bool = False) -> Run:
    """Returns the run with notes on any files that were moved, removed or left behind."""
    from paddycount.report.page import write_report  # Workers.warm_up has begun to load it

    store, folder, notes = boxes.store, run.out, list(run.notes)
    counts = counts_of(folder, survey, run.flights, boxes.threshold, run.errors)
    earlier_boxes = read_ledger(folder).get("detections.csv")
    with publishing(folder, [*derived_results(store), *RESULTS], notes, is_own=True) as staging:
        write_counts(staging / "counts.csv", run.images)
        counted = (row.image for row in run.images if row.count is not None)
        write_detections(staging / "detections.csv", ((n, run.detections(n)) for n in counted))
        if run.plots:
            from paddycount.plots.counts import write_plot_counts

            write_plot_counts(staging / "plots.csv", run.plots)
        if any(flight.ground for flight in run.flights):
            from paddycount.report.layers import write_layers

            write_layers(staging, run.flights)
            return_free_memory()
        write_report(staging / "report.html", run.report)
        redo_derived(store, counts, staging, notes)
        described = _describe(run, replace(survey.settings, threshold=boxes.threshold))
        (staging / "run.json").write_text(json.dumps(described, indent=2) + "\n", "utf-8")
    has_changed = is_new_count or earlier_boxes != read_ledger(folder)["detections.csv"]
    if has_changed and has_yield_without_options(folder):
        kept = set_aside(folder, ["yield.csv", "yield.html"])
        notes.append(f"yield.csv was of earlier counts, and is now in {kept}: run yield again.")
    save_counts(store, counts, boxes.corrections.revision)
    return replace(run, notes=[*notes, *outdated_notes(store, counts)])


def _describe(run: Run, settings: RunSettings) -> dict[str, object]:
    chosen = asdict(settings)
    model = {key: chosen.pop(f"model_{key}") for key in ("name", "source", "sha256", "card")}
    model["source"] = find_model(run.out, settings) or settings.model_source
    del chosen["notes"], chosen["truth"], chosen["home"]
    review = run.report.review
    return {
        "format": RUN_FORMAT,
        "version": __version__,
        "model": model,
        "settings": chosen.pop("scale") | chosen,
        "summary": {
            "total": run.total,
            "area_m2": run.area_m2,
            "density": run.density and asdict(run.density),
            "flights": [_describe_flight(flight) for flight in run.flights],
            "review": review and asdict(review) | {"changes": review.changes._asdict()},
            "errors": run.errors,
        },
    }


def _describe_flight(flight: Flight) -> dict[str, object]:
    figures = flight.figures
    return {
        "flight": flight.name,
        "date": flight.day and flight.day.isoformat(),
        "images": len(flight.images),
        "total": figures.total,
        "area_m2": figures.area_m2,
        "density": figures.density and asdict(figures.density),
    }
