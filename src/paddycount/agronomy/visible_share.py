"""The share of panicles that the camera sees, fitted to counts made on the ground."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from paddycount.errors import InputError, UsageError
from paddycount.tables import Sheet

MIN_PLOTS = 3
_PLAUSIBLE_SHARES = (0.05, 2.0)  # beyond these, a unit or an area is wrong

_DENSITY_COLUMNS = ("density_per_m2", "panicles_per_m2", "panicles_m2", "density")
_COUNT_COLUMNS = ("panicles", "count", "panicle_count", "quadrat_count", "manual_count")
_AREA_COLUMNS = ("quadrat_area_m2", "quadrat_m2", "quadrat_area", "area_m2", "area")


@dataclass(frozen=True)
class ShareFit:
    """visible = share × true, through the origin. Errors are half-widths of 95% intervals."""

    plots: list[str]
    true_per_m2: list[float]
    visible_per_m2: list[float]
    share: float
    share_error: float
    plot_error: float  # of one plot's true density, as a share of it
    r2: float | None  # of the quadrats' densities; None if they are all equal


def fit_visible_share(
    true_per_m2: Mapping[str, float], visible_per_m2: Mapping[str, float]
) -> ShareFit:
    """share = Σ visible / Σ true, which noisy quadrats do not bias as they would a slope."""
    plots = [plot for plot in true_per_m2 if plot in visible_per_m2]
    if (n := len(plots)) < MIN_PLOTS:
        raise InputError(
            f"the visible share needs quadrats in {MIN_PLOTS} or more plots with a density, not {n}"
        )
    true = np.array([true_per_m2[plot] for plot in plots])
    visible = np.array([visible_per_m2[plot] for plot in plots])
    if not _PLAUSIBLE_SHARES[0] * true.sum() < visible.sum() < _PLAUSIBLE_SHARES[1] * true.sum():
        raise InputError(
            f"the quadrats hold {true.mean():.0f} panicles/m² where the camera sees "
            f"{visible.mean():.0f}; check the quadrats' area and the run's scale"
        )
    share = float(visible.sum() / true.sum())
    predicted = visible / share
    missed, spread = ((true - predicted) ** 2).sum(), ((true - true.mean()) ** 2).sum()
    scatter = float(stdtrit(n - 1, 0.975) * np.sqrt(missed / (predicted**2).sum() * n / (n - 1)))
    return ShareFit(
        plots,
        true.tolist(),
        visible.tolist(),
        share,
        share_error=share * scatter / n**0.5,
        plot_error=scatter * (1 + 1 / n) ** 0.5,
        r2=float(1 - missed / spread) if np.ptp(true) else None,
    )


def quadrat_densities(
    sheet: Sheet, plots: Sequence[str | None], quadrat_area_m2: float | None
) -> dict[str, float]:
    """Panicles per m² in each plot's quadrats together. `plots` has each row's plot."""
    if quadrat_area_m2 is not None and not quadrat_area_m2 > 0:
        raise UsageError(f"a quadrat's area cannot be {quadrat_area_m2} m²")
    area_column, density_column = sheet.find(*_AREA_COLUMNS), sheet.find(*_DENSITY_COLUMNS)
    has_areas = area_column or quadrat_area_m2
    areas: Sequence[float | None]
    if density_column and not (has_areas and sheet.find(*_COUNT_COLUMNS)):
        column, area_column, areas = density_column, None, [1.0] * len(plots)
    else:
        column = sheet.require(*_COUNT_COLUMNS)
        if not has_areas:
            raise UsageError(f"{sheet.path}: add a column 'area_m2', or give --quadrat-area")
        areas = sheet.numbers(area_column) if area_column else [None] * len(plots)

    panicles: dict[str, float] = defaultdict(float)
    total_m2: dict[str, float] = defaultdict(float)
    for row, (plot, count) in enumerate(zip(plots, sheet.numbers(column), strict=True)):
        if plot is None or count is None:
            continue
        area_m2 = quadrat_area_m2 if areas[row] is None else areas[row]
        if count < 0:
            raise sheet.error(row, column, "is negative")
        if area_m2 is None or area_m2 <= 0:
            raise sheet.error(row, area_column or column, "is not the quadrat's area in m²")
        panicles[plot] += count
        total_m2[plot] += area_m2
    return {plot: panicles[plot] / total_m2[plot] for plot in panicles}
