"""A run's stored boxes with the user's corrections laid over them."""

from collections.abc import Iterable
from dataclasses import dataclass

from paddycount.boxes import Detections
from paddycount.corrections.changes import Changes, Review, changes_in, describe_review
from paddycount.corrections.marks import corrected
from paddycount.corrections.store import CORRECTIONS_FILE, Corrections
from paddycount.survey.records import Result, RunSettings
from paddycount.survey.store import Store
from paddycount.wording import quantity


@dataclass(frozen=True)
class ReviewedBoxes:
    """Every table, layer and picture takes its boxes from here.

    The corrections are read once, so that all of a run's files agree while a review goes on.
    """

    store: Store
    settings: RunSettings
    corrections: Corrections

    @property
    def model(self) -> str:
        return self.settings.model_sha256

    @property
    def threshold(self) -> float:
        """One that was chosen in the review comes before the count's."""
        return self.corrections.thresholds.get(self.model, self.settings.threshold)

    def found(self, result: Result) -> Detections:
        """The model's own, down to its floor."""
        with self.store.opened() as store:
            return store.detections(self.model, result)

    def panicles(self, result: Result) -> Detections:
        """What counts in an image."""
        marks = self.corrections.marks(result.identity)
        return corrected(self.found(result), marks).above(self.threshold)

    def changes(self, result: Result) -> Changes:
        if marks := self.corrections.marks(result.identity):
            return changes_in(self.found(result), marks, self.threshold)
        return Changes(0, 0, 0)

    def review(self, counted: Iterable[Result], notes: list[str]) -> Review | None:
        """None if the run has not been reviewed. Adds to `notes`."""
        results = {result.identity: result for result in counted}
        marked = {key: own.name for key, own in self.corrections.images.items() if own.marks}
        if strays := [name for key, name in marked.items() if key not in results]:
            notes.append(
                f"Corrections to {quantity(len(strays), 'image')}, such as {strays[0]}, are not "
                "used: those images have changed or are not in this run. They stay in "
                f"{CORRECTIONS_FILE}."
            )
        return describe_review(
            self.corrections, self.model, self.threshold, results, lambda k: self.found(results[k])
        )
