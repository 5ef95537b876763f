"""Panicles per plot, and the table of them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from paddycount.errors import InputError, UsageError
from paddycount.mapping.ground import Ground
from paddycount.plots.align import GridFit, Outlines
from paddycount.plots.plot_map import PlotMap
from paddycount.tables import Cell, write_csv
from paddycount.tables.ids import free_name

UNCOUNTED_IMAGERY = "its imagery could not be counted"
MIN_COVERED = 0.5  # under this, the part seen does not speak for the plot
_MIN_OVERLAP = 0.02  # of a plot's area; outlines drawn by hand overlap by less
PLOTS_CSV_COLUMNS = (
    *("plot", "count", "area_m2", "covered", "density_per_m2"),
    *("density_low", "density_high", "status", "flight"),
)
_DRAW_THEM = "Or draw the plots on this flight's photos, with `paddycount plots RUN`."


@dataclass(frozen=True)
class PlotCount:
    plot: str
    outline: shapely.Geometry  # as counted: in the ground's CRS, buffered; may be empty
    attributes: dict[str, str]  # the plot file's columns, renamed where they would collide
    count: int | None = None  # visible panicles on the part with imagery
    area_m2: float | None = None  # of the part with imagery
    covered: float | None = None  # that part's share of the outline, 0 to 1
    density_per_m2: float | None = None
    density_low: float | None = None
    density_high: float | None = None
    status: str = "ok"  # or why something is empty, or which plot shares its panicles
    flight: str = ""
    given: shapely.Geometry | None = None  # `outline` before the grid was fitted, if it moved

    def row(self) -> dict[str, Cell]:
        """The plot's line in plots.csv."""
        return {name: getattr(self, name) for name in PLOTS_CSV_COLUMNS} | self.attributes


def count_plots(
    plots: PlotMap,
    ground: Ground,
    buffer_m: float = 0.0,
    align: Callable[[Outlines], GridFit] | None = None,
) -> list[PlotCount]:
    """Count the panicles whose centres lie in each plot, `buffer_m` or more inside its edge.

    Overlapping plots each count the panicles that they share, so their sum is no total. `align`
    fits the grid to the crop, if the ground can be assigned to plots at all.
    """
    if not buffer_m >= 0:
        raise UsageError(f"the plot buffer is metres inward, so it cannot be {buffer_m}")
    drawn = shapely.make_valid([plot.outline for plot in plots.to_crs(ground.crs).plots])
    given = shapely.buffer(drawn, -buffer_m, join_style="mitre") if buffer_m else drawn
    if buffer_m and shapely.is_empty(given).all() and not shapely.is_empty(drawn).all():
        raise UsageError(f"a plot buffer of {buffer_m} m leaves nothing of any plot")
    unassignable = [_why_unassignable(ground, width_m) for width_m in _widths_m(drawn)]
    fit = align(drawn) if align and not all(unassignable) else GridFit()
    unassignable = [reason or fit.refusal for reason in unassignable]
    outlines = fit.apply(given) if fit.moves else given

    areas_m2 = _areas_within(outlines, ground.covered)
    is_counted, imagery = areas_m2 > 0, ground.covered
    if not is_counted.all():
        # Imagery too coarse to count still shows whether the plots are in the right place.
        imagery = shapely.union_all(ground.footprints)
        areas_m2[~is_counted] = _areas_within(outlines[~is_counted], imagery)
    if not (areas_m2.any() or any(unassignable)):
        raise InputError(_why_none_on_imagery(drawn, imagery))
    counts = _points_within(outlines, ground.points)
    overlapped = _overlapped(outlines)
    names = _column_names(plots.plots[0].attributes)

    results = []
    for index, plot in enumerate(plots.plots):
        attributes = {names[name]: cell for name, cell in plot.attributes.items()}
        before = given[index] if fit.moves else None
        result = PlotCount(plot.id, outlines[index], attributes, given=before)
        if reason := unassignable[index]:
            result = replace(result, status=reason)
        elif outlines[index].is_empty and not drawn[index].is_empty:
            result = replace(result, status="narrower than the buffer")
        else:
            count = int(counts[index]) if is_counted[index] else None
            result = _measured(result, count, float(areas_m2[index]), ground)
        if result.status == "ok" and index in overlapped:
            result = replace(result, status=f"overlaps plot {plots.plots[overlapped[index]].id}")
        results.append(result)
    return results


def uncounted_plots(plots: PlotMap, why: str) -> list[PlotCount]:
    """Their rows for a flight that has nothing to say of them."""
    names = _column_names(plots.plots[0].attributes)
    return [
        PlotCount(
            plot.id,
            shapely.Polygon(),
            {names[name]: cell for name, cell in plot.attributes.items()},
            status=why,
        )
        for plot in plots.plots
    ]


def write_plot_counts(path: Path, counts: Sequence[PlotCount]) -> None:
    write_csv(path, list(counts[0].row()), (count.row() for count in counts))


def _why_unassignable(ground: Ground, width_m: float) -> str | None:
    if not width_m > 0:
        return None
    reason = ground.why_no_plots(width_m)
    is_by_position = reason and reason not in (ground.no_total, ground.no_area)
    return f"{reason} {_DRAW_THEM}" if is_by_position else reason


def _measured(plot: PlotCount, count: int | None, area_m2: float, ground: Ground) -> PlotCount:
    covered = round(area_m2 / plot.outline.area, 3) if area_m2 else 0.0
    if not covered:
        return replace(plot, area_m2=0.0, covered=0.0, status="off the imagery")
    plot = replace(plot, area_m2=round(area_m2, 4), covered=covered)
    if count is None:
        return replace(plot, status=UNCOUNTED_IMAGERY)
    plot = replace(plot, count=count)
    if covered < MIN_COVERED:
        return replace(plot, status="under half covered")
    density = count / area_m2
    low, high = ground.density_bounds(density)
    return replace(
        plot,
        density_per_m2=round(density, 2),
        density_low=round(low, 2),
        density_high=high and round(high, 2),
    )


def _column_names(names: Iterable[str]) -> dict[str, str]:
    """Names that collide with none of ours, and that Field Book imports as they are.

    Field Book refuses a column called `id`, and drops brackets and quotes from names.
    """
    renamed: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"""[][`"']""", "", name).strip() or "column"
        renamed[name] = free_name(plain, [*PLOTS_CSV_COLUMNS, "id", *renamed.values()], "plot_")
    return renamed


def _points_within(outlines: Outlines, points: NDArray[np.float64]) -> NDArray[np.intp]:
    """Points are sorted from west to east, so that each plot searches only its own strip."""
    # The nudge gives a panicle on the line between two plots to exactly one of them.
    x, y = np.ascontiguousarray((points[points[:, 0].argsort()] + (1e-7, 1.7e-7)).T)
    shapely.prepare(outlines)
    counts = np.zeros(len(outlines), np.intp)
    for index, (west, south, east, north) in enumerate(shapely.bounds(outlines).tolist()):
        start, stop = x.searchsorted((west, east))
        near = start + np.flatnonzero((y[start:stop] >= south) & (y[start:stop] <= north))
        counts[index] = shapely.contains_xy(outlines[index], x[near], y[near]).sum()
    return counts


def _areas_within(outlines: Outlines, covered: shapely.Geometry) -> NDArray[np.float64]:
    """Halves the plots and crops `covered` to each half: its edge may have 100,000 vertices."""
    areas = np.zeros(len(outlines))
    bounds = shapely.bounds(outlines)
    pending = [(np.flatnonzero(~shapely.is_empty(outlines)), covered)]
    while pending:
        group, region = pending.pop()
        if len(group) < 4 or shapely.get_num_coordinates(region) < 100:
            areas[group] = shapely.area(shapely.intersection(outlines[group], region))
            continue
        order = np.argsort(bounds[group, np.ptp(bounds[group, :2], axis=0).argmax()])
        for half in np.array_split(group[order], 2):
            box = shapely.box(*bounds[half, :2].min(axis=0), *bounds[half, 2:].max(axis=0))
            parts = shapely.get_parts(region & box)  # with lines, where they only touch
            pending.append((half, shapely.MultiPolygon([part for part in parts if part.area])))
    return areas


def _widths_m(outlines: Outlines) -> NDArray[np.float64]:
    """The short side of the smallest rectangle around each, from its area and perimeter."""
    boxes = shapely.oriented_envelope(outlines)
    mean_side = shapely.length(boxes) / 4
    return np.asarray(mean_side - np.sqrt((mean_side**2 - shapely.area(boxes)).clip(0)))


def _overlapped(outlines: Outlines) -> dict[int, int]:
    """For each plot that overlaps others, one of them."""
    one, other = shapely.STRtree(outlines).query(outlines, predicate="intersects")
    one, other = one[one != other], other[one != other]
    shared_m2 = shapely.area(shapely.intersection(outlines[one], outlines[other]))
    matters = shared_m2 > _MIN_OVERLAP * shapely.area(outlines[one])
    return dict(zip(one[matters].tolist(), other[matters].tolist(), strict=True))


def _why_none_on_imagery(outlines: Outlines, covered: shapely.Geometry) -> str:
    distance_m = shapely.distance(shapely.geometrycollections(outlines), covered.convex_hull)
    if distance_m == 0:
        where = "they lie in its gaps"
    elif distance_m < 100_000:
        where = f"the nearest is {distance_m:,.0f} m away"
    else:  # also NaN; the local projection measures nothing this far out
        where = "they are over 100 km away"
    return f"no plot lies on the imagery: {where}; check the plot file and its CRS"
