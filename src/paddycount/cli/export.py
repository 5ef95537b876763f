"""`paddycount export`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from paddycount.errors import needs_extra


def export(
    model: Annotated[
        str | None, typer.Argument(metavar="MODEL", help="swift (the default), cblp, or a file.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR")] = Path("exported"),
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", help="onnx, onnx-int8, openvino or ncnn; by default, all."),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(help="Labelled images to check on; else simulated scenes.")
    ] = None,
) -> None:
    """Write a model for edge runtimes. Each file is run, and refused if it lost accuracy."""
    with needs_extra("export"):
        from paddycount.exporting import formats as exporting

    say = partial(typer.echo, err=True)
    results = exporting.export(model, out, formats=formats or exporting.FORMATS, data=data, say=say)
    typer.echo(f"Compared with its source on {data or 'simulated scenes'}:")
    for result in results:
        outcome = f"written to {out / result.format}" if result.files else "REFUSED"
        typer.echo(f"  {result.format}: {outcome} ({result.comparison})")
    raise typer.Exit(0 if all(result.files for result in results) else 1)
