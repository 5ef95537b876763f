"""Laying out a trial: a grid of ranges × columns between its corners."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from paddycount.errors import UsageError
from paddycount.mapping.ground import local_crs
from paddycount.plots.plot_map import MAX_PLOTS, Plot, PlotMap
from paddycount.tables.ids import plain_name

Numbering = Literal["serpentine", "straight"]
Direction = Literal["ranges", "columns"]
IdGrid = Sequence[Sequence[str]]  # [range][column]; "" where there is no plot

_MAX_SIDE_M = 10_000
_SQUARE_WITHIN_DEGREES = 5


def number_plots(
    ranges: int,
    columns: int,
    numbering: Numbering = "serpentine",
    *,
    start_corner: int = 1,
    along: Direction = "ranges",
    first: str = "1",
) -> IdGrid:
    """Number a grid of plots.

    Args:
        ranges: The rows of plots.
        columns: The plots in each range.
        numbering: "serpentine" turns back at each end; "straight" starts each line on one side.
        start_corner: The corner of the first plot, 1 to 4, as in `lay_out_plots`.
        along: Whether the numbers run along the "ranges" or the "columns".
        first: The first ID. The others keep its prefix and width: `P001`, `P002`, ...

    Returns:
        The IDs by range and column, for `lay_out_plots`.
    """
    if min(ranges, columns) < 1 or ranges * columns > MAX_PLOTS:
        raise UsageError(f"{ranges} ranges × {columns} columns must be 1 to {MAX_PLOTS:,} plots")
    if start_corner not in {1, 2, 3, 4}:
        raise UsageError(f"the starting corner must be 1, 2, 3 or 4, not {start_corner}")
    if numbering not in {"serpentine", "straight"} or along not in {"ranges", "columns"}:
        raise UsageError(f"plots cannot be numbered '{numbering}' along '{along}'")
    first = plain_name(first).strip()
    prefix = first.rstrip("0123456789")
    digits = first.removeprefix(prefix)
    if not digits:
        raise UsageError(f"the first plot's ID must end in a number, which '{first}' does not")

    order = np.arange(ranges * columns).reshape(ranges if along == "ranges" else columns, -1)
    if numbering == "serpentine":
        order[1::2] = order[1::2, ::-1]
    if along == "columns":
        order = order.T
    order = order[:: -1 if start_corner in {3, 4} else 1, :: -1 if start_corner in {2, 3} else 1]
    return [[f"{prefix}{int(digits) + n:0{len(digits)}}" for n in row] for row in order.tolist()]


def lay_out_plots(
    corners: Sequence[tuple[float, float]],
    ids: IdGrid,
    *,
    crs: CRS | str = "EPSG:4326",
    range_alley_m: float = 0.0,
    column_alley_m: float = 0.0,
) -> PlotMap:
    """Lay out equal plots that fill a trial, with alleys of true metres between them.

    Args:
        corners: Three or four outer corners in order around the trial, as (east, north) or
            (longitude, latitude). Range 1 runs from corner 1 to corner 2, and column 1 from
            corner 1 to corner 4.
        ids: The IDs by range and column, from `number_plots` or `read_field_map`.
        crs: The CRS of the corners, and of the result.
        range_alley_m: The gap between ranges.
        column_alley_m: The gap between columns.

    Returns:
        The plots, for `join_sheet` or `write_plots`. Each has an `id`, an `outline`, and its
        `range` and `column` among its `attributes`. The result's `notes` give the plots' size.
    """
    if len(corners) not in {3, 4}:
        raise UsageError(f"give 3 or 4 corners in order around the trial, not {len(corners)}")
    try:
        crs = CRS.from_user_input(crs)
        local = _crs_around(crs, corners)
    except ProjError as error:
        raise UsageError(f"the CRS '{crs}' is not known; give one such as EPSG:32650") from error
    to_local = Transformer.from_crs(crs, local, always_xy=True)
    quad = np.column_stack(to_local.transform(*np.transpose(corners)))
    if len(quad) == 3:
        quad = np.vstack([quad, quad[0] + quad[2] - quad[1]])
    plots, notes = divide(quad, ids, range_alley_m, column_alley_m)
    if measure(quad)[1] > _SQUARE_WITHIN_DEGREES:
        notes = (*notes[:-1], f"{notes[-1]}, and that east or longitude comes first")
    return PlotMap(local, spread(plots, quad), notes).to_crs(crs)


def divide(
    quad: NDArray[np.float64], ids: IdGrid, range_alley_m: float, column_alley_m: float
) -> tuple[list[Plot], tuple[str, ...]]:
    """The plots between four corners in metres, and notes on them.

    The outlines are in shares of the trial's sides: corner 2 is (1, 0) and corner 4 is (0, 1).
    """
    sides_m, skew_degrees = measure(quad)
    across = _spans(len(ids[0]), (sides_m[0] + sides_m[2]) / 2, column_alley_m, "columns")
    down = _spans(len(ids), (sides_m[1] + sides_m[3]) / 2, range_alley_m, "ranges")
    shares = np.broadcast_arrays(across[None, :, [0, 1, 1, 0]], down[:, None, [0, 0, 1, 1]])
    outlines = shapely.polygons(np.stack(shares, axis=-1))
    plots = [
        Plot(id_, outlines[r, c], {"range": str(r + 1), "column": str(c + 1)})
        for r, row in enumerate(ids)
        for c, id_ in enumerate(row)
        if id_
    ]
    if not plots:
        raise UsageError("the grid holds no plot")
    plots.sort(key=lambda plot: (len(plot.id), plot.id))

    width_m, length_m = np.ptp(across[0]) * sides_m[0], np.ptp(down[0]) * sides_m[3]
    notes = [f"each plot is {width_m:.2f} m along its range and {length_m:.2f} m along its column"]
    if skew_degrees > _SQUARE_WITHIN_DEGREES:
        notes.append(f"a corner is {skew_degrees:.0f}° out of square: check the corners")
    return plots, tuple(notes)


def spread(plots: Sequence[Plot], quad: NDArray[np.float64]) -> list[Plot]:
    """Put plots whose outlines are in shares of the sides between four corners."""

    def between(shares: NDArray[np.float64]) -> NDArray[np.float64]:
        u, v = shares[:, :1], shares[:, 1:]
        near, far = quad[0] + u * (quad[1] - quad[0]), quad[3] + u * (quad[2] - quad[3])
        return np.asarray(near + v * (far - near))

    outlines = shapely.orient_polygons(shapely.transform([p.outline for p in plots], between))
    return [Plot(p.id, outline, p.attributes) for p, outline in zip(plots, outlines, strict=True)]


def _crs_around(crs: CRS, corners: Sequence[tuple[float, float]]) -> CRS:
    """A projection centred on the trial, in which a metre is a metre."""
    for east, north in corners:
        if crs.is_geographic and not (abs(east) <= 360 and abs(north) <= 90):
            raise UsageError(
                f"the corner {east},{north} is not longitude,latitude; put longitude first, "
                "or name the corners' CRS with --crs"
            )
    longitude, latitude = Transformer.from_crs(crs, 4326, always_xy=True).transform(*corners[0])
    if not np.isfinite([longitude, latitude]).all():
        raise UsageError(f"the corner {corners[0]} lies outside {crs.name}")
    return local_crs(longitude, latitude)


def measure(quad: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """The sides' lengths, and how many degrees the worst corner is from a right angle."""
    sides = np.roll(quad, -1, axis=0) - quad
    lengths_m = np.hypot(*sides.T)
    if not lengths_m.max() <= _MAX_SIDE_M:
        raise UsageError(f"the corners are over {_MAX_SIDE_M // 1000} km apart; check their CRS")
    turns = np.diff(np.degrees(np.arctan2(*sides.T)), append=np.degrees(np.arctan2(*sides[0])))
    turns = (turns + 180) % 360 - 180
    if lengths_m.min() == 0 or not ((turns > 1).all() or (turns < -1).all()):
        raise UsageError("the corners must differ, and go in order around the trial")
    return lengths_m, float(np.abs(np.abs(turns) - 90).max())


def _spans(count: int, side_m: float, alley_m: float, what: str) -> NDArray[np.float64]:
    """Where each of `count` plots starts and ends, as shares of the side."""
    plot_m = (side_m - (count - 1) * alley_m) / count
    if not (alley_m >= 0 and plot_m > 0):
        raise UsageError(f"{count} {what} with {alley_m} m alleys do not fit in {side_m:.2f} m")
    starts_m = np.arange(count) * (plot_m + alley_m)
    return np.column_stack([starts_m / side_m, (starts_m + plot_m) / side_m])
