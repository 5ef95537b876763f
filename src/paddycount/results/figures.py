"""A flight's headline figures: the same in the page, the summary and run.json."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from paddycount.results.rows import ImageRow

if TYPE_CHECKING:
    from paddycount.mapping.ground import Ground
    from paddycount.plots.counts import PlotCount


@dataclass(frozen=True)
class Density:
    """Visible panicles per m². With no sure scale there may be bounds and no estimate."""

    per_m2: float | None
    low: float | None
    high: float | None
    over: Literal["plots", "ground", "images"]
    how_many: int  # plots or images behind it


@dataclass(frozen=True)
class Figures:
    counts: Sequence[int]  # of the images that were counted, copies apart
    total: int | None  # each panicle once; None where images may overlap
    total_images: int  # how many of the counted images the total speaks for
    area_m2: float | None  # on which the total stands
    density: Density | None
    in_plots: int | None = None  # how many of the total; None where plots share panicles
    grid_moved_m: float | None = None  # on average, where the plots were fitted to the crop


def headline(
    images: Sequence[ImageRow], ground: Ground | None, plots: Sequence[PlotCount]
) -> Figures:
    counted = [row for row in images if row.count is not None and not row.copy_of]
    counts = [row.count for row in counted if row.count is not None]
    total, total_images, area_m2, density = None, 0, None, None
    if len(counted) == 1:
        total, total_images, area_m2 = counts[0], 1, counted[0].area_m2
    elif ground is not None and ground.total is not None:
        total, area_m2 = ground.total, ground.area_m2
        total_images = len(set(ground.images) & {row.image for row in counted})
        if area_m2 and total_images == len(counted):
            best = total / area_m2
            density = Density(best, *ground.density_bounds(best), "ground", total_images)
    density = _over_plots(plots) or density or _over_images(counted)
    in_plots = None if total is None else _in_plots(plots)
    moves = [p.outline.centroid.distance(p.given.centroid) for p in plots if p.given]
    moved_m = sum(moves) / len(moves) if moves else None
    return Figures(counts, total, total_images, area_m2, density, in_plots, moved_m)


def _in_plots(plots: Sequence[PlotCount]) -> int | None:
    """Quadrats have no outline on the ground, and may lie in plots."""
    placed = [plot for plot in plots if plot.count is not None and not plot.outline.is_empty]
    if not placed or any(plot.status.startswith("overlaps") for plot in placed):
        return None
    return sum(plot.count or 0 for plot in placed)


def _over_plots(plots: Sequence[PlotCount]) -> Density | None:
    """The mean of the plots, which leaves out the alleys between them."""
    plots = [plot for plot in plots if plot.density_per_m2 is not None]
    if not plots:
        return None
    values = [(p.density_per_m2, p.density_low, p.density_high) for p in plots]
    return Density(*_means(values, [1.0] * len(plots)), "plots", len(plots))


def _over_images(counted: Sequence[ImageRow]) -> Density | None:
    """Weighted by area, where areas are known."""
    rows = [row for row in counted if row.density_per_m2 is not None]
    rows = rows or [row for row in counted if row.density_low is not None]
    if not rows:
        return None
    values = [(row.density_per_m2, row.density_low, row.density_high) for row in rows]
    return Density(*_means(values, [row.area_m2 or 1.0 for row in rows]), "images", len(rows))


def _means(
    rows: Sequence[tuple[float | None, float | None, float | None]], weights: Sequence[float]
) -> tuple[float | None, float | None, float | None]:
    best, low, high = (
        None
        if None in column
        else sum(value * weight for value, weight in zip(column, weights, strict=True))
        / sum(weights)
        for column in zip(*rows, strict=True)
    )
    return best, low, high
