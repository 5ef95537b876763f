"""Grain yield from each plot's density, at its plateau, and the yield components."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from math import hypot, prod, sqrt
from statistics import fmean

from paddycount.agronomy.components import (
    COMPONENTS,
    KNOWN_COLUMNS,
    VISIBLE_SHARE,
    Component,
    Measured,
)
from paddycount.agronomy.counted import Observation, RunCounts, pooled
from paddycount.agronomy.curves import PlotSeason, trace
from paddycount.agronomy.design import Design, design_of
from paddycount.agronomy.heading import MIN_FLIGHTS
from paddycount.agronomy.histories import UNDATED, Histories, Unit, gather
from paddycount.agronomy.options import DATE_COLUMNS, FLIGHT_COLUMNS, IMAGE_COLUMNS, YieldOptions
from paddycount.agronomy.quadrats import fit_quadrats
from paddycount.agronomy.visible_share import ShareFit
from paddycount.errors import InputError, UsageError
from paddycount.tables.ids import PLOT_COLUMNS, columns_named, some
from paddycount.wording import quantity

Factors = dict[Component, Measured]

_T_HA_PER_MG_M2 = 1e-5  # a 1000-grain weight in g is one grain's weight in mg


@dataclass(frozen=True)
class PlotYield:
    """A line of yield.csv. Yields are at the moisture of the grain weight, by custom 14%."""

    plot: str
    yield_t_ha: float | None = None
    yield_low: float | None = None
    yield_high: float | None = None
    density_per_m2: float | None = None  # visible
    panicles_per_m2: float | None = None  # with the hidden ones
    visible_share: float | None = None
    spikelets_per_panicle: float | None = None
    filled_share: float | None = None
    grain_weight_g: float | None = None
    status: str = "ok"  # or why there is no yield, or why to doubt it


@dataclass(frozen=True)
class YieldEstimate:
    plots: list[PlotYield]
    fit: ShareFit | None  # None where the visible share was given
    notes: list[str]
    unit: Unit
    days: Sequence[date]  # of the flights
    design: Design
    runs: Sequence[RunCounts] = field(repr=False)
    options: YieldOptions = field(repr=False)

    @property
    def mean_t_ha(self) -> float:
        return fmean(plot.yield_t_ha for plot in self.plots if plot.yield_t_ha is not None)

    @property
    def extent(self) -> str:
        """Words for what the mean is of."""
        if self.unit == "field":
            return "as one field"
        known = sum(plot.yield_t_ha is not None for plot in self.plots)
        return f"the mean of {known:,} of {quantity(len(self.plots), self.unit)}"


def yield_of(runs: Sequence[RunCounts], options: YieldOptions) -> YieldEstimate:
    histories = gather(runs, options, for_season=False)
    plots, fit, notes = plot_yields(histories, trace(histories), options)
    if all(plot.density_per_m2 is None for plot in plots):
        raise InputError(
            f"{some(str(run.folder) for run in runs)}: has no density for a yield "
            f"({plots[0].status}). Photos need --gsd, --distance or --canopy-height in `count`, "
            "and a flight after heading"
        )
    if all(plot.yield_t_ha is None for plot in plots):
        raise InputError(f"no plot has both a density and all components ({plots[0].status})")
    days = [day for day in histories.days if day != UNDATED]
    notes = [*histories.notes, *notes]
    return YieldEstimate(
        plots, fit, notes, histories.unit, days, design_of(histories, notes), runs, options
    )


def asks_for_yield(histories: Histories, options: YieldOptions, notes: list[str]) -> bool:
    """A season's sheets may hold a component or two for other ends."""
    if options.given or options.quadrats:
        return True
    lacking = [
        part.label
        for part in COMPONENTS
        if not any(sheet.has(part.name, *part.other_names) for sheet, _ in histories.sheets)
    ]
    if 0 < len(lacking) < len(COMPONENTS):
        notes.append(f"no yield, for want of: {', '.join(lacking)}")
    return not lacking


def plot_yields(
    histories: Histories, seasons: Sequence[PlotSeason], options: YieldOptions
) -> tuple[list[PlotYield], ShareFit | None, list[str]]:
    """Each plot's yield, the fit of the visible share if there are quadrats, and notes."""
    notes: list[str] = []
    common = {part: options.given[part.name] for part in COMPONENTS if part.name in options.given}
    own = _from_sheets(histories, options, notes)
    seen = [standing(plot, histories) for plot in seasons]
    visible = {s.name: s.density_per_m2 for s in seen if s.density_per_m2 is not None}
    fit = None
    if options.quadrats and visible:
        rows = histories.match(options.quadrats, options.sheet_id, notes)
        fit = fit_quadrats(options.quadrats, rows, options.quadrat_area_m2, visible)
        common[VISIBLE_SHARE] = Measured(fit.share, fit.share * fit.plot_error)
        if unused := dict.fromkeys(plot for plot in rows if plot and plot not in visible):
            notes.append(f"quadrats left out, as their plots have no density: {some(unused)}")
        if fit.doubt:
            notes.append(f"a bad fit, so no yield from it is ok: {fit.doubt}. Check both counts")
        elif fit.is_weak:
            notes.append("the fit is weak: it sets the mean yield, but may misrank plots")

    factors = [common | own[one.name] for one in seen]
    plots = [
        _plot_yield(one, parts, None if VISIBLE_SHARE in own[one.name] else fit)
        for one, parts in zip(seen, factors, strict=True)
    ]
    if empty := [plot.plot for plot in plots if plot.yield_t_ha is None]:
        notes.append(f"no yield for {some(empty)}; the status has the reason")
    if exact := [p.label for p in COMPONENTS if any(p in f and not f[p].error for f in factors)]:
        notes.append(f"the interval takes as exact, with no error given: {', '.join(exact)}")
    return plots, fit, notes


def _from_sheets(
    histories: Histories, options: YieldOptions, notes: list[str]
) -> dict[str, Factors]:
    own: dict[str, Factors] = defaultdict(dict)
    missing = [part for part in COMPONENTS if part.name not in options.given]
    if options.quadrats:
        missing.remove(VISIBLE_SHARE)
    keys = [*PLOT_COLUMNS, *IMAGE_COLUMNS, *FLIGHT_COLUMNS, *DATE_COLUMNS, options.sheet_id or ""]
    for sheet, plots in histories.sheets:
        columns = {part: name for part in COMPONENTS if (name := part.column_in(sheet))}
        missing = [part for part in missing if part not in columns]
        for part, column in columns.items():
            for row, (plot, value) in enumerate(zip(plots, part.read(sheet, column), strict=True)):
                if plot and value and own[plot].setdefault(part, value) != value:
                    raise sheet.error(row, column, f"differs from an earlier row of plot {plot}")
        if columns:
            read = ", ".join(f"'{name}'" for name in columns.values())
            notes.append(f"{sheet.path.name}: read the columns {read} for each plot")
        used = columns_named(sheet.columns, [*KNOWN_COLUMNS, *keys])
        if unused := [f"'{name}'" for name in sheet.columns if name not in used]:
            notes.append(f"{sheet.path.name}: columns not used for the yield: {some(unused, 30)}")
    if missing:
        wanted = ", ".join(f"{part.option} (column {part.name})" for part in missing)
        instead = ". --quadrats can fit the visible share" if VISIBLE_SHARE in missing else ""
        raise UsageError(f"yield assumes nothing: give, or put in --sheet: {wanted}{instead}")
    return own


def standing(plot: PlotSeason, histories: Histories) -> Observation:
    """The density that bears the grain. Flights before heading and after lodging see less."""
    flights = [seen for seen in plot.flights.values() if seen.density_per_m2 is not None]
    if not flights or plot.measure == "count":
        causes = (seen.status for seen in plot.flights.values() if seen.status != "ok")
        return Observation(plot.plot, None, status=next(causes, "no density"))
    if histories.is_one_survey:
        return replace(pooled(plot.plot, flights), status="ok")
    if plateau := plot.plateau:
        nearest = min(flights, key=lambda seen: abs((seen.density_per_m2 or 0) - plateau))
        at_plateau = nearest.times(plateau / (nearest.density_per_m2 or plateau))
        return replace(at_plateau, status=plot.fall or "ok")
    if len(histories.days) >= MIN_FLIGHTS:
        return Observation(plot.plot, None, status=f"no plateau: {plot.status}")
    best = max(plot.curve, key=plot.curve.__getitem__)
    return replace(plot.flights[best], status=f"no plateau: from the flight of {best} alone")


def _plot_yield(seen: Observation, factors: Factors, fit: ShareFit | None) -> PlotYield:
    values = {part.name: round(measured.value, 4) for part, measured in factors.items()}
    density = seen.density_per_m2
    if density is None:
        return PlotYield(seen.name, status=seen.status, **values)
    if missing := [part.label for part in COMPONENTS if part not in factors]:
        status = f"no {', '.join(missing)}"
        return PlotYield(seen.name, density_per_m2=round(density, 2), status=status, **values)

    share = factors[VISIBLE_SHARE].value
    mg_per_panicle = prod(m.value for part, m in factors.items() if part is not VISIBLE_SHARE)
    t_ha_per_density = mg_per_panicle / share * _T_HA_PER_MG_M2
    errors = [density * m.error / m.value for m in factors.values() if m.value]
    # A fit's scatter already holds the counting error, and an error of scale cancels in its share.
    if seen.area_m2 and not (fit and density):
        errors.append(1.96 * sqrt(max(density * seen.area_m2, 1)) / seen.area_m2)
    low = density if fit else seen.density_low or density
    high = density if fit else seen.density_high or density
    return PlotYield(
        seen.name,
        round(density * t_ha_per_density, 3),
        round(max(low - hypot(*errors), 0) * t_ha_per_density, 3),
        round((high + hypot(*errors)) * t_ha_per_density, 3),
        round(density, 2),
        round(density / share, 1),
        status=joined_status(seen.status, f"bad fit: {fit.doubt}" if fit and fit.doubt else None),
        **values,
    )


def joined_status(*statuses: str | None) -> str:
    """Each reason for doubt once, or "ok" where there is none."""
    reasons = (reason for status in statuses if status for reason in status.split("; "))
    return "; ".join(dict.fromkeys(reason for reason in reasons if reason != "ok")) or "ok"
