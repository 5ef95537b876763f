"""The page in a real browser, served by the real command."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from survey.dots import NORTH, WEST, read_table, save_dots

import paddycount
from paddycount.plots.plot_map import read_plots

expect.set_options(timeout=30_000)


@contextmanager
def opened(browser, *arguments):
    """Holds the page to asking nothing of another address, and to raising no error."""
    command = [sys.executable, "-m", "paddycount", "plots", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link, trouble = server.stdout.readline().split()[1], []
            page = browser.new_page(viewport={"width": 1200, "height": 700})
            page.on("request", lambda sent: sent.url.startswith(link) or trouble.append(sent))
            page.on("console", lambda message: trouble.append(message.text))
            page.on("pageerror", lambda error: trouble.append(error))
            page.goto(link)
            expect(page.locator("#guide")).to_contain_text("Click")
            yield page
            page.close()
        finally:
            server.terminate()
    assert not trouble


def on_screen(page, x, y, width=800):
    """By where the picture is drawn, not by the page's own sums."""
    frame = page.locator(".leaflet-overview-pane img").bounding_box()
    return frame["x"] + x * frame["width"] / width, frame["y"] + y * frame["width"] / width


def drag(page, tool, start, end):
    page.click(f"[data-tool={tool}]")
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=2)
    page.mouse.up()


def save(page):
    page.click("#save")
    expect(page.locator("#saved")).to_have_text("Saved")


def test_a_grid_is_clicked_moved_undone_joined_and_saved(browser, mosaic, tmp_path):
    out, sheet = tmp_path / "trial.gpkg", tmp_path / "sheet.csv"
    sheet.write_text("plot;line\n101;<b>IR64</b>\n")
    with opened(browser, mosaic, "--out", out, "--first", "101") as page:
        for corner in ((50, 50), (700, 50), (50, 350), (650, 350)):  # in a Z
            page.mouse.click(*on_screen(page, *corner))
        for text in ("2", "3", "0,2", "0.15"):
            page.keyboard.type(text)
            page.keyboard.press("Tab")
        expect(page.locator("#size")).to_contain_text("6 plots")
        drag(page, "pan", (700, 50), (650, 50))
        expect(page.locator("#size")).to_contain_text(
            "Each plot is 0.30 m along its range and 0.20"
        )
        drag(page, "grid", (120, 100), (140, 100))
        drag(page, "range", (140, 300), (140, 330))
        drag(page, "plot", (370, 100), (380, 90))
        drag(page, "plot", (140, 100), (300, 200))
        waiting = []
        page.route("**/api/step", lambda route: waiting.append(route))
        page.keyboard.press("Control+z")
        page.set_input_files("[data-file=sheet] input", sheet)  # before the undo is answered
        expect(page.locator("[data-file=sheet] input")).to_have_value("")
        while not waiting:
            page.wait_for_timeout(20)
        waiting[0].continue_()
        expect(page.locator("#sheet-notes")).to_contain_text("Joined 1")
        page.reload()
        expect(page.locator("#saved")).to_have_text("Not saved yet")
        page.mouse.move(*on_screen(page, 140, 100))
        expect(page.locator("#legend")).to_contain_text("line <b>IR64</b>")
        save(page)

    middles = {plot.id: plot.outline.centroid for plot in read_plots(out).plots}
    pixels = {id_: ((at.x - WEST) * 500, (NORTH - at.y) * 500) for id_, at in middles.items()}
    expected = [(145, 100), (380, 90), (595, 100), (595, 330), (370, 330), (145, 330)]
    assert pixels == {str(101 + n): pytest.approx(at, abs=4) for n, at in enumerate(expected)}


def test_four_clicks_and_an_area_make_a_quadrat(browser, tmp_path):
    paddycount.count(save_dots(tmp_path / "photo.jpg", 48), run := tmp_path / "run")
    with opened(browser, run) as page:
        for corner in ((40, 40), (200, 40), (200, 160), (40, 160)):
            page.mouse.click(*on_screen(page, *corner, width=320))
        expect(page.locator("[name=area_m2]")).to_be_focused()
        page.keyboard.type("0.5")
        expect(page.locator("output")).to_have_text("12 panicles, 24.0 per m²")
        save(page)
    assert read_table(run / "plots.csv")[0]["density_per_m2"] == "24.0"
