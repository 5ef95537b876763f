"""Which of two models does better on a few labelled windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from paddycount.boxes import Boxes, Detections
from paddycount.evaluation.metrics import match, unbiased_threshold

CLEAR_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Mistakes:
    """One model's, window by window."""

    miscounted: list[int]
    missed_or_false: list[int]  # boxes, at IoU 0.5
    true_total: int

    @staticmethod
    def of(counted: Sequence[Detections], truths: Sequence[Boxes]) -> "Mistakes":
        pairs = list(zip(counted, truths, strict=True))
        return Mistakes(
            [abs(len(found) - len(truth)) for found, truth in pairs],
            [len(f) + len(truth) - 2 * int(match(f, truth)[0].sum()) for f, truth in pairs],
            sum(map(len, truths)),
        )

    @staticmethod
    def at_fitted_threshold(
        found: Sequence[Detections], truths: Sequence[Boxes], judged: int
    ) -> "Mistakes":
        """In the first `judged` windows, each at the threshold that all the others give."""
        counted = [
            found[n].above(
                unbiased_threshold([*found[:n], *found[n + 1 :]], [*truths[:n], *truths[n + 1 :]])
            )
            for n in range(judged)
        ]
        return Mistakes.of(counted, truths[:judged])

    @property
    def counting_error(self) -> float:
        return sum(self.miscounted) / self.true_total

    @property
    def box_error(self) -> float:
        return sum(self.missed_or_false) / self.true_total

    def are_fewer_than(self, other: "Mistakes") -> bool:
        """By the counts if they differ clearly, and otherwise by the boxes.

        Missed and false boxes cancel by luck, so on a few windows the counts alone often favour
        the worse model.
        """
        gains = [
            theirs - own for own, theirs in zip(self.miscounted, other.miscounted, strict=True)
        ]
        if is_clear_gain(gains) or is_clear_gain([-gain for gain in gains]):
            return fmean(gains) > 0
        return self.box_error < other.box_error


def is_clear_gain(gains: Sequence[int]) -> bool:
    """Whether the windows gain more, on average, than chance would give."""
    return bool(fmean(gains) > CLEAR_STANDARD_ERRORS * stdev(gains) / len(gains) ** 0.5)
