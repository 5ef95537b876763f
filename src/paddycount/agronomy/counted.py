"""What a run counted, as plain data: all that agronomy knows of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from statistics import fmean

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

    def times(self, factor: float) -> "Observation":
        """With its density and the bounds of that multiplied."""
        figures = self.density_per_m2, self.density_low, self.density_high
        density, low, high = (figure and figure * factor for figure in figures)
        return replace(self, density_per_m2=density, density_low=low, density_high=high)


def pooled(name: str, samples: Sequence[Observation]) -> Observation:
    """A plot from several sightings of it: densities weighted by area, and the mean count."""
    if len(samples) == 1 and samples[0].name == name:
        return samples[0]
    scaled = [seen for seen in samples if seen.density_per_m2 is not None]
    usable = scaled or [seen for seen in samples if seen.count is not None] or samples[:1]
    if len(usable) == 1:
        return replace(usable[0], name=name)
    count = fmean(seen.count or 0 for seen in usable)
    if not scaled:
        return Observation(name, count, status=usable[0].status)
    weights = [seen.area_m2 or 1.0 for seen in scaled]
    figures = zip(*((s.density_per_m2, s.density_low, s.density_high) for s in scaled), strict=True)
    density, low, high = (None if None in one else fmean(one, weights) for one in figures)
    area_m2 = sum(seen.area_m2 or 0 for seen in scaled) or None
    return Observation(name, count, area_m2, density, low, high)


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

    @property
    def name(self) -> str:
        return self.folder.resolve().name
