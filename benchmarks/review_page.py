"""How soon the review shows 1,000 plots on 10 dates, and how smoothly it is dragged and edited.

    python benchmarks/review_page.py [DATES]

Nothing is counted: each date is one simulated 16,000 × 16,000 px mosaic, with 720,000 random boxes
of which two thirds pass the threshold. Chromium must be on the PATH. It runs headless, with no GPU.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
import shapely
from layout_page import DRAG, write_mosaic
from measuring import COMMAND
from playwright.sync_api import sync_playwright
from pyproj import CRS

from paddycount.boxes import Detections
from paddycount.imagery.camera import Camera
from paddycount.imagery.mosaic import open_mosaic
from paddycount.imagery.raster import Window
from paddycount.mapping.scale import ScaleOptions
from paddycount.plots.plot_map import Plot, PlotMap
from paddycount.survey.counting import mosaic_stamp
from paddycount.survey.previews import encode
from paddycount.survey.records import (
    Finding,
    MosaicFacts,
    Preview,
    Result,
    RunImage,
    RunSettings,
    Survey,
)
from paddycount.survey.store import Store

BOXES_PER_PLOT, MIDDLE = 720, (490, 400)


def write_run(folder, dates):
    first, rng = write_mosaic(folder / "mosaic.tif"), np.random.default_rng(0)
    with open_mosaic(first) as mosaic:
        size, extent, overview = mosaic.size, mosaic.extent(), encode(mosaic.thumbnail())
    corners = np.column_stack(np.divmod(np.arange(1000), 25)) * (400, 640) + 20
    ends = [extent.locate(at, extent.crs) for at in (corners, np.add(corners, (350, 580)))]
    outlines = shapely.box(*np.hstack(ends).T)
    plots = PlotMap(CRS(extent.crs), [Plot(str(1001 + n), o, {}) for n, o in enumerate(outlines)])
    paths = [folder / f"2024-08-{10 + day}.tif" for day in range(dates)]
    for path in paths:
        path.hardlink_to(first)
    (folder / "run").mkdir()
    with Store(folder / "run") as store:
        images = []
        for path in paths:
            stamp = mosaic_stamp(path)
            middles = corners.repeat(BOXES_PER_PLOT, 0)
            middles = middles + rng.uniform((-8, -8), (358, 588), middles.shape)
            boxes = np.hstack([middles - 7, middles + 7], dtype=np.float32)
            found = Detections(boxes, rng.uniform(0.15, 0.6, len(boxes)).astype(np.float32))
            facts = MosaicFacts(4.0, [], asdict(extent), stamp)
            result = Result(stamp, Camera(size), 2.0, mosaic=facts)
            previews = [Preview(overview, Window(0, 0, *size))]
            store.save("none", path, stamp, Finding(result, found, previews))
            images.append(RunImage(path.name, path, result))
        settings = RunSettings([str(folder)], "none", "none", {}, 0.3, ScaleOptions(), "plots")
        store.save_survey(Survey(settings, images, plots))
    return folder / "run"


def measure(page, link):
    def timed(what, act, selector, text):
        start = time.perf_counter()
        act()
        page.wait_for_function(
            "([where, text]) => new RegExp(text).test(document.querySelector(where).textContent)",
            arg=[selector, text],
        )
        print(f"{what}: {time.perf_counter() - start:.2f} s")

    def drag(what):
        page.wait_for_function("() => [...document.images].every((image) => image.complete)")
        page.mouse.move(*MIDDLE)
        page.mouse.down()
        usual, slow = np.percentile(page.evaluate(DRAG, MIDDLE), [50, 95])
        page.mouse.up()
        print(f"Dragging {what}: {usual:.0f} ms a frame, and {slow:.0f} at the 95th percentile")

    def find(plot):
        page.fill("#search", plot)
        page.keyboard.press("Enter")

    timed("Page open, with its boxes", lambda: page.goto(link), "#count", r"\d")
    timed("Then its plots", lambda: None, "#plot-hint", "1,000 plots")
    drag("the whole trial")
    timed("Going to a plot", lambda: find("1500"), "#plots", "^1500")
    drag("one plot")
    count = int(page.inner_text("#count").replace(",", ""))
    page.keyboard.press("d")
    page.mouse.move(*MIDDLE)
    page.mouse.down()
    page.mouse.move(MIDDLE[0] + 20, MIDDLE[1] + 20)
    timed("Adding a box", page.mouse.up, "#count", f"{count + 1:,}")


def main(dates=10):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        command = [COMMAND, "review", write_run(Path(folder), int(dates)), "--no-browser"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 760})
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                link = server.stdout.readline().split()[1]
                print(f"Command to link: {time.perf_counter() - start:.2f} s")
                measure(page, link)
            finally:
                server.kill()  # or it would write the tables of seven million boxes


if __name__ == "__main__":
    main(*sys.argv[1:])
