"""Grain yield from a run's densities and the yield components."""

from collections import defaultdict
from dataclasses import dataclass
from math import hypot, prod, sqrt
from pathlib import Path
from statistics import fmean

from paddycount.agronomy.components import COMPONENTS, VISIBLE_SHARE, Component, Measured
from paddycount.agronomy.observations import (
    IMAGE_COLUMNS,
    Observation,
    match_images,
    observations,
    pooled,
    read_table,
    without_copies,
)
from paddycount.agronomy.visible_share import ShareFit, fit_visible_share, quadrat_densities
from paddycount.errors import InputError, UsageError
from paddycount.tables import Sheet, read_sheet
from paddycount.tables.ids import PLOT_COLUMNS, some

Given = float | tuple[float, float] | None  # a value, or (value, half-width of its 95% interval)
Factors = dict[Component, Measured]

_T_HA_PER_MG_M2 = 1e-5  # a 1000-grain weight in g is one grain's weight in mg
_MIN_R2 = 0.5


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
    status: str = "ok"


@dataclass(frozen=True)
class YieldEstimate:
    plots: list[PlotYield]
    fit: ShareFit | None  # None where the visible share was given
    notes: list[str]

    @property
    def mean_t_ha(self) -> float:
        return fmean(plot.yield_t_ha for plot in self.plots if plot.yield_t_ha is not None)


def estimate_yield(
    run: Path | str,
    *,
    spikelets: Given = None,
    filled: Given = None,
    grain_weight: Given = None,
    visible_share: Given = None,
    quadrats: Path | str | None = None,
    quadrat_area: float | None = None,
    sheet: Path | str | None = None,
    sheet_id: str | None = None,
) -> YieldEstimate:
    """t/ha = panicles/m² × spikelets per panicle × filled share × 1000-grain weight in g × 10⁻⁵.

    `run` is a folder written by `count`; without plots, each image is a plot. A plot's cell in
    `sheet` comes before the argument. Panicles/m² is the visible density over the visible share,
    which is given, or fitted to `quadrats`. No factor has a default.
    """
    arguments = zip(COMPONENTS, (visible_share, spikelets, filled, grain_weight), strict=True)
    common = {part: part.checked(given) for part, given in arguments if given is not None}
    if quadrats and visible_share is not None:
        raise UsageError("give --quadrats or --visible-share, not both")
    keys = [sheet_id] if sheet_id else [*PLOT_COLUMNS, *IMAGE_COLUMNS]
    table = read_sheet(sheet, keys) if sheet else None
    units = _Units(Path(run), table, sheet_id)

    needed = [part for part in COMPONENTS if not (quadrats and part is VISIBLE_SHARE)]
    columns = {part: name for part in needed if table and (name := part.column_in(table))}
    if missing := [part for part in needed if part not in common and part not in columns]:
        wanted = ", ".join(f"{part.option} (column {part.name})" for part in missing)
        instead = ". --quadrats can fit the visible share" if VISIBLE_SHARE in missing else ""
        raise UsageError(f"yield assumes nothing: give, or put in --sheet: {wanted}{instead}")
    own = units.factors(table, columns) if table and columns else {}
    if table and not columns and not units.groups_images:
        names = ", ".join(part.name for part in needed)
        raise InputError(f"{table.path}: has none of the columns {names}")

    fit = None
    if quadrats:
        fit = units.fit(read_sheet(quadrats, [*keys, *PLOT_COLUMNS]), quadrat_area)
        common[VISIBLE_SHARE] = Measured(fit.share, fit.share * fit.plot_error)
    factors = [common | own.get(seen.name, {}) for seen in units.seen]
    plots = [_plot_yield(*pair, fit is not None) for pair in zip(units.seen, factors, strict=True)]
    if all(plot.yield_t_ha is None for plot in plots):
        raise InputError(f"no plot has both a density and all components ({plots[0].status})")

    notes = units.notes
    if empty := [plot.plot for plot in plots if plot.yield_t_ha is None]:
        notes.append(f"no yield for {some(empty)}; the status column has the reason")
    exact = [p.name for p in needed if any(p in f and not f[p].error for f in factors)]
    if exact:
        notes.append(f"the interval takes as exact, with no error given: {', '.join(exact)}")
    return YieldEstimate(plots, fit, notes)


class _Units:
    """The run's plots, or else its images, and the rows of sheets that speak of them."""

    def __init__(self, run: Path, sheet: Sheet | None, id_column: str | None) -> None:
        self.notes: list[str] = []
        self._id_column = id_column
        self._are_images = not (run / "plots.csv").exists()
        name, column = ("counts.csv", "image") if self._are_images else ("plots.csv", "plot")
        self.seen = observations(read_table(run, name), column)
        if all(seen.density_per_m2 is None for seen in self.seen):
            raise InputError(
                f"{run / name}: has no density, which yield needs; its `status` column or the "
                "report says why. Photos need --gsd, --distance or --canopy-height in `count`"
            )
        self.groups_images = False
        plot_column = sheet and sheet.find(*([id_column] if id_column else PLOT_COLUMNS))
        if sheet and plot_column and self._are_images and sheet.find(*IMAGE_COLUMNS):
            self._group(sheet, plot_column)
        self.seen = without_copies(self.seen)

    def _group(self, sheet: Sheet, plot_column: str) -> None:
        by_name, groups = {seen.name: seen for seen in self.seen}, defaultdict(list)
        column, images = self._match(sheet)
        for image, row in sheet.rows_by_plot(column, images).items():
            if plot := sheet.columns[plot_column][row]:
                groups[plot].append(by_name.pop(image))
        if by_name:
            self.notes.append(f"{sheet.path.name}: gives no plot for {some(by_name)}")
        self.seen = [pooled(plot, images) for plot, images in groups.items()]
        self._are_images, self.groups_images = False, True

    def _match(self, sheet: Sheet) -> tuple[str, list[str | None]]:
        if self._are_images:
            column = sheet.require(*IMAGE_COLUMNS, *PLOT_COLUMNS)
            plots = match_images(sheet, column, self.seen)
            if not any(plots):
                names = some((seen.name for seen in self.seen), 3)
                raise InputError(f"{sheet.path}: names none of the run's images, such as {names}")
        else:
            named = self._id_column and sheet.find(self._id_column)
            column, plots = sheet.match((seen.name for seen in self.seen), named)
        self.notes += [n for n in sheet.unmatched_note(column, plots) if n not in self.notes]
        return column, plots

    def factors(self, sheet: Sheet, columns: dict[Component, str]) -> dict[str, Factors]:
        _, plots = self._match(sheet)
        own: dict[str, Factors] = defaultdict(dict)
        for part, column in columns.items():
            for row, (plot, value) in enumerate(zip(plots, part.read(sheet, column), strict=True)):
                if plot and value and own[plot].setdefault(part, value) != value:
                    raise sheet.error(row, column, f"differs from an earlier row of plot {plot}")
        self.notes.append(f"{sheet.path.name}: read {', '.join(columns.values())} for each plot")
        return own

    def fit(self, sheet: Sheet, quadrat_area_m2: float | None) -> ShareFit:
        true = quadrat_densities(sheet, self._match(sheet)[1], quadrat_area_m2)
        visible = {s.name: s.density_per_m2 for s in self.seen if s.density_per_m2 is not None}
        try:
            fit = fit_visible_share(true, visible)
        except InputError as error:
            raise InputError(f"{sheet.path}: {error}") from None
        if unused := [plot for plot in true if plot not in visible]:
            self.notes.append(f"quadrats left out, as their plots have no density: {some(unused)}")
        if fit.share - fit.share_error > 1:
            self.notes.append("the camera counts more than the quadrats: look for false boxes")
        if fit.r2 is None or fit.r2 < _MIN_R2:
            self.notes.append("the fit is weak: it sets the mean yield, but may misrank plots")
        return fit


def _plot_yield(seen: Observation, factors: Factors, is_fitted: bool) -> PlotYield:
    values = {part.name: round(measured.value, 4) for part, measured in factors.items()}
    density = seen.density_per_m2
    missing = [part.name for part in COMPONENTS if part not in factors]
    if density is None or missing:
        status = "no density" if density is None else f"no {', '.join(missing)}"
        return PlotYield(seen.name, density_per_m2=density, status=status, **values)

    share = factors[VISIBLE_SHARE].value
    mg_per_panicle = prod(m.value for part, m in factors.items() if part is not VISIBLE_SHARE)
    t_ha_per_density = mg_per_panicle / share * _T_HA_PER_MG_M2
    errors = [density * m.error / m.value for m in factors.values() if m.value]
    # A fit's scatter already holds the counting error, and an error of scale cancels in its share.
    if seen.area_m2 and not (is_fitted and density):
        errors.append(1.96 * sqrt(max(density * seen.area_m2, 1)) / seen.area_m2)
    low = density if is_fitted else seen.density_low or density
    high = density if is_fitted else seen.density_high or density
    return PlotYield(
        seen.name,
        round(density * t_ha_per_density, 3),
        round(max(low - hypot(*errors), 0) * t_ha_per_density, 3),
        round((high + hypot(*errors)) * t_ha_per_density, 3),
        round(density, 2),
        round(density / share, 1),
        status="ok",
        **values,
    )
