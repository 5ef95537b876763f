"""Laying the user's corrections over a run, and saying what they changed."""

from collections.abc import Mapping
from dataclasses import replace

from paddycount.boxes import Boxes
from paddycount.corrections.marks import checked_windows, differences
from paddycount.corrections.store import CORRECTIONS_FILE, CorrectionStore
from paddycount.corrections.trust import measure_trust
from paddycount.results.rows import Changes, Review
from paddycount.survey.records import Result, RunSettings
from paddycount.survey.store import Store
from paddycount.wording import quantity


def take_up_corrections(store: Store, settings: RunSettings) -> RunSettings:
    """Read them once, so that all of a run's files agree while a review goes on.

    Returns the settings with the threshold that was chosen in the review, if one was.
    """
    store.corrections = CorrectionStore(store.folder).read()
    chosen = store.corrections.thresholds.get(settings.model_sha256, settings.threshold)
    return replace(settings, threshold=chosen)


def drop_chosen_threshold(store: Store, model: str) -> None:
    """For a count that is given a threshold of its own."""
    corrections = CorrectionStore(store.folder)
    if model in corrections.read().thresholds:
        corrections.set_threshold(model, None)


def changes_in(store: Store, settings: RunSettings, result: Result) -> Changes:
    if not (marks := store.corrections.marks(result.identity)):
        return Changes(0, 0, 0)
    found = store.detections(settings.model_sha256, result)
    return Changes(*differences(found, marks, settings.threshold), len(checked_windows(marks)))


def describe_review(
    store: Store, settings: RunSettings, counted: Mapping[str, Result], notes: list[str]
) -> Review | None:
    """None if the run has not been reviewed. Adds to `notes`."""
    corrections, model = store.corrections, settings.model_sha256
    results = {result.identity: result for result in counted.values()}
    if strays := [
        s.name for key, s in corrections.images.items() if s.marks and key not in results
    ]:
        notes.append(
            f"Corrections to {quantity(len(strays), 'image')}, such as {strays[0]}, are not used: "
            f"those images have changed or are not in this run. They stay in {CORRECTIONS_FILE}."
        )
    changes = [
        changes_in(store, settings, r) for key, r in results.items() if corrections.marks(key)
    ]
    if not changes and model not in corrections.thresholds:
        return None

    def model_boxes(key: str) -> Boxes:
        return store.detections(model, results[key]).above(settings.threshold).boxes

    return Review(
        images=len(changes),
        changes=Changes(*map(sum, zip(Changes(0, 0, 0), *changes, strict=True))),
        threshold=corrections.thresholds.get(model),
        trust=measure_trust(corrections, model, results, model_boxes),
    )
