"""The report: one HTML file that works offline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from paddycount.report.attention import find_concerns
from paddycount.report.classes import Distribution
from paddycount.report.content import Report
from paddycount.report.gallery import choose_pictures
from paddycount.report.rendering import write_page
from paddycount.results.flight import Flight
from paddycount.results.rows import ImageRow, Truth

if TYPE_CHECKING:
    from paddycount.report.field_map import FieldMap

_WHOLLY_COVERED = 0.98


@dataclass(frozen=True)
class Charts:
    """What the page draws of one flight."""

    flight: Flight
    first_plot: int  # its row in the table of all flights' plots
    map: FieldMap | None
    spread: Distribution | None
    checks: dict[str, tuple[int, int]]  # (count, true count) by plot


def write_report(path: Path, report: Report) -> None:
    write_page(
        path,
        "report.html",
        report=report,
        charts=list(_charts(report)),
        concerns=find_concerns(report),
        pictures=choose_pictures(report.images),
        noun="mosaic" if all(row.scale_source == "mosaic" for row in report.images) else "image",
        truth=report.truth,
    )


def _charts(report: Report) -> Iterator[Charts]:
    image_rows = {row.image: number for number, row in enumerate(report.images)}
    truth = report.truth if len(report.flights) == 1 else None
    first_plot = 0
    for flight in report.flights:
        field_map = None
        if flight.ground is not None:
            from paddycount.report.field_map import draw_map  # plain photos need no GIS libraries

            field_map = draw_map(flight, first_plot, image_rows)
        spread = (field_map and field_map.distribution) or _over_images(flight.images)
        yield Charts(flight, first_plot, field_map, spread, _beside_truth(flight, truth))
        first_plot += len(flight.plots)


def _over_images(images: Sequence[ImageRow]) -> Distribution | None:
    images = [row for row in images if not row.copy_of]
    if densities := [row.density_per_m2 for row in images if row.density_per_m2 is not None]:
        return Distribution.over(densities, "panicles per m²", "images")
    counts = [row.count for row in images if row.count is not None]
    return Distribution.over(counts, "panicles in an image", "images") if counts else None


def _beside_truth(flight: Flight, truth: Truth | None) -> dict[str, tuple[int, int]]:
    """Part of a plot cannot be held to its whole."""
    true = truth.plots if truth else {}
    counts = {p.plot: p.count for p in flight.plots if (p.covered or 0) >= _WHOLLY_COVERED}
    return {name: (n, true[name]) for name, n in counts.items() if n is not None and name in true}
