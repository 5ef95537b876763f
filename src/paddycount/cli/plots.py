"""`paddycount plots`: lay out a trial's plot grid."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from paddycount.errors import UsageError

_NUMBERING = "Numbering"


def plots(
    corner: Annotated[
        list[str],
        Option(
            metavar="EAST,NORTH",
            help="An outer corner of the trial; in degrees, longitude first. Give 3 or 4, in "
            "order around it. Range 1 runs from the first corner to the second.",
        ),
    ],
    out: Annotated[Path, Option(help="The plot file to write: .gpkg or .geojson.")],
    ranges: Annotated[int | None, Option(help="Rows of plots.")] = None,
    columns: Annotated[int | None, Option(help="Plots in each range.")] = None,
    crs: Annotated[str, Option(help="The corners' CRS, and the plot file's.")] = "EPSG:4326",
    range_alley: Annotated[float, Option(metavar="M", help="Gap between ranges.")] = 0.0,
    column_alley: Annotated[float, Option(metavar="M", help="Gap between columns.")] = 0.0,
    numbering: Annotated[
        Literal["serpentine", "straight"],
        Option(help="Serpentine turns back at each end.", rich_help_panel=_NUMBERING),
    ] = "serpentine",
    start_corner: Annotated[
        int, Option(help="The corner of the first plot, 1 to 4.", rich_help_panel=_NUMBERING)
    ] = 1,
    along: Annotated[
        Literal["ranges", "columns"],
        Option(help="The way that the numbers run.", rich_help_panel=_NUMBERING),
    ] = "ranges",
    first: Annotated[
        str, Option(help="The first plot's ID, such as 101 or P001.", rich_help_panel=_NUMBERING)
    ] = "1",
    field_map: Annotated[
        Path | None,
        Option(
            help="A sheet of IDs arranged like the field, in place of ranges, columns and "
            "numbering. Its top row runs from the first corner to the second.",
            rich_help_panel=_NUMBERING,
        ),
    ] = None,
    sheet: Annotated[
        Path | None, Option(help="A trial sheet (CSV or xlsx) to join by plot ID.")
    ] = None,
    sheet_id: Annotated[
        str | None, Option(metavar="COLUMN", help="The sheet's column of plot IDs.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
) -> None:
    """Lay out a trial's plot grid, for `count --plots`."""
    from paddycount.plots.field_map import read_field_map
    from paddycount.plots.grid import lay_out_plots, number_plots
    from paddycount.plots.plot_map import write_plots
    from paddycount.plots.trial_sheet import join_sheet

    if out.exists() and not overwrite:
        raise UsageError(f"{out} exists; choose another name, or add --overwrite")
    if field_map:
        ids = read_field_map(field_map)
        if ranges not in {None, len(ids)} or columns not in {None, len(ids[0])}:
            raise UsageError(f"{field_map} has {len(ids)} ranges × {len(ids[0])} columns")
    elif ranges is None or columns is None:
        raise UsageError("give --ranges and --columns, or --field-map")
    else:
        ids = number_plots(
            ranges, columns, numbering, start_corner=start_corner, along=along, first=first
        )
    grid = lay_out_plots(
        [_point(text) for text in corner],
        ids,
        crs=crs,
        range_alley_m=range_alley,
        column_alley_m=column_alley,
    )
    if sheet:
        grid = join_sheet(grid, sheet, sheet_id)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_plots(out, grid)
    typer.echo(f"Wrote {len(grid.plots)} plots, {len(ids)} ranges × {len(ids[0])} columns: {out}")
    for note in grid.notes:
        typer.echo(f"  {note}")


def _point(text: str) -> tuple[float, float]:
    try:
        east, north = map(float, text.split(","))
    except ValueError:
        raise UsageError(f"a corner is two numbers, such as 118.71,31.93, not '{text}'") from None
    return east, north
