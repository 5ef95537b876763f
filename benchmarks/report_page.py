"""Size of report.html for a large simulated trial, and the time to write, open and drag it.

    python benchmarks/report_page.py [--plots 1000] [--dates 10]

Nothing is counted. The figures are random, and the pictures are one simulated canopy, as many and
as large as the report's budget allows. The page needs Chromium on the PATH.
"""

import argparse
import math
import shutil
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median

import numpy as np
import shapely
from playwright.sync_api import sync_playwright

from paddycount.imagery.raster import Size
from paddycount.mapping.ground import Ground, local_crs
from paddycount.plots.counts import PlotCount
from paddycount.report import budget
from paddycount.report.content import Report
from paddycount.report.page import write_report
from paddycount.results.flight import Flight
from paddycount.results.pictures import Backdrop, FlightPictures, Picture, PlotPicture
from paddycount.results.rows import ImageRow
from paddycount.simulate.scene import random_scene
from paddycount.survey.plot_pictures import COARSEST_M, LEAST_PIXELS
from paddycount.survey.previews import encode

FIRST_FLIGHT, COLUMNS, REPEATS, DRAG_STEPS = date(2024, 8, 10), 40, 5, 60
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def filling(pixels, base64_bytes):
    """A JPEG of the pixels, padded to its whole share of the page."""
    return encode(pixels, 30).ljust(int(base64_bytes * 3 / 4), b"\0")


def simulated_report(plots, dates):
    random, side = np.random.default_rng(0), math.isqrt(LEAST_PIXELS)
    scene = random_scene(1, side, 1000 * COARSEST_M)
    ranges, columns = np.divmod(np.arange(plots), COLUMNS)
    outlines = shapely.box(2.5 * columns, 3.5 * ranges, 2.5 * columns + 2, 3.5 * ranges + 3)
    west, south, east, north = shapely.total_bounds(outlines)
    field = shapely.box(west, south, east, north)
    none = np.empty(0)
    canopy = filling(np.tile(scene.pixels, (4, 4, 1)), budget.MAP_BYTES / dates)
    backdrop = Backdrop(canopy, np.array([(west, north), (east, north), (west, south)]))
    overview = Picture(canopy, Size(4 * side, 4 * side), scene.boxes)

    room = min(plots * dates, int(budget.PLOT_BYTES / budget.BYTES_PER_PIXEL / LEAST_PIXELS))
    jpeg, around = filling(scene.pixels, budget.PLOT_BYTES / room), shapely.box(-99, -99, 999, 999)
    close_up = PlotPicture(
        jpeg, Size(side, side), around, scene.boxes, scene.boxes[:0], 1.0, False, False
    )
    flights, pictures = [], []
    for number in range(dates):
        day = FIRST_FLIGHT + timedelta(5 * number)
        rows = []
        for n, count in enumerate(random.normal(1500, 200, plots).astype(int).tolist()):
            cells = f"G{n % 500}", n // 500 + 1, n // 10 + 1, ranges[n] + 1, columns[n] + 1
            keys = "genotype", "rep", "block", "range", "column"
            design = dict(zip(keys, map(str, cells), strict=True))
            figures = count, 6.0, 1.0, *[count / 6] * 3
            rows.append(PlotCount(str(1001 + n), outlines[n], design, *figures, flight=str(day)))
        name = f"{day}.tif"
        ground = Ground(
            local_crs(117, 31), none.reshape(0, 2), none, none, (name,), (field,), field
        )
        total = sum(row.count for row in rows)
        image = ImageRow(name, total, scale_source="mosaic", pictures=lambda: [overview])
        flights.append(Flight(str(day), day, [image], ground, rows))
        shown = min(plots, max(0, room - plots * (dates - 1 - number)))
        pictures.append(FlightPictures(backdrop, dict.fromkeys(range(shown), close_up)))
    return Report("A simulated trial", flights, "none", flight_pictures=lambda: pictures)


def time_page(browser, path):
    page, seconds = browser.new_page(viewport={"width": 1280, "height": 900}), {}

    def timed(name, act):
        start = time.perf_counter()
        act()
        page.evaluate(PAINTED)
        seconds[name] = time.perf_counter() - start

    def click(selector):
        return lambda: page.evaluate("css => document.querySelector(css).click()", selector)

    timed("Opening", lambda: page.goto(path.as_uri()))
    page.locator(".window").first.hover()
    timed("Zooming in", click("[data-zoom='2']"))
    timed("Zooming in again", click("[data-zoom='2']"))
    box = page.locator(".window").first.bounding_box()
    page.mouse.down()
    # Chromium hands over one move for each frame, so 17 ms is 60 frames a second.
    timed("A frame of a drag", lambda: page.mouse.move(box["x"], box["y"], steps=DRAG_STEPS))
    seconds["A frame of a drag"] /= DRAG_STEPS
    page.mouse.up()
    timed("Sorting a flight's plots", click(".plots th:nth-child(2)"))
    timed("Opening a plot's picture", click(".plots tbody a"))
    page.close()
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--plots", type=int, default=1000)
    parser.add_argument("--dates", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=REPEATS)
    parser.add_argument("--out", type=Path, help="keep report.html in this folder")
    arguments = parser.parse_args()
    report = simulated_report(arguments.plots, arguments.dates)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        path = Path(arguments.out or scratch, "report.html").absolute()
        path.parent.mkdir(parents=True, exist_ok=True)
        start = time.process_time()
        write_report(path, report)
        written_s = time.process_time() - start
        print(f"Page: {path.stat().st_size / 1e6:.1f} MB, written in {written_s:.2f} s of CPU time")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        rounds = [time_page(browser, path) for _ in range(arguments.repeats)]
    for name in rounds[0]:
        print(f"{name}: {1000 * median(one[name] for one in rounds):.0f} ms")


if __name__ == "__main__":
    main()
