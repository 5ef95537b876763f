"""One flight's results. Flights are never blended: each has its own ground, plots and figures."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from paddycount.results.figures import Figures, headline
from paddycount.results.rows import ImageRow

if TYPE_CHECKING:
    from paddycount.mapping.ground import Ground
    from paddycount.mapping.pose import Pose
    from paddycount.mapping.quick_map import QuickMap
    from paddycount.plots.counts import PlotCount


@dataclass(frozen=True)
class Flight:
    name: str  # its ISO date where that is known; no other flight of the run has it
    day: date | None
    images: Sequence[ImageRow]  # in order of name
    ground: Ground | None = field(default=None, repr=False)
    plots: Sequence[PlotCount] = ()
    poses: Mapping[str, Pose] = field(default_factory=dict, repr=False)  # of registered photos
    # Its images on its ground; None with no ground.
    quick_map: Callable[[], QuickMap | None] = field(
        default=lambda: None, repr=False, compare=False
    )

    @cached_property
    def figures(self) -> Figures:
        return headline(self.images, self.ground, self.plots)
