"""`paddycount plots`: lay out a trial's plot grid, by clicking or from typed corners."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from paddycount.cli.pages import Browser, Port, announcer
from paddycount.errors import UsageError, needs_extra

_NUMBERING, _TYPED = "Numbering", "Typed corners, in place of the page"


def plots(
    source: Annotated[
        Path | None,
        Argument(
            metavar="[MOSAIC_OR_RUN]",
            help="A mosaic, a run's folder or one photo, to lay plots or quadrats on by clicking.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            help="The plot file to write: .gpkg or .geojson. For one photo, a run's folder.",
            show_default="MOSAIC-plots.gpkg, or RUN/trial.gpkg",
        ),
    ] = None,
    corner: Annotated[
        list[str] | None,
        Option(
            metavar="EAST,NORTH",
            help="An outer corner of the trial; in degrees, longitude first. Give 3 or 4, in "
            "order around it. Range 1 runs from the first corner to the second.",
            rich_help_panel=_TYPED,
        ),
    ] = None,
    ranges: Annotated[int | None, Option(help="Rows of plots.")] = None,
    columns: Annotated[int | None, Option(help="Plots in each range.")] = None,
    crs: Annotated[
        str, Option(help="The corners' CRS, and the plot file's.", rich_help_panel=_TYPED)
    ] = "EPSG:4326",
    range_alley: Annotated[float, Option(metavar="M", help="Gap between ranges.")] = 0.0,
    column_alley: Annotated[float, Option(metavar="M", help="Gap between columns.")] = 0.0,
    numbering: Annotated[
        Literal["serpentine", "straight"],
        Option(help="Serpentine turns back at each end.", rich_help_panel=_NUMBERING),
    ] = "serpentine",
    start_corner: Annotated[
        int, Option(min=1, max=4, help="The corner of the first plot.", rich_help_panel=_NUMBERING)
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
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Lay out a trial's plots, for `count --plots`: by clicking, or from typed corners."""
    if source and corner:
        raise UsageError("give a mosaic or run to click on, or --corner, and not both")
    if source:
        chosen = {
            name: value
            for name, value, default in (
                ("ranges", ranges, None),
                ("columns", columns, None),
                ("range_alley_m", range_alley, 0),
                ("column_alley_m", column_alley, 0),
                ("numbering", numbering, "serpentine"),
                ("start_corner", start_corner, 1),
                ("along", along, "ranges"),
                ("first", first, "1"),
                ("sheet_id", sheet_id, None),
            )
            if value != default
        }
        files = {name: path for name, path in (("field_map", field_map), ("sheet", sheet)) if path}
        _by_clicking(source, out, overwrite, chosen, files, port, browser)
        return
    if not (corner and out):
        raise UsageError("give a mosaic or a run to click on, or else --corner 3 times and --out")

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


def _by_clicking(
    source: Path,
    out: Path | None,
    overwrite: bool,
    chosen: dict[str, Any],
    files: dict[str, Path],
    port: int,
    browser: bool,
) -> None:
    with needs_extra("review"):
        from paddycount.layout.opening import open_layout
        from paddycount.layout.server import build_app
        from paddycount.review.serving import serve_app

    session = open_layout(source, out, overwrite, typer.echo)
    session.start_from(chosen, files)
    announce = announcer("Plots", "Lay them out there, and press Save.", browser)
    serve_app(partial(build_app, session), port, announce)
    if session.revision and not session.is_saved:
        typer.echo("The last changes are not saved. The same command opens them again.")


def _point(text: str) -> tuple[float, float]:
    try:
        east, north = map(float, text.split(","))
    except ValueError:
        raise UsageError(f"a corner is two numbers, such as 118.71,31.93, not '{text}'") from None
    return east, north
