"""The report: one HTML file that works offline."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from paddycount.corrections.trust import FEWEST_WINDOWS
from paddycount.report.attention import find_concerns
from paddycount.report.budget import MOST_IMAGE_BYTES, PICTURE_BYTES
from paddycount.report.classes import PER_M2, Classes, Distribution
from paddycount.report.content import Report
from paddycount.report.gallery import choose_pictures
from paddycount.report.map_labels import WIDTHS_PX
from paddycount.report.model_card import read_card
from paddycount.report.rendering import write_page
from paddycount.results.flight import Flight
from paddycount.results.pictures import FlightPictures
from paddycount.results.rows import ImageRow

if TYPE_CHECKING:
    from paddycount.report.field_map import FieldMap
    from paddycount.report.plot_gallery import EmbeddedPlot

MOST_ROWS_BUILT = 2000  # with more plots than this, a folded flight is built when it is opened
_WHOLLY_COVERED = 0.98


@dataclass(frozen=True)
class Charts:
    """What the page draws of one flight."""

    flight: Flight
    first_plot: int  # the row of plots.csv at which its plots start
    map: FieldMap | None
    spread: Distribution | None
    truth: Mapping[str, int]  # true counts, by plot

    @property
    def checks(self) -> dict[str, tuple[int, int]]:
        """Counts and true counts, by plot. Part of a plot cannot be held to its whole."""
        return {
            plot.plot: (plot.count, self.truth[plot.plot])
            for plot in self.flight.plots
            if plot.plot in self.truth
            and plot.count is not None
            and (plot.covered or 0) >= _WHOLLY_COVERED
        }


def write_report(path: Path, report: Report) -> None:
    pictures = report.flight_pictures() or [FlightPictures()] * len(report.flights)
    charts = list(_charts(report, pictures))
    plot_pictures = _plot_pictures(charts, pictures) if report.plots else {}
    spent = sum(picture.length for picture in plot_pictures.values())
    spent += sum(len(of.map.backdrop.data) for of in charts if of.map and of.map.backdrop)
    write_page(
        path,
        "report.html",
        report=report,
        charts=charts,
        concerns=find_concerns(report),
        pictures=choose_pictures(report.images, min(MOST_IMAGE_BYTES, PICTURE_BYTES - spent)),
        plot_pictures=plot_pictures,
        noun="mosaic" if all(row.scale_source == "mosaic" for row in report.images) else "image",
        truth=report.truth,
        card=read_card(report.model_card),
        most_rows_built=MOST_ROWS_BUILT,
        label_widths=WIDTHS_PX,
        windows_needed=FEWEST_WINDOWS,
    )


def _charts(report: Report, pictures: Sequence[FlightPictures]) -> Iterator[Charts]:
    image_rows = {row.image: number for number, row in enumerate(report.images)}
    # All flights share their colours, so that their maps can be compared.
    densities = [plot.density_per_m2 for plot in report.plots if plot.density_per_m2 is not None]
    classes = Classes.spanning(densities) if densities else None
    first_rows = accumulate((len(flight.plots) for flight in report.flights), initial=0)
    for flight, own, first_plot in zip(report.flights, pictures, first_rows, strict=False):
        values = [plot.density_per_m2 for plot in flight.plots if plot.density_per_m2 is not None]
        spread = Distribution(values, PER_M2, "plots", classes) if classes and values else None
        field_map = None
        if flight.ground is not None:
            from paddycount.report.field_map import draw_map  # plain photos need no GIS libraries

            field_map = draw_map(flight, first_plot, image_rows, spread, own.backdrop)
        spread = spread or (field_map and field_map.distribution) or _over_images(flight.images)
        yield Charts(flight, first_plot, field_map, spread, _true_counts(report, flight))


def _plot_pictures(
    charts: Sequence[Charts], pictures: Sequence[FlightPictures]
) -> dict[int, EmbeddedPlot]:
    from paddycount.report.plot_gallery import embed_plots

    return embed_plots(
        (of.first_plot + row, picture)
        for of, own in zip(charts[::-1], pictures[::-1], strict=True)
        for row, picture in own.plots.items()
    )


def _over_images(images: Sequence[ImageRow]) -> Distribution | None:
    images = [row for row in images if not row.copy_of]
    if densities := [row.density_per_m2 for row in images if row.density_per_m2 is not None]:
        return Distribution.over(densities, PER_M2, "images")
    counts = [row.count for row in images if row.count is not None]
    return Distribution.over(counts, "panicles in an image", "images") if counts else None


def _true_counts(report: Report, flight: Flight) -> Mapping[str, int]:
    if (truth := report.truth) is None:
        return {}
    return truth.plots if flight is report.flights[-1] else truth.earlier.get(flight.name, {})
