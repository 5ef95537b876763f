"""The report: one HTML file that works offline."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from paddycount.report.attention import find_concerns
from paddycount.report.classes import Distribution
from paddycount.report.gallery import choose_pictures
from paddycount.report.rendering import write_page
from paddycount.results.figures import headline
from paddycount.results.rows import ImageRow, Report

_WHOLLY_COVERED = 0.98


def write_report(path: Path, report: Report) -> None:
    field_map = None
    if report.ground is not None:
        from paddycount.report.field_map import draw_map  # plain photos need no GIS libraries

        field_map = draw_map(report, report.ground)
    write_page(
        path,
        "report.html",
        report=report,
        figures=headline(report),
        concerns=find_concerns(report),
        map=field_map,
        spread=(field_map and field_map.distribution) or _over_images(report.images),
        pictures=choose_pictures(report.images),
        checks=_beside_truth(report),
        noun="mosaic" if all(row.scale_source == "mosaic" for row in report.images) else "image",
        truth=report.truth,
        script=(files(__package__) / "templates/report.js").read_text(encoding="utf-8"),
    )


def _over_images(images: Sequence[ImageRow]) -> Distribution | None:
    images = [row for row in images if not row.copy_of]
    if densities := [row.density_per_m2 for row in images if row.density_per_m2 is not None]:
        return Distribution.over(densities, "panicles per m²", "images")
    counts = [row.count for row in images if row.count is not None]
    return Distribution.over(counts, "panicles in an image", "images") if counts else None


def _beside_truth(report: Report) -> dict[str, tuple[int, int]]:
    """(count, true count) by plot. Part of a plot cannot be held to its whole."""
    true = report.truth.plots if report.truth else {}
    counts = {p.plot: p.count for p in report.plots if (p.covered or 0) >= _WHOLLY_COVERED}
    return {name: (n, true[name]) for name, n in counts.items() if n is not None and name in true}
