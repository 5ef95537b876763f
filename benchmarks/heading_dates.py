"""Heading dates on the rice-season plots, against the growth stages that their authors gave.

    python benchmarks/heading_dates.py ../shared/data/rice-season

The folder holds `train/` and `val/`, with files named PLOT_YYYYMMDD_STAGE.jpg. The authors label
a stage that lasts one to three weeks, not a day, so two offsets are printed: from its first flight
(known only where an earlier flight is `jointing`) and from its middle. Positive is later.
"""

import argparse
import tempfile
from collections import defaultdict
from datetime import date
from pathlib import Path
from statistics import fmean

import paddycount
from paddycount.agronomy.curves import PlotSeason
from paddycount.tables import write_csv

GSD_MM = 4.0  # estimated from the row spacing; the files have no tags


def measure(images: Path, out: Path, model: str | None) -> None:
    stages: dict[str, dict[date, str]] = defaultdict(dict)
    rows = []
    for image in sorted(images.glob("*.jpg")):
        plot, day, stage = image.stem.split("_")
        stages[plot][date.fromisoformat(day)] = stage
        rows.append([image.name, plot, day])
    paddycount.count([images], out / "run", model=model, gsd=GSD_MM)
    write_csv(out / "sheet.csv", ["image", "plot", "date"], rows)
    season = paddycount.track_season([out / "run"], sheet=out / "sheet.csv")
    paddycount.write_season(season, out)

    print(f"\n{images.name}\n")
    print(
        "| Plot | Authors' heading stage | Heading date | Days from its start | From its middle |"
    )
    print("|---|---|---|---|---|")
    offsets = [print_plot(plot, stages[plot.plot]) for plot in season.plots]
    ends = (f"{plot.plot} {plot.final_share:.0%}" for plot in season.plots if plot.plateau)
    print(f"\nLast count, as a share of the plateau: {', '.join(ends)}")
    for name, column in zip(("start", "middle"), zip(*offsets, strict=True), strict=True):
        if known := [days for days in column if days is not None]:
            print(
                f"From the stage's {name}: mean {fmean(known):+.1f} days, mean absolute "
                f"{fmean(map(abs, known)):.1f}, in {len(known)} of {len(column)} plots"
            )


def print_plot(plot: PlotSeason, stages: dict[date, str]) -> tuple[float | None, float | None]:
    heading = [day for day, stage in stages.items() if stage == "heading"]
    first, last = min(heading), max(heading)
    start_is_seen = min(stages) < first
    from_start = from_middle = None
    if plot.heading_date:
        days = (plot.heading_date - first).days
        from_start, from_middle = days if start_is_seen else None, days - (last - first).days / 2
    stage = f"{'' if start_is_seen else 'by '}{first} to {last}"
    offsets = ["" if days is None else f"{days:+g}" for days in (from_start, from_middle)]
    print(f"| {plot.plot} | {stage} | {plot.heading_date or plot.status} | {' | '.join(offsets)} |")
    return from_start, from_middle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the rice-season folder")
    parser.add_argument("--model", help="a model's name or file (default: the shipped one)")
    parser.add_argument("--splits", nargs="+", default=["train", "val"])
    parser.add_argument("--out", type=Path, help="keep the runs and the pages of curves here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for split in arguments.splits:
            measure(arguments.data / split, Path(arguments.out or scratch, split), arguments.model)


if __name__ == "__main__":
    main()
