"""What in a run needs a person's attention, grouped by cause."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from paddycount.report.content import Report

_COPY = "an exact copy of another image, and so left out of every figure"


@dataclass
class Concern:
    cause: str
    kind: str  # "image" or "plot"
    is_fault: bool  # a figure is missing, not merely in doubt
    where: list[tuple[int, str]] = field(default_factory=list)  # row numbers and names
    varies: bool = False  # `cause` has the numbers of the first


def find_concerns(report: Report) -> list[Concern]:
    """Images with no count, then plots, then warnings; within each, the commonest first."""
    images, plots = list(enumerate(report.images)), list(enumerate(report.plots))
    uncounted = ((r.status, n, r.image) for n, r in images if r.count is None)
    name = "{0.plot}" if len(report.flights) == 1 else "{0.plot} ({0.flight})"
    empty = ((p.status, n, name.format(p)) for n, p in plots if p.density_per_m2 is None)
    doubted = ((warning, n, r.image) for n, r in images for warning in r.warnings)
    copies = ((_COPY, n, r.image) for n, r in images if r.copy_of)
    shared = (
        (p.status, n, name.format(p))
        for n, p in plots
        if p.density_per_m2 is not None and p.status != "ok"
    )
    return [
        *_grouped(uncounted, "image", is_fault=True),
        *_grouped(empty, "plot", is_fault=True),
        *_grouped(doubted, "image", is_fault=False),
        *_grouped(shared, "plot", is_fault=False),
        *_grouped(copies, "image", is_fault=False),
    ]


def _grouped(cases: Iterable[tuple[str, int, str]], kind: str, is_fault: bool) -> list[Concern]:
    """Causes that differ only in their numbers are one, or a flight would give hundreds."""
    groups: dict[str, Concern] = {}
    for cause, number, name in cases:
        concern = groups.setdefault(re.sub(r"\d+", "", cause), Concern(cause, kind, is_fault))
        concern.where.append((number, name))
        concern.varies |= cause != concern.cause
    return sorted(groups.values(), key=lambda concern: -len(concern.where))
