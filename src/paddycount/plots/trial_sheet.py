"""Joining a trial's sheet, with its genotypes and replicates, to the plots."""

from dataclasses import replace
from pathlib import Path

from paddycount.plots.plot_map import Plot, PlotMap
from paddycount.tables import read_sheet
from paddycount.tables.ids import PLOT_COLUMNS, free_name, plain_name, some


def join_sheet(plots: PlotMap, path: Path | str, id_column: str | None = None) -> PlotMap:
    """Add a trial sheet's columns to the plots.

    Args:
        plots: From `lay_out_plots`.
        path: A CSV or xlsx file with a row for each plot.
        id_column: The sheet's column of plot IDs, if its name does not tell.

    Returns:
        The plots with the sheet's columns among their `attributes`. Plot 7 takes the sheet's
        spelling, such as 007. The `notes` list plots with no row, and rows with no plot.
    """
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
        spelling = plot.id if row is None else plain_name(sheet.columns[column][row])
        keeps_zeros = spelling.isdigit() and len(spelling) > len(plot.id)
        id_ = spelling if keeps_zeros else plot.id
        return replace(plot, id=id_, attributes=plot.attributes | extra)

    name = sheet.path.name
    notes = [f"{name}: joined {len(rows)} plots by the column '{column}'"]
    if missing := [plot.id for plot in plots.plots if plot.id not in rows]:
        notes.append(f"{name}: has no row for plots {some(missing)}")
    notes += sheet.unmatched_note(column, matches)
    return replace(plots, plots=list(map(joined, plots.plots)), notes=(*plots.notes, *notes))
