"""Time of `season` on a large simulated trial, and of opening and sorting its page.

    python benchmarks/season.py [--plots 1000] [--dates 10]

The plots' figures are simulated and stored as a run, with no imagery: an alpha design of two
replicates in blocks of ten. The page needs Chromium on the PATH.
"""

import argparse
import shutil
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import numpy as np
from measuring import COMMAND, measure
from playwright.sync_api import sync_playwright

from paddycount.agronomy.counted import FlightCounts, Observation, RunCounts
from paddycount.survey.derived import store_counts

FACTORS = ["--spikelets=110", "--filled=0.85", "--grain-weight=24.5", "--visible-share=0.8"]
FIRST_FLIGHT, AREA_M2, COLUMNS, REPEATS = date(2024, 8, 10), 6.0, 40, 5


def simulated_run(folder: Path, plots: int, dates: int) -> RunCounts:
    random, entries = np.random.default_rng(0), plots // 2
    entry = np.concatenate([random.permutation(entries), random.permutation(entries)])
    ranges, columns = np.divmod(np.arange(len(entry)), COLUMNS)
    fertility = 20 * np.sin(ranges / 4) + 15 * np.cos(columns / 6)
    plateau = random.normal(260, 30, entries)[entry] + fertility + random.normal(0, 15, len(entry))
    heading = random.normal(16, 3, entries)[entry] + random.normal(0, 1, len(entry))
    has_lodged = random.random(len(entry)) < 0.03
    names = [str(1001 + n) for n in range(len(entry))]

    flights = []
    for day in np.linspace(0, 45, dates).round():
        standing = np.where(has_lodged & (day > 35), 0.45, 1)
        density = plateau * standing / (1 + np.exp((heading - day) / 2))
        counts = random.poisson(density * AREA_M2).tolist()
        seen = [
            Observation(name, count, AREA_M2, *[round(count / AREA_M2, 2)] * 3)
            for name, count in zip(names, counts, strict=True)
        ]
        flown = FIRST_FLIGHT + timedelta(day)
        flights.append(FlightCounts(str(flown), flown, [Observation(f"{flown}.tif", 0)], seen))

    design, outlines = {}, {}
    for n, name in enumerate(names):
        cells = f"G{entry[n]}", n // entries + 1, n // 10 + 1, ranges[n] + 1, columns[n] + 1
        keys = "genotype", "rep", "block", "range", "column"
        design[name] = dict(zip(keys, map(str, cells), strict=True)) | {"sowing_date": "2024-06-01"}
        x, y = 2.5 * int(columns[n]), 3.5 * int(ranges[n])
        outlines[name] = [(x, y), (x + 2, y), (x + 2, y + 3), (x, y + 3)]
    return RunCounts(folder, flights, "none", design=design, outlines=outlines, is_simulated=True)


def time_page(path: Path) -> None:
    painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
    opening, sorting = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(REPEATS):
            page = browser.new_page()
            start = time.perf_counter()
            page.goto(path.as_uri())
            page.evaluate(painted)
            opening.append((opened := time.perf_counter()) - start)
            page.evaluate(f"document.querySelector('#ranking th.text').click(); {painted}")
            sorting.append(time.perf_counter() - opened)
            page.close()
    size = f"{path.stat().st_size / 1e6:.1f} MB"
    print(f"Page: {size}, opens in {median(opening):.2f} s, sorts in {median(sorting):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--plots", type=int, default=1000)
    parser.add_argument("--dates", type=int, default=10)
    parser.add_argument("--out", type=Path, help="keep the run and the results here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(arguments.out or scratch).absolute()
        store_counts(simulated_run(folder / "run", arguments.plots, arguments.dates))
        call = COMMAND, "season", folder / "run", "--out", folder / "season", *FACTORS
        runs = [measure(*call) for _ in range(REPEATS)]
        print(runs[0].output)
        seconds = median(run.seconds for run in runs)
        print(f"season: {seconds:.2f} s (median of {REPEATS}), {runs[0].peak_mb:.0f} MB")
        time_page(folder / "season" / "season.html")


if __name__ == "__main__":
    main()
