"""How soon the page of `paddycount plots` shows 1,000 plots, and how smoothly they are dragged.

    python benchmarks/layout_page.py [MOSAIC]

With no mosaic, it makes one of 16,000 × 16,000 px with overviews. Chromium must be on the PATH. It
runs headless, so it draws with no GPU.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio
from measuring import COMMAND
from playwright.sync_api import expect, sync_playwright
from rasterio.windows import Window

SIDE_PX, BLOCK_PX = 16_000, 2_000
CORNERS = [(190, 150), (760, 160), (750, 690), (180, 680)]  # on the screen
# One move of the pointer in each frame, as a mouse gives. Returns each frame's milliseconds.
DRAG = """async ([x, y]) => {
  const times = [];
  for (let n = 0; n < 90; n++) {
    const at = { clientX: x + 40 * Math.sin(n / 9), clientY: y + n / 3, buttons: 1, bubbles: true };
    const map = document.getElementById("map");
    map.dispatchEvent(new PointerEvent("pointermove", at));
    map.dispatchEvent(new MouseEvent("mousemove", at));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, n) => time - times[n]);
}"""


def write_mosaic(path):
    rng = np.random.default_rng(0)
    block = rng.integers(30, 160, (3, BLOCK_PX // 8, BLOCK_PX // 8), np.uint8)
    block = block.repeat(8, axis=1).repeat(8, axis=2)
    place = "EPSG:32650", rasterio.Affine(0.004, 0, 660_000, 0, -0.004, 3_530_000)
    layout = {"tiled": True, "compress": "jpeg", "photometric": "ycbcr"}
    with rasterio.open(path, "w", "GTiff", SIDE_PX, SIDE_PX, 3, *place, "uint8", **layout) as file:
        for row, column in np.ndindex(SIDE_PX // BLOCK_PX, SIDE_PX // BLOCK_PX):
            file.write(block, window=Window(column * BLOCK_PX, row * BLOCK_PX, BLOCK_PX, BLOCK_PX))
        file.build_overviews([2, 4, 8, 16, 32])
    return path


def measure(browser, link):
    page = browser.new_page(viewport={"width": 1280, "height": 760})
    page.goto(link)
    expect(page.locator("#guide")).to_contain_text("Click")
    for corner in CORNERS:
        page.mouse.click(*corner)
    expect(page.locator("#size")).to_contain_text("1,000 plots")

    page = browser.new_page(viewport={"width": 1280, "height": 760})  # with nothing in its cache
    start = time.perf_counter()
    page.goto(link)
    page.wait_for_function(
        """() => document.getElementById("size").textContent.includes("1,000") &&
        [...document.images].every((image) => image.complete)"""
    )
    print(f"Page open, with its plots and tiles: {time.perf_counter() - start:.2f} s")
    for tool, at in (("pan", CORNERS[0]), ("grid", (470, 420)), ("range", (476, 440))):
        page.click(f"[data-tool={tool}]")
        page.mouse.move(*at)
        page.mouse.down()
        frames_ms = page.evaluate(DRAG, at)
        page.mouse.up()
        expect(page.locator("#saved")).to_have_text("Not saved yet")
        usual, slow = np.percentile(frames_ms, [50, 95])
        what = "corner" if tool == "pan" else tool
        print(f"Dragging a {what}: {usual:.0f} ms a frame, and {slow:.0f} at the 95th percentile")
    start = time.perf_counter()
    page.click("#save")
    page.wait_for_function('() => document.getElementById("saved").textContent === "Saved"')
    print(f"Saving: {time.perf_counter() - start:.2f} s")


def main(mosaic=None):
    expect.set_options(timeout=60_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        mosaic = mosaic or write_mosaic(Path(folder, "mosaic.tif"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        options = "--ranges 25 --columns 40 --range-alley 0.2 --column-alley 0.1 --no-browser"
        command = [COMMAND, "plots", mosaic, "--out", Path(folder, "trial.gpkg"), *options.split()]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                link = server.stdout.readline().split()[1]
                print(f"Command to link: {time.perf_counter() - start:.2f} s")
                measure(browser, link)
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
