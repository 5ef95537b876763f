"""Remake demo.png from a demo's pages: python docs/demo_picture.py DEMO_FOLDER

It needs Chromium on the PATH.
"""

import base64
import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

SHEET = """<!doctype html>
<body style="margin: 0; padding: 16px; width: 1100px; background: #f6f7f3; font: 17px system-ui">
<style>p { margin: 0 0 6px; color: #1d6b4f; font-weight: 600 } img { display: block }</style>
<div style="display: flex; justify-content: space-between; margin-bottom: 16px">
  <div><p>1. A simulated trial's plots, on each flight</p><img height="384" src="%s"></div>
  <div><p>2. Each plot's panicles</p><img height="384" src="%s"></div>
</div>
<p>3. The season's ranking, beside the simulator's truth</p><img width="1100" src="%s">
"""


def main():
    folder = Path(sys.argv[1]).absolute()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 730, "height": 900})
        page.goto((folder / "report.html").as_uri())
        shots = [page.locator(".map .window").first.screenshot()]
        page.locator(".plots tbody a").nth(4).click()
        page.locator("#viewer img").evaluate("image => image.decode()")
        shots.append(page.locator("#viewer .picture").screenshot())
        page.set_viewport_size({"width": 1148, "height": 900})
        page.goto((folder / "season" / "season.html").as_uri())
        page.add_style_tag(content="#precision, #precision + p { display: none }")
        shots.append(page.locator("#ranking").screenshot())
        urls = (f"data:image/png;base64,{base64.b64encode(shot).decode()}" for shot in shots)
        page.goto("about:blank")
        page.set_content(SHEET % tuple(urls))
        sheet = Image.open(io.BytesIO(page.locator("body").screenshot())).convert("RGB")
    sheet.quantize(method=Image.Quantize.FASTOCTREE).save(Path(__file__).with_name("demo.png"))


if __name__ == "__main__":
    main()
