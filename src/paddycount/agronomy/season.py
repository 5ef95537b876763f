"""Repeated flights into one trial table: heading date, plateau and yield, and the ranking."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from paddycount.agronomy.counted import Outline, RunCounts
from paddycount.agronomy.curves import PlotSeason, trace
from paddycount.agronomy.design import Design, design_of
from paddycount.agronomy.genotypes import Genotypes, Roles, Trait, rank_genotypes
from paddycount.agronomy.histories import UNDATED, gather
from paddycount.agronomy.options import YieldOptions
from paddycount.agronomy.visible_share import ShareFit
from paddycount.agronomy.yields import (
    PlotYield,
    asks_for_yield,
    joined_status,
    plot_yields,
    standing,
)
from paddycount.errors import InputError
from paddycount.tables.ids import some

YIELD = Trait("yield_t_ha", "Yield, t/ha", 2)
PLATEAU = Trait("plateau_per_m2", "Panicles/m² at the plateau", 0)
DENSITY = Trait("density_per_m2", "Panicles/m²", 0)  # of a trial that was flown once
DAYS_TO_HEADING = Trait("days_to_heading", "Days to heading", 1, is_lowest_first=True)
HEADING_DAY = Trait("heading_day_of_year", "Heading, day of the year", 1, is_lowest_first=True)
_MAX_DAYS_TO_HEADING = 365


@dataclass(frozen=True)
class SeasonOptions:
    of_yield: YieldOptions
    roles: Roles
    sowing_date: date | None

    def to_json(self) -> str:
        return json.dumps([self.of_yield.to_json(), self.roles, self.sowing_date], default=str)

    @staticmethod
    def from_json(text: str) -> "SeasonOptions":
        of_yield, roles, sown = json.loads(text)
        return SeasonOptions(
            YieldOptions.from_json(of_yield), Roles(*roles), sown and date.fromisoformat(sown)
        )


@dataclass(frozen=True)
class Season:
    """Every sequence has an item for each plot, in the order of `plots`."""

    plots: list[PlotSeason]
    notes: list[str]
    days: list[date]  # of the flights, with those that failed
    design: Design
    traits: dict[Trait, Sequence[float | None]]  # those that any plot has, the chief one first
    statuses: list[str]
    yields: list[PlotYield] | None
    fit: ShareFit | None
    genotypes: Genotypes | None
    runs: Sequence[RunCounts] = field(repr=False)
    options: SeasonOptions = field(repr=False)

    @property
    def unlike_counting(self) -> str | None:
        return _unlike_counting(self.runs)

    @property
    def outlines(self) -> Mapping[str, Outline]:
        """From one run, as each has its own origin."""
        outlines = max((run.outlines for run in self.runs), key=len)
        return {plot: outlines[plot] for plot in self.design.plots if outlines.get(plot)}


def season_of(runs: Sequence[RunCounts], chosen: SeasonOptions) -> Season:
    options, roles = chosen.of_yield, chosen.roles
    histories = gather(runs, options, for_season=True)
    notes = list(histories.notes)
    plots, design = trace(histories), design_of(histories, notes)
    notes += filter(None, [_unlike_counting(runs)])
    if by_count := [plot.plot for plot in plots if plot.measure == "count"]:
        notes.append(
            f"curves of {some(by_count)} are counts per image, for want of a density: "
            "they hold only if a plot's images all cover the same area"
        )
    yields, fit = None, None
    statuses = [joined_status(plot.status, plot.fall) for plot in plots]
    if asks_for_yield(histories, options, notes):
        yields, fit, yield_notes = plot_yields(histories, plots, options)
        notes += yield_notes
        for row, (plot, one) in enumerate(zip(plots, yields, strict=True)):
            statuses[row] = joined_status(statuses[row], one.status.replace(f": {plot.status}", ""))

    to_heading = _days_to_heading(plots, design.sowing_dates(chosen.sowing_date))
    measured: dict[Trait, Sequence[float | None]] = {
        YIELD: [one.yield_t_ha for one in yields or ()],
        PLATEAU: [
            round(plot.plateau, 1) if plot.plateau and plot.measure != "count" else None
            for plot in plots
        ],
        DENSITY: [standing(p, histories).density_per_m2 for p in plots if histories.is_one_survey],
        DAYS_TO_HEADING: to_heading,
        HEADING_DAY: [] if any(to_heading) else days_of_year(plots),
    }
    traits = {t: values for t, values in measured.items() if any(v is not None for v in values)}
    genotypes = rank_genotypes(design, traits, [bool(plot.fall) for plot in plots], roles, notes)
    days = sorted({day for plot in plots for day in plot.flights} - {UNDATED})
    return Season(
        plots, notes, days, design, traits, statuses, yields, fit, genotypes, runs, chosen
    )


def _unlike_counting(runs: Sequence[RunCounts]) -> str | None:
    ways: dict[tuple[str, float | None], list[RunCounts]] = defaultdict(list)
    for run in runs:
        ways[run.model_sha256, run.threshold].append(run)
    if len(ways) == 1:
        return None
    described = "; ".join(
        f"{some(run.name for run in alike)} with the model {alike[0].model_name} "
        f"({sha256[:8]}) at threshold {threshold or 0:g}"
        for (sha256, threshold), alike in ways.items()
    )
    return f"the runs were not counted alike, which can bend the curves: {described}"


def _days_to_heading(plots: Sequence[PlotSeason], sown: Sequence[date | None]) -> list[int | None]:
    found = []
    for plot, day in zip(plots, sown, strict=True):
        days = (plot.heading_date - day).days if day and plot.heading_date else None
        if days is not None and not 0 < days <= _MAX_DAYS_TO_HEADING:
            raise InputError(
                f"plot {plot.plot} heads on {plot.heading_date}, so its sowing date cannot be {day}"
            )
        found.append(days)
    return found


def days_of_year(plots: Sequence[PlotSeason]) -> list[int | None]:
    """They run on past 365 in a season that spans the new year, so that means stay right."""
    dates = [plot.heading_date for plot in plots]
    year = min((day.year for day in dates if day), default=1)
    return [None if day is None else (day - date(year, 1, 1)).days + 1 for day in dates]
