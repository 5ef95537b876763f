"""What in a run needs a person's attention, grouped by cause."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from paddycount.report.content import Report


@dataclass(frozen=True)
class Concern:
    cause: str
    kind: str  # "image" or "plot"
    is_fault: bool  # a figure is missing, not merely in doubt
    where: list[tuple[int, str]]  # row numbers and names


def find_concerns(report: Report) -> list[Concern]:
    """Images with no count, then plots, then warnings; within each, the commonest first."""
    images, plots = list(enumerate(report.images)), list(enumerate(report.plots))
    uncounted = ((r.status, n, r.image) for n, r in images if r.count is None)
    empty = ((p.status, n, p.plot) for n, p in plots if p.density_per_m2 is None)
    doubted = ((warning, n, r.image) for n, r in images for warning in r.warnings)
    shared = (
        (p.status, n, p.plot) for n, p in plots if p.density_per_m2 is not None and p.status != "ok"
    )
    return [
        *_grouped(uncounted, "image", is_fault=True),
        *_grouped(empty, "plot", is_fault=True),
        *_grouped(doubted, "image", is_fault=False),
        *_grouped(shared, "plot", is_fault=False),
    ]


def _grouped(cases: Iterable[tuple[str, int, str]], kind: str, is_fault: bool) -> list[Concern]:
    groups: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for cause, number, name in cases:
        groups[cause].append((number, name))
    concerns = [Concern(cause, kind, is_fault, where) for cause, where in groups.items()]
    return sorted(concerns, key=lambda concern: -len(concern.where))
