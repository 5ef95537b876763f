"""Runs' figures into the paper's tables, with a verdict on each gap, as CSV and Markdown."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from paddycount.experiments.paper import BASELINE, FULL, SEEDS, Setup, Table
from paddycount.files import replacing
from paddycount.tables import Cell, write_csv

PAGE_FILE = "tables.md"
Figures = Mapping[str, float | None]
Results = Mapping[str, Figures]  # by run name


class Measure(NamedTuple):
    column: str
    title: str
    factor: float  # into the paper's units
    decimals: int


_MEASURES = {
    "precision": Measure("precision_percent", "Precision, %", 100, 1),
    "recall": Measure("recall_percent", "Recall, %", 100, 1),
    "map50": Measure("map50_percent", "mAP@0.5, %", 100, 1),
    "gflops": Measure("gflops", "GFLOPs", 1, 3),
    "parameters": Measure("parameters_m", "Parameters, M", 1e-6, 3),
    "count_r2": Measure("count_r2", "R²", 1, 2),
    "count_mae": Measure("count_mae", "MAE", 1, 1),
    "count_rmse": Measure("count_rmse", "RMSE", 1, 1),
}


def write_tables(
    out: Path, tables: Sequence[Table], results: Results, setting: Sequence[str]
) -> None:
    """`setting` is the paragraphs that say what was run."""
    columns = dict.fromkeys(name for figures in results.values() for name in figures)
    rows = [[name, *map(figures.get, columns)] for name, figures in results.items()]
    write_csv(out / "runs.csv", ["run", *columns], rows)
    parts = [
        "# The paper's experiments",
        *setting,
        *{
            f"Super-resolution replaces {figures['super_resolved_images']:,} training images."
            for figures in results.values()
            if "super_resolved_images" in figures
        },
        "The paper's figures are in brackets. They come from other data: compare gaps, not levels. "
        "A row with several seeds gives their mean. The gap is from the table's first row, and is "
        "undecided unless it exceeds the spread: the wider range, over three seeds, of YOLO11n "
        "and of CBLP-YOLO11n.",
    ]
    for table in tables:
        judged = table_rows(table, results)
        write_csv(out / f"{table.file}.csv", list(judged[0]), judged)
        parts += [f"## {table.title}", _markdown(table, judged), table.remark]
    with replacing(out / PAGE_FILE) as partial:
        partial.write_text("\n\n".join(filter(None, parts)) + "\n", "utf-8")


def table_rows(table: Table, results: Results) -> list[dict[str, Cell]]:
    decimals = _MEASURES[table.judged].decimals
    repeats = [_values(results, setup, table.judged) for setup in (BASELINE, FULL)]
    spread = None
    if all(len(values) == len(SEEDS) for values in repeats):
        spread = round(max(max(values) - min(values) for values in repeats), decimals)
    reference = _values(results, table.rows[0].setup, table.judged)

    rows: list[dict[str, Cell]] = []
    for name, setup, paper in table.rows:
        seeds = sum(setup.run_name(seed) in results for seed in setup.seeds)
        row: dict[str, Cell] = {"row": name, "seeds": seeds}
        for key, printed in zip_longest(table.measures, paper):
            measure, values = _MEASURES[key], _values(results, setup, key)
            row[measure.column] = round(fmean(values), measure.decimals) if values else None
            row[f"paper_{measure.column}"] = printed
        gap = None
        if rows and reference and (values := _values(results, setup, table.judged)):
            gap = round(fmean(values) - fmean(reference), decimals) or 0.0  # never −0.0
        verdict = "not run" if not seeds else _verdict(gap, spread) if rows else "reference"
        rows.append(row | {"gap": gap, "spread": spread, "verdict": verdict})
    return rows


def _values(results: Results, setup: Setup, key: str) -> list[float]:
    values = (results.get(setup.run_name(seed), {}).get(key) for seed in setup.seeds)
    return [value * _MEASURES[key].factor for value in values if value is not None]


def _verdict(gap: float | None, spread: float | None) -> str:
    if gap is None or spread is None or abs(gap) <= spread:
        return "undecided"
    return "better" if gap > 0 else "worse"


def _markdown(table: Table, rows: Sequence[Mapping[str, Cell]]) -> str:
    measures, judged = [_MEASURES[key] for key in table.measures], _MEASURES[table.judged]

    def figure(value: Cell, measure: Measure, sign: str = "") -> str:
        return "–" if value is None else f"{value:{sign}.{measure.decimals}f}"

    def beside_paper(row: Mapping[str, Cell], measure: Measure) -> str:
        ours, printed = figure(row[measure.column], measure), row[f"paper_{measure.column}"]
        return ours if printed is None else f"{ours} ({figure(printed, measure)})"

    lines = [["", "Seeds", *(m.title for m in measures), "Gap", "Spread", "Verdict"]]
    lines.append(["---", *["--:"] * (len(measures) + 3), "---"])
    for row in rows:
        figures = [beside_paper(row, measure) for measure in measures]
        gaps = figure(row["gap"], judged, "+"), figure(row["spread"], judged)
        lines.append([str(row["row"]), str(row["seeds"]), *figures, *gaps, str(row["verdict"])])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
