"""What a report shows. Plain data, so that the page knows nothing of how a run is stored."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from paddycount.boxes import Boxes
from paddycount.imagery.raster import Size

if TYPE_CHECKING:
    from paddycount.mapping.ground import Ground
    from paddycount.plots.counts import PlotCount


@dataclass(frozen=True)
class Picture:
    jpeg: bytes  # upright; embedded as it is
    size: Size  # the picture's extent in the units of `boxes`, whatever the JPEG's own size
    boxes: Boxes
    caption: str = ""


class Changes(NamedTuple):
    """What a review did: the count is the model's, plus `added`, less `removed`."""

    added: int
    removed: int
    checked_windows: int


@dataclass(frozen=True)
class Estimate:
    """A share, and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Trust:
    """The model against the review, in windows that were drawn at random."""

    windows: int
    windows_needed: int
    skipped: int
    learnt_from: int  # checked too, but left out
    counted: int
    true: int
    error: Estimate | None  # None with too few windows
    bias: Estimate | None


@dataclass(frozen=True)
class Review:
    images: int  # that have corrections
    changes: Changes
    threshold: float | None  # if one was chosen
    trust: Trust


@dataclass(frozen=True)
class ImageRow:
    """A photo or a mosaic: its line of counts.csv, and what else the page says of it."""

    image: str
    count: int | None = None
    area_m2: float | None = None
    density_per_m2: float | None = None
    density_low: float | None = None
    density_high: float | None = None
    scale_source: str | None = None
    status: str = "ok"  # or why there is no count
    taken: str | None = None
    copy_of: str | None = None  # the image with the same bytes; a copy is left out of every figure
    warnings: Sequence[str] = ()  # reasons to doubt it: blurred, oblique and so on
    pictures: Callable[[], Sequence[Picture]] = tuple  # called only if the image is shown
    added: int | None = None  # these three are its `Changes`
    removed: int | None = None
    checked_windows: int | None = None


@dataclass(frozen=True)
class Truth:
    """The known counts of a simulated field."""

    total: int | None = None
    plots: Mapping[str, int] = field(default_factory=dict)  # by plot ID


@dataclass(frozen=True)
class Report:
    title: str
    images: Sequence[ImageRow]
    model_name: str
    model_card: Mapping[str, object] = field(default_factory=dict)
    ground: Ground | None = None
    plots: Sequence[PlotCount] = ()
    notes: Sequence[str] = ()  # about the whole run
    scale_advice: str = ""  # what to supply where there is no density
    truth: Truth | None = None
    review: Review | None = None
