"""Laying out a trial: a grid of ranges × columns between its corners, joined to a sheet."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from paddycount.errors import InputError, UsageError
from paddycount.mapping.ground import local_crs
from paddycount.plots.plot_map import MAX_PLOTS, Plot, PlotMap
from paddycount.tables import read_sheet
from paddycount.tables.cells import read_pages
from paddycount.tables.ids import PLOT_COLUMNS, free_name, repeated, some
from paddycount.tables.values import is_missing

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
    """IDs that count up from `first`, keeping its prefix and width: `P001`, `P002`, ...

    Corners are numbered as in `lay_out_plots`.
    """
    if min(ranges, columns) < 1 or ranges * columns > MAX_PLOTS:
        raise UsageError(f"{ranges} ranges × {columns} columns must be 1 to {MAX_PLOTS:,} plots")
    if start_corner not in {1, 2, 3, 4}:
        raise UsageError(f"the starting corner must be 1, 2, 3 or 4, not {start_corner}")
    if numbering not in {"serpentine", "straight"} or along not in {"ranges", "columns"}:
        raise UsageError(f"plots cannot be numbered '{numbering}' along '{along}'")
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


def read_field_map(path: Path | str) -> IdGrid:
    """A sheet of IDs arranged like the field, with no header. Empty or `NA` cells hold no plot."""
    path = Path(path)
    lines = read_pages(path)[0]
    for end in (0, -1):  # words alone on a line are a title, or a footnote
        while len(lines) > 1 and sum(map(bool, lines[end].cells)) == 1:
            if " " not in lines[end].cells[-1]:
                break
            del lines[end]
    for line in lines:
        for cell in line.cells:
            if re.fullmatch(r"#\D.*[!?]|\d(\.\d+)?E\+\d+", cell):
                raise InputError(f"{path}, line {line.number}: '{cell}' is not a plot ID")
    for above, line in pairwise(lines):
        if line.number > above.number + 1:
            raise InputError(
                f"{path}, line {above.number + 1}: is blank; delete it, "
                "or fill it with NA if it is a range without plots"
            )
    margin = min(next(n for n, cell in enumerate(line.cells) if cell) for line in lines)
    width = max(len(line.cells) for line in lines)
    if len(lines) * (width - margin) > MAX_PLOTS:
        raise InputError(f"{path}: the limit is {MAX_PLOTS:,} plots")
    rows = [line.cells[margin:] + [""] * (width - len(line.cells)) for line in lines]
    ids = [
        ["" if is_missing(cell) else re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in row]
        for row in rows
    ]
    if twice := repeated(id_ for row in ids for id_ in row if id_):
        raise InputError(
            f"{path}: repeats {some(twice)}; a field map has each plot's ID once, "
            "NA for fillers, and no headings"
        )
    return ids


def lay_out_plots(
    corners: Sequence[tuple[float, float]],
    ids: IdGrid,
    *,
    crs: CRS | str = "EPSG:4326",
    range_alley_m: float = 0.0,
    column_alley_m: float = 0.0,
) -> PlotMap:
    """Equal plots that fill the trial, with alleys of true metres between them.

    `corners` are three or four outer corners in order around the trial, as (east, north) or
    (longitude, latitude). Range 1 runs from corner 1 to corner 2, and column 1 from corner 1 to
    corner 4. `ids` comes from `number_plots` or `read_field_map`.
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
    sides_m, skew_degrees = _measure(quad)

    across = _spans(len(ids[0]), (sides_m[0] + sides_m[2]) / 2, column_alley_m, "columns")
    down = _spans(len(ids), (sides_m[1] + sides_m[3]) / 2, range_alley_m, "ranges")
    u, v = across[None, :, [0, 1, 1, 0], None], down[:, None, [0, 0, 1, 1], None]
    near, far = quad[0] + u * (quad[1] - quad[0]), quad[3] + u * (quad[2] - quad[3])
    outlines = shapely.orient_polygons(shapely.polygons(near + v * (far - near)))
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
        notes.append(
            f"a corner is {skew_degrees:.0f}° out of square: check the corners, "
            "and that east or longitude comes first"
        )
    return PlotMap(local, plots, tuple(notes)).to_crs(crs)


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


def _measure(quad: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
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


def join_sheet(plots: PlotMap, path: Path | str, id_column: str | None = None) -> PlotMap:
    """Add a trial sheet's columns to the plots. Plot 7 takes the sheet's spelling, such as 007."""
    sheet = read_sheet(path, [id_column] if id_column else PLOT_COLUMNS)
    column, matches = sheet.match((plot.id for plot in plots.plots), id_column)
    rows = sheet.rows_by_plot(column, matches)
    taken = ["plot", *plots.plots[0].attributes]
    added: dict[str, list[str]] = {}
    for name, cells in sheet.columns.items():
        if name != column:
            added[free_name(name, [*taken, *added], "sheet_")] = cells

    def joined(plot: Plot) -> Plot:
        row = rows.get(plot.id)
        extra = {name: "" if row is None else cells[row] for name, cells in added.items()}
        spelling = plot.id if row is None else sheet.columns[column][row]
        keeps_zeros = spelling.isdigit() and len(spelling) > len(plot.id)
        id_ = spelling if keeps_zeros else plot.id
        return replace(plot, id=id_, attributes=plot.attributes | extra)

    name = sheet.path.name
    notes = [f"{name}: joined {len(rows)} plots by the column '{column}'"]
    if missing := [plot.id for plot in plots.plots if plot.id not in rows]:
        notes.append(f"{name}: has no row for plots {some(missing)}")
    notes += sheet.unmatched_note(column, matches)
    return PlotMap(plots.crs, list(map(joined, plots.plots)), (*plots.notes, *notes))
