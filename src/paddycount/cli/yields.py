"""`paddycount yield`: t/ha from a run's densities. `season` takes the same options."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from paddycount.errors import UsageError

if TYPE_CHECKING:
    from paddycount.agronomy.visible_share import ShareFit

Spikelets = Annotated[str | None, Option(metavar="N", help="Spikelets per panicle.")]
Filled = Annotated[
    str | None, Option(metavar="SHARE", help="Share of spikelets that are filled, 0 to 1.")
]
GrainWeight = Annotated[
    str | None, Option(metavar="G", help="1000-grain weight in grams, at 14% moisture.")
]
VisibleShare = Annotated[
    str | None, Option(metavar="SHARE", help="Share of panicles that the camera sees, 0 to 1.")
]
Quadrats = Annotated[
    Path | None,
    Option(help="Ground counts to fit the visible share to: columns plot, panicles, area_m2."),
]
QuadratArea = Annotated[
    float | None, Option(metavar="M2", help="A quadrat's area, if its sheet gives none.")
]
Sheets = Annotated[
    list[Path] | None,
    Option(
        help="Columns for each plot (plot, and any of spikelets_per_panicle, filled_share, "
        "grain_weight_g, visible_share and the design's), dates of flights (flight, date), or "
        "plots of images (image, plot, and optionally date). May be given more than once."
    ),
]
SheetId = Annotated[str | None, Option(metavar="COLUMN", help="The sheets' column of plot IDs.")]


def yield_(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder written by `count`.")],
    spikelets: Spikelets = None,
    filled: Filled = None,
    grain_weight: GrainWeight = None,
    visible_share: VisibleShare = None,
    quadrats: Quadrats = None,
    quadrat_area: QuadratArea = None,
    sheet: Sheets = None,
    sheet_id: SheetId = None,
    out: Annotated[
        Path | None, Option(help="Folder for yield.csv and yield.html.", show_default="RUN")
    ] = None,
) -> None:
    """Estimate each plot's yield in t/ha, with an interval.

    No component is assumed. Write 120+-8 to carry a 95% error into the interval.
    """
    from paddycount.survey.agronomy import estimate_yield, write_yield

    estimate = estimate_yield(
        run,
        spikelets=measured(spikelets),
        filled=measured(filled),
        grain_weight=measured(grain_weight),
        visible_share=measured(visible_share),
        quadrats=quadrats,
        quadrat_area=quadrat_area,
        sheet=sheet,
        sheet_id=sheet_id,
    )
    out = out or run
    moved = write_yield(estimate, out)
    known = [plot.yield_t_ha for plot in estimate.plots if plot.yield_t_ha is not None]
    span = f", from {min(known):.2f} to {max(known):.2f}" if len(known) > 1 else ""
    typer.echo(f"{estimate.mean_t_ha:.2f} t/ha, {estimate.extent}{span}")
    echo_statuses(plot.status for plot in estimate.plots)
    echo_notes(estimate.fit, [*estimate.notes, *moved])
    typer.echo(f"Wrote {out / 'yield.csv'} and {out / 'yield.html'}")


def echo_statuses(statuses: Iterable[str]) -> None:
    """How many plots have each kind of status, with one example where their details differ."""
    reasons = [reason for status in statuses if status != "ok" for reason in status.split("; ")]
    for kind, plots in Counter(reason.partition(": ")[0] for reason in reasons).most_common():
        alike = [reason for reason in reasons if reason.partition(": ")[0] == kind]
        typer.echo(f"  {plots:,}{', such as' if len(set(alike)) > 1 else ''}: {alike[0]}")


def echo_notes(fit: "ShareFit | None", notes: Iterable[str]) -> None:
    if fit:
        r2 = "" if fit.r2 is None else f", R² = {fit.r2:.2f}"
        typer.echo(
            f"Visible share {fit.share:.2f} ± {fit.share_error:.2f}, "
            f"from quadrats in {len(fit.plots)} plots{r2}"
        )
    for note in notes:
        typer.echo(f"Note: {note}")


def measured(text: str | None) -> tuple[float, float] | None:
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
