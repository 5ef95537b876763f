"""`paddycount yield`: t/ha from a run's densities."""

import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from paddycount.errors import UsageError


def yield_(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder written by `count`.")],
    spikelets: Annotated[str | None, Option(metavar="N", help="Spikelets per panicle.")] = None,
    filled: Annotated[
        str | None, Option(metavar="SHARE", help="Share of spikelets that are filled, 0 to 1.")
    ] = None,
    grain_weight: Annotated[
        str | None, Option(metavar="G", help="1000-grain weight in grams, at 14% moisture.")
    ] = None,
    visible_share: Annotated[
        str | None, Option(metavar="SHARE", help="Share of panicles that the camera sees, 0 to 1.")
    ] = None,
    quadrats: Annotated[
        Path | None,
        Option(help="Ground counts to fit the visible share to: columns plot, panicles, area_m2."),
    ] = None,
    quadrat_area: Annotated[
        float | None, Option(metavar="M2", help="A quadrat's area, if its sheet gives none.")
    ] = None,
    sheet: Annotated[
        Path | None,
        Option(
            help="Components for each plot: columns plot, and any of spikelets_per_panicle, "
            "filled_share, grain_weight_g, visible_share."
        ),
    ] = None,
    sheet_id: Annotated[
        str | None, Option(metavar="COLUMN", help="The sheets' column of plot IDs.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="Folder for yield.csv and yield.html.", show_default="RUN")
    ] = None,
) -> None:
    """Estimate each plot's yield in t/ha, with an interval.

    No component is assumed. Write 120+-8 to carry a 95% error into the interval.
    """
    from paddycount.agronomy.yields import estimate_yield
    from paddycount.report.agronomy import write_yield

    estimate = estimate_yield(
        run,
        spikelets=_measured(spikelets),
        filled=_measured(filled),
        grain_weight=_measured(grain_weight),
        visible_share=_measured(visible_share),
        quadrats=quadrats,
        quadrat_area=quadrat_area,
        sheet=sheet,
        sheet_id=sheet_id,
    )
    out = out or run
    write_yield(estimate, out)
    known = [plot.yield_t_ha for plot in estimate.plots if plot.yield_t_ha is not None]
    typer.echo(
        f"{estimate.mean_t_ha:.2f} t/ha on average, from {min(known):.2f} to {max(known):.2f}, "
        f"in {len(known)} of {len(estimate.plots)} plots"
    )
    if fit := estimate.fit:
        r2 = "" if fit.r2 is None else f", R² = {fit.r2:.2f}"
        typer.echo(
            f"Visible share {fit.share:.2f} ± {fit.share_error:.2f}, "
            f"from quadrats in {len(fit.plots)} plots{r2}"
        )
    for note in estimate.notes:
        typer.echo(f"  {note}")
    typer.echo(f"Wrote {out / 'yield.csv'} and {out / 'yield.html'}")


def _measured(text: str | None) -> tuple[float, float] | None:
    from paddycount.tables.values import parse_number

    if text is None:
        return None
    value, *error = re.split(r"\s*(?:±|\+/?-)\s*", text, maxsplit=1)
    if error and error[0].endswith("%") != value.endswith("%"):
        raise UsageError(f"'{text}' must give the value and its error in the same unit")
    try:
        return parse_number(value, set()), parse_number(error[0], set()) if error else 0.0
    except ValueError as fault:
        raise UsageError(f"'{text}' {fault}") from None
