"""The report: one HTML file that works offline."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from paddycount import __version__
from paddycount.files import replacing
from paddycount.report.attention import find_concerns
from paddycount.report.classes import Distribution, round_step_above
from paddycount.report.content import ImageRow, Report
from paddycount.report.figures import headline
from paddycount.report.gallery import choose_pictures

_WHOLLY_COVERED = 0.98


def write_report(path: Path, report: Report) -> None:
    field_map = None
    if report.ground is not None:
        from paddycount.report.field_map import draw_map  # plain photos need no GIS libraries

        field_map = draw_map(report, report.ground)
    assets = files(__package__) / "templates"
    page = _templates.get_template("report.html").stream(
        report=report,
        figures=headline(report),
        concerns=find_concerns(report),
        map=field_map,
        spread=(field_map and field_map.distribution) or _over_images(report.images),
        pictures=choose_pictures(report.images),
        checks=_beside_truth(report),
        noun="mosaic" if all(row.scale_source == "mosaic" for row in report.images) else "image",
        style=(assets / "report.css").read_text(encoding="utf-8"),
        script=(assets / "report.js").read_text(encoding="utf-8"),
        version=__version__,
    )
    with replacing(path) as partial, partial.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


def _over_images(images: Sequence[ImageRow]) -> Distribution | None:
    images = [row for row in images if not row.copy_of]
    if densities := [row.density_per_m2 for row in images if row.density_per_m2 is not None]:
        return Distribution.over(densities, "panicles per m²", "images")
    counts = [row.count for row in images if row.count is not None]
    return Distribution.over(counts, "panicles in an image", "images") if counts else None


def _beside_truth(report: Report) -> dict[str, tuple[int, int]]:
    """(count, true count) by plot, or else by image. Part of a plot cannot be held to its whole."""
    if report.truth is None:
        return {}
    if report.truth.plots:
        true = report.truth.plots
        counts = {p.plot: p.count for p in report.plots if (p.covered or 0) >= _WHOLLY_COVERED}
    else:
        true, counts = report.truth.images, {row.image: row.count for row in report.images}
    return {name: (n, true[name]) for name, n in counts.items() if n is not None and name in true}


def _number(value: float | None, decimals: int = 0) -> str:
    return "" if value is None else f"{value:,.{decimals}f}"


def _error(count: int | None, true: int | None) -> str:
    return "" if count is None or not true else _percent(count / true - 1, "+")


def _percent(share: float, sign: str = "") -> str:
    return f"{share:{sign}.1%}".replace("-", "−")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("paddycount.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    number=_number,
    error=_error,
    percent=_percent,
    counted=_counted,
    round_step=round_step_above,
    sentence=lambda text: text[:1].upper() + text[1:],
)
