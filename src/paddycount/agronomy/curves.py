"""A plot's season: its curve, heading date and plateau, and whether the count then fell."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from statistics import median
from typing import Literal

from paddycount.agronomy.counted import Observation
from paddycount.agronomy.heading import (
    MIN_FLIGHTS,
    MIN_PANICLES,
    MISSED_PLATEAU,
    NEAR_TOP,
    PLATEAU_DAYS,
    TOO_FEW_PANICLES,
    Curve,
    Rise,
    find_rises,
    running_median,
)
from paddycount.agronomy.histories import Histories

Measure = Literal["density_per_m2", "count"]

LODGED = "lodged or hidden"
_FALLEN = 0.65  # of the plateau; standing plots lose up to 30% as their panicles droop
_MIN_PER_M2 = 20  # a level curve below this is stray boxes before heading


@dataclass(frozen=True)
class PlotSeason:
    plot: str
    flights: dict[date, Observation]  # in order of date, with those that failed
    measure: Measure  # the field of `flights` that makes the curve
    curve: dict[date, float]
    rise: Rise | None = None  # in days of `date.toordinal`
    plateau: float | None = None  # known too where the flights miss only the rise
    status: str = "ok"  # "ok", or why there is no heading date

    @property
    def heading_date(self) -> date | None:
        return date.fromordinal(round(self.rise.half_day)) if self.rise else None

    @property
    def final_share(self) -> float | None:
        """Of the plateau, at the best of the last few days: one bad day among good is no fall."""
        if not self.plateau:
            return None
        last = max(self.curve)
        late = max(value for day, value in self.curve.items() if (last - day).days < PLATEAU_DAYS)
        return late / self.plateau

    @property
    def fall(self) -> str | None:
        if (share := self.final_share) is None or share >= _FALLEN:
            return None
        return f"{LODGED}: the count fell to {share:.0%} of its plateau"


def trace(histories: Histories) -> list[PlotSeason]:
    plots = [_unfitted(*pair, histories.from_plot_file) for pair in histories.plots.items()]
    curves = [
        Curve(
            [day.toordinal() for day in plot.curve],
            list(plot.curve.values()),
            [plot.flights[day].count or 0 for day in plot.curve],
        )
        for plot in plots
    ]
    return list(map(_fitted, plots, curves, find_rises(curves)))


def _unfitted(name: str, flights: dict[date, Observation], from_plot_file: bool) -> PlotSeason:
    counts = {day: f.count for day, f in flights.items() if f.count is not None}
    densities = {d: f.density_per_m2 for d, f in flights.items() if f.density_per_m2 is not None}
    # A plot's count from a plot file is of whatever part was covered, so it makes no curve.
    if from_plot_file or 2 * len(densities) >= len(counts):
        return PlotSeason(name, flights, "density_per_m2", densities)
    return PlotSeason(name, flights, "count", counts)


def _fitted(plot: PlotSeason, curve: Curve, found: Rise | str) -> PlotSeason:
    if isinstance(found, Rise):
        return replace(plot, rise=found, plateau=found.plateau)
    plateau = None if found in (TOO_FEW_PANICLES, MISSED_PLATEAU) else _level(curve)
    if plateau and plot.measure == "density_per_m2" and plateau < _MIN_PER_M2:
        plateau = None
    causes = Counter(seen.status for day, seen in plot.flights.items() if day not in plot.curve)
    if causes and len(plot.curve) < MIN_FLIGHTS:
        cause = causes.most_common(1)[0][0]
        cause = "no density" if cause == "ok" else cause
        found = f"{found} ({cause})" if plot.curve else cause
    return replace(plot, plateau=plateau, status=found)


def _level(curve: Curve) -> float | None:
    """The plateau where no rise was fitted: the top of a curve that has stopped rising."""
    days, values, counts = curve
    if len(days) < 2 or max(counts) < MIN_PANICLES:
        return None
    smooth = running_median(days, values) if len(days) >= MIN_FLIGHTS else values
    near = [at for at, value in enumerate(smooth) if value >= NEAR_TOP * max(smooth)]
    if days[-1] - days[near[0]] < PLATEAU_DAYS:
        return None
    return median(values[at] for at in near)
