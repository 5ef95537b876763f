"""The paper's experiments as runs to make, with the figures that it prints for each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from paddycount.errors import UsageError

SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class Setup:
    arch: str = "yolo11n"
    loss: str = "ciou"
    augmented: bool = True
    super_resolved: bool = False

    @property
    def seeds(self) -> tuple[int, ...]:
        return SEEDS if self in (BASELINE, FULL) else SEEDS[:1]

    def run_name(self, seed: int) -> str:
        data = "-unaugmented" * (not self.augmented) + "-sr" * self.super_resolved
        return f"{self.arch}-{self.loss}{data}-seed{seed}"


class Row(NamedTuple):
    name: str
    setup: Setup
    paper: tuple[float, ...] = ()  # in the order of its table's measures


class Table(NamedTuple):
    file: str
    title: str
    measures: tuple[str, ...]
    judged: str  # the measure whose gap from the first row gets a verdict
    rows: tuple[Row, ...]
    remark: str = ""

    @property
    def name(self) -> str:
        return self.file.removeprefix("table")


BASELINE, FULL = Setup(), Setup("cblp", "piouv2")
_DETECTION = ("precision", "recall", "map50")
TABLES = (
    Table(
        "table1",
        "Table 1: augmentation and super-resolution",
        _DETECTION,
        "map50",
        (
            Row("Neither", Setup(augmented=False), (86.0, 85.6, 91.8)),
            Row("Augmentation", BASELINE),
            Row("Super-resolution", Setup(augmented=False, super_resolved=True)),
            Row("Both", Setup(super_resolved=True), (86.3, 86.8, 92.6)),
        ),
        "The paper does not test the two apart. Here augmentation is the trainer's own.",
    ),
    Table(
        "table2",
        "Table 2: box losses, on YOLO11n",
        _DETECTION,
        "map50",
        (
            Row("CIoU", BASELINE, (86.3, 86.8, 92.6)),
            Row("GIoU", Setup(loss="giou"), (87.1, 86.9, 92.6)),
            Row("SIoU", Setup(loss="siou"), (87.1, 86.7, 93.0)),
            Row("MPDIoU", Setup(loss="mpdiou"), (87.4, 86.4, 93.0)),
            Row("Wise IoUv3", Setup(loss="wiouv3"), (87.1, 86.3, 92.8)),
            Row("Powerful IoUv2", Setup(loss="piouv2"), (87.7, 87.2, 93.2)),
        ),
    ),
    Table(
        "table3",
        "Table 3: ablation",
        (*_DETECTION, "gflops", "parameters"),
        "map50",
        (
            Row("YOLO11n", BASELINE, (86.3, 86.8, 92.6, 6.313, 2.582)),
            Row("1: CFCGLU", Setup("yolo11n+cfcglu"), (86.9, 87.6, 92.9, 6.179, 2.440)),
            Row("2: BiFPN", Setup("yolo11n+bifpn"), (88.3, 86.9, 93.2, 6.277, 1.923)),
            Row("3: LDSDH", Setup("yolo11n+ldsdh"), (88.2, 86.4, 93.2, 4.777, 2.186)),
            Row(
                "4: CFCGLU, BiFPN", Setup("yolo11n+cfcglu+bifpn"), (86.8, 86.5, 93.1, 6.143, 1.780)
            ),
            Row("5: BiFPN, LDSDH", Setup("yolo11n+bifpn+ldsdh"), (88.4, 86.3, 93.0, 4.950, 1.676)),
            Row("6: CFCGLU, BiFPN, LDSDH", Setup("cblp"), (87.2, 86.8, 93.4, 4.816, 1.534)),
            Row(
                "7: BiFPN, LDSDH, PIoUv2",
                Setup("yolo11n+bifpn+ldsdh", "piouv2"),
                (88.6, 86.7, 93.5, 4.950, 1.676),
            ),
            Row("CBLP-YOLO11n", FULL, (88.2, 87.9, 93.9, 4.816, 1.534)),
        ),
        "The paper ticks PIoUv2 alone for model 4, but prints the size of CFCGLU with BiFPN, which "
        "is run here. Its sizes with LDSDH leave out the DEConvs.",
    ),
    Table(
        "counting",
        "Counting regression",
        ("count_r2", "count_mae", "count_rmse"),
        "count_r2",
        (Row("YOLO11n", BASELINE, (0.80,)), Row("CBLP-YOLO11n", FULL, (0.86,))),
    ),
)


def chosen_tables(names: Collection[str]) -> list[Table]:
    """All of them, if none is named."""
    names = [names] if isinstance(names, str) else names
    known = [table.name for table in TABLES]
    if unknown := sorted(set(names) - set(known)):
        raise UsageError(f"Unknown table {unknown[0]!r}: use {', '.join(known)}")
    return [table for table in TABLES if table.name in (names or known)]


def runs_for(tables: Sequence[Table]) -> list[tuple[Setup, int]]:
    """Each once. The repeated ones come first, since every verdict needs their spread."""
    setups = dict.fromkeys([BASELINE, FULL, *(row.setup for t in tables for row in t.rows)])
    return [(setup, seed) for setup in setups for seed in setup.seeds]
