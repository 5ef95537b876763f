"""A run in a few lines of text."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from paddycount.results.flight import Flight
from paddycount.survey.measuring import NOT_READ, Run
from paddycount.wording import quantity

_MOST_LISTED, _MOST_FLIGHTS = 10, 15


def summarise(run: Run) -> Iterator[str]:
    counted = [row for row in run.images if row.count is not None]
    read = [row for row in run.images if not row.status.startswith(NOT_READ)]
    reused = len(read) - run.newly_examined
    reuse = f" ({reused:,} already done)" if reused > 0 else ""
    yield f"Counted {len(counted):,} of {len(run.images):,} images{reuse}."
    if len(counted) > _MOST_LISTED:
        counts = [row.count or 0 for row in counted]
        yield f"  {min(counts):,} to {max(counts):,} panicles each, median {median(counts):,.0f}"
    else:
        for row in counted:
            per_m2 = "" if row.density_per_m2 is None else f", {row.density_per_m2:,.1f} per m²"
            yield f"  {row.image}: {row.count:,} panicles{per_m2}"
    refused = [row for row in read if row.count is None]
    causes = Counter(row.status.partition(":")[0] for row in refused)
    for cause, number in causes.items():
        example = next(row for row in refused if row.status.startswith(cause))
        yield f"No count for {number:,}, such as {example.image}: {example.status}."

    for flight in run.flights[:_MOST_FLIGHTS]:
        if len(run.flights) == 1:
            yield from _figures(flight)
        else:
            yield f"Flight {flight.name}, {quantity(len(flight.images), 'image')}:"
            yield from (f"  {line}" for line in _figures(flight))
    if more := run.flights[_MOST_FLIGHTS:]:
        yield f"And {quantity(len(more), 'more flight')}: see the report."
    if run.report.scale_advice:
        yield run.report.scale_advice
    if review := run.report.review:
        added, removed, checked = review.changes
        chosen = f", threshold {review.threshold:.2f}" if review.threshold else ""
        yield f"Review: {added:,} added, {removed:,} removed, {checked:,} windows checked{chosen}."
    if doubted := sum(bool(row.warnings) for row in counted):
        yield f"Warnings on {quantity(doubted, 'counted image')}: see the report."
    yield from run.notes


def _figures(flight: Flight) -> Iterator[str]:
    figures, plots = flight.figures, flight.plots
    if figures.total is not None:
        area = "" if figures.area_m2 is None else f" on {figures.area_m2:,.2f} m²"
        yield f"Total: {figures.total:,} visible panicles{area}."
    elif figures.counts:
        yield (flight.ground and flight.ground.no_total) or (
            "No total: the images have no place on the ground, so they may overlap."
        )
    else:
        yield "No image has a count."
    if density := figures.density:
        several = quantity(density.how_many, density.over.removesuffix("s"))
        over = "that ground" if density.over == "ground" else several
        best = "" if density.per_m2 is None else f"{density.per_m2:,.1f} "
        low, high = ("?" if end is None else f"{end:,.1f}" for end in (density.low, density.high))
        bounds = "" if low == high else f"({low} to {high}) "
        yield f"Density: {best}{bounds}visible panicles per m², over {over}."
    if plots:
        lacking = Counter(plot.status for plot in plots if plot.density_per_m2 is None)
        yield f"Plots: {len(plots) - lacking.total():,} of {len(plots):,} have a density."
        yield from (f"  {number:,}: {status}" for status, number in lacking.most_common(3))
