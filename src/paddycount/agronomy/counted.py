"""What a run counted, as plain data: all that agronomy knows of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

Outline = Sequence[tuple[float, float]]  # a plot's corners, in metres east and north


@dataclass(frozen=True)
class Observation:
    """Visible panicles on a plot or in an image. What is unknown is None."""

    name: str
    count: float | None
    area_m2: float | None = None
    density_per_m2: float | None = None
    density_low: float | None = None
    density_high: float | None = None
    status: str = "ok"  # or why a figure is missing
    copy_of: str | None = None  # the image that this one is a copy of


@dataclass(frozen=True)
class FlightCounts:
    name: str  # as in the `flight` column
    day: date | None
    images: Sequence[Observation]  # those that could not be read too
    plots: Sequence[Observation] = ()
    ground: Observation | None = None  # all that the images cover, each panicle once
    cropped_share: float | None = None  # of that ground, the part that is not alley or road


@dataclass(frozen=True)
class RunCounts:
    folder: Path
    flights: Sequence[FlightCounts]
    model_name: str = ""
    model_sha256: str = ""
    threshold: float | None = None  # the one in force, which a review may have chosen
    design: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by plot, then column
    outlines: Mapping[str, Outline] = field(default_factory=dict)  # by plot
    is_simulated: bool = False
