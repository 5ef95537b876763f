"""Round-numbered colour classes, which the map, its legend and the histogram share."""

import math
import statistics
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

PER_M2 = "panicles per m²"
MOST_CLASSES = 9
# Pale yellow through green to deep blue: darker is more, also in grey print and colour blindness.
_RAMP = np.array([[250, 240, 170], [173, 212, 120], [74, 170, 125], [32, 118, 132], [33, 62, 112]])


@dataclass(frozen=True)
class Classes:
    edges: Sequence[float]  # one more than there are classes

    @staticmethod
    def spanning(values: ArrayLike) -> "Classes":
        low, high = float(np.min(values)), float(np.max(values))
        # Classes narrower than 2% of the values would paint noise as a pattern.
        step = round_step_above(max((high - low) / (MOST_CLASSES - 1), high / 50, 1))
        return Classes([step * n for n in range(int(low // step), int(high // step) + 2)])

    @property
    def rgb(self) -> NDArray[np.uint8]:
        """(classes, 3)."""
        count = len(self.edges) - 1
        places = np.linspace(0, 1, count) if count > 1 else [0.5]
        stops = np.linspace(0, 1, len(_RAMP))
        return np.column_stack([np.interp(places, stops, c) for c in _RAMP.T]).astype(np.uint8)

    @property
    def colours(self) -> list[str]:
        return ["#" + bytes(colour).hex() for colour in self.rgb]

    def index(self, values: ArrayLike) -> NDArray[Any]:
        return np.digitize(np.asarray(values, float), self.edges[1:-1])

    def rank(self, value: float) -> int:
        """The `index` of one value."""
        return bisect_right(self.edges[1:-1], value)

    def tally(self, values: ArrayLike) -> list[int]:
        return list(np.bincount(self.index(values), minlength=len(self.edges) - 1).tolist())


def round_step_above(value: float) -> float:
    """The least of ..., 0.5, 1, 2, 5, 10, 20, 25, 50, 100, ... that is no less than `value`."""
    power = 10.0 ** math.floor(math.log10(value))
    digits = (1, 2, 2.5, 5, 10) if power >= 10 else (1, 2, 5, 10)
    return next(power * digit for digit in digits if power * digit >= value)


@dataclass(frozen=True)
class Distribution:
    values: Sequence[float]
    unit: str  # "panicles per m²"
    of: str  # "plots"
    classes: Classes

    @staticmethod
    def over(values: Sequence[float], unit: str, of: str) -> "Distribution":
        return Distribution(values, unit, of, Classes.spanning(values))

    @property
    def median(self) -> float:
        return statistics.median(self.values)
