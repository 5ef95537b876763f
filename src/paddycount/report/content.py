"""What a report shows."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from paddycount.corrections.changes import Review
from paddycount.results.flight import Flight
from paddycount.results.pictures import FlightPictures
from paddycount.results.rows import ImageRow, Truth

if TYPE_CHECKING:
    from paddycount.plots.counts import PlotCount


@dataclass(frozen=True)
class Report:
    title: str
    flights: Sequence[Flight]  # in order of date, and then the undated ones
    model_name: str
    model_card: Mapping[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()  # about the whole run
    scale_advice: str = ""  # what to supply where there is no density
    truth: Truth | None = None
    review: Review | None = None
    model_sha256: str = ""
    threshold: float | None = None  # the least score that counts
    # One for each flight, or none with no plots. Making them may read the images.
    flight_pictures: Callable[[], Sequence[FlightPictures]] = field(default=tuple, compare=False)

    @cached_property
    def images(self) -> list[ImageRow]:
        """The rows of counts.csv."""
        return list(heapq.merge(*(f.images for f in self.flights), key=lambda row: row.image))

    @cached_property
    def plots(self) -> list[PlotCount]:
        """The rows of plots.csv."""
        return [plot for flight in self.flights for plot in flight.plots]
