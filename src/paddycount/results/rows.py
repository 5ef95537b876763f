"""What a run found in one image, as plain data that knows nothing of how it is stored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from paddycount.results.pictures import Picture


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
    flight: str = ""


@dataclass(frozen=True)
class Truth:
    """The known counts of a simulated field, at its last flight."""

    total: int | None = None
    plots: Mapping[str, int] = field(default_factory=dict)  # by plot ID
    earlier: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by flight, then plot
