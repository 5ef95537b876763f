"""Plots in the review: the page's figures are those of plots.csv, before and after an edit."""

import json

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect
from pyproj import Transformer
from review.field import field
from review.screen import on_screen, saved
from survey.dots import save_mosaic
from survey.trials import FOCAL_PX, fly, write_plots

import paddycount
from paddycount.plots.quadrats import Quadrat
from paddycount.survey.results import read_run, set_plots


def brightest_at(page, x, y):
    """The overlay's colour and opacity, within two pixels of a point of the image."""
    read = """([x, y]) => {
        const canvas = document.querySelector("#map canvas"), box = canvas.getBoundingClientRect();
        return [...canvas.getContext("2d").getImageData(x - box.x - 2, y - box.y - 2, 5, 5).data];
    }"""
    return max(np.reshape(page.evaluate(read, on_screen(page, x, y)), (-1, 4)).tolist(), key=sum)


def test_plots_on_the_mosaics_of_two_flights(open_review, open_page, serve, tmp_path):
    (tmp_path / "flights").mkdir()
    save_mosaic(tmp_path / "flights/2024-08-20.tif", field())
    early = field()
    early[:64] = early[0, 0]
    save_mosaic(tmp_path / "flights/2024-08-10.tif", early)
    rectangles_m = {"101": (0, 0, 0.384, 0.512), "<b>102": (0.512, 0, 1.024, 0.512)}
    plots = write_plots(tmp_path / "p.geojson", **rectangles_m, far=(9, 9, 10, 10))
    paddycount.count(tmp_path / "flights", tmp_path / "run", plots=plots, align=False)
    page = open_page(serve(open_review(tmp_path / "run").session), may_fail=True)
    listed = page.locator("#plots li")
    expect(listed).to_have_text(["<b>102 8 panicles · 30 per m²", "101 6 panicles · 30 per m²"])
    expect(page.locator("#sum")).to_contain_text("Flight 2024-08-10")

    page.mouse.click(*on_screen(page, 224, 96))
    expect(page.locator("#plot-hint")).to_contain_text("counts for no plot")
    page.mouse.click(*on_screen(page, 160, 96))
    expect(page.locator("#plot-hint")).to_have_text("This box counts for plot 101.")
    magenta, orange, faint_grey = (255, 79, 216, 255), (255, 164, 54, 255), (185, 194, 204, 170)
    for at, colour in (((150, 160), magenta), ((192, 200), orange), ((214, 160), faint_grey)):
        assert brightest_at(page, *at) == pytest.approx(colour, abs=40)

    page.route("**/images/*/plots", lambda route: None)  # the page does not wait for the server
    for x in (160, 224):
        page.mouse.click(*on_screen(page, x, 96), button="right")
    saved(page, 58)
    expect(listed.last).to_contain_text("101 5 panicles")
    assert read_run(tmp_path / "run").plots[0].count == 5
    page.unroute_all(behavior="ignoreErrors")
    page.reload()
    saved(page, 58)

    page.fill("#search", "101")
    expect(page.locator("#matches li")).to_have_text(
        ["Plot 101 · 2024-08-10", "Plot 101 · 2024-08-20"]
    )
    page.locator("#matches li").last.click()
    expect(listed.first).to_contain_text("101 9 panicles")
    stage = page.locator("#stage").bounding_box()
    assert on_screen(page, 96, 128)[0] == pytest.approx(stage["width"] / 2, abs=3)
    page.fill("#search", "far")
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("in no image of this flight: off the imagery")


def test_each_panicle_of_a_plot_is_shown_to_count_in_one_photo(
    open_review, open_page, serve, tmp_path
):
    fly(tmp_path / "flight", range_m=0.9, altitude_m=1.8)
    to_degrees = Transformer.from_crs("+proj=tmerc +lon_0=117 +lat_0=31", 4326, always_xy=True)
    gsd_m, features = 0.9 / FOCAL_PX, []
    for name, left in (("west", 105), ("east", 655)):  # in the field's pixels, between its dots
        corners = [(left, 155), (left + 450, 155), (left + 450, 605), (left, 605), (left, 155)]
        ring = [to_degrees.transform((x - 342) * gsd_m, (228 - y) * gsd_m) for x, y in corners]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        features.append({"type": "Feature", "geometry": geometry, "properties": {"plot": name}})
    plots = tmp_path / "plots.geojson"
    plots.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    run = paddycount.count(tmp_path / "flight", tmp_path / "run", distance=0.9, plots=plots)
    user, shown = open_review(tmp_path / "run"), {"west": 0, "east": 0, None: 0}
    for image in user.get("run")["images"]:
        user.key, view = image["key"], user.get(f"images/{image['key']}/plots")
        strays = {tuple(row[:4]): int(row[4]) for row in view["strays"]}
        outlines = [shapely.Polygon(plot["rings"][0]) for plot in view["plots"]]
        for box in user.shown():
            holding = np.flatnonzero(shapely.contains(outlines, shapely.box(*box).centroid))
            index = strays.get(tuple(box), holding[0] if len(holding) else -1)
            shown[view["plots"][index]["id"] if index >= 0 else None] += 1
        if image["name"] == "0.jpg":
            assert outlines[0].bounds[:2] == pytest.approx((105, 155), abs=6)
    assert [shown["west"], shown["east"]] == [plot.count for plot in run.plots] == [81, 81]

    page = open_page(serve(user.session))
    page.fill("#search", "plot EAST")
    page.keyboard.press("Enter")
    expect(page.locator("#plots li").first).to_contain_text("east 81 panicles")
    assert page.locator("#images option:checked").inner_text()[:5] in ("2.jpg", "5.jpg")


def test_a_quadrat_marked_during_the_review_appears(open_tab, user, out):
    page = open_tab()
    expect(page.locator("#plot-section")).to_be_hidden()
    corners = [(0, 0), (128, 0), (128, 128), (0, 128)]
    set_plots(out, None, out, [Quadrat("Q1", user.key, corners, 0.25)])
    expect(page.locator("#plots")).to_have_text("Q1 4 panicles · 16 per m²")
    page.locator("#threshold").fill("0.95")
    expect(page.locator("#plots")).to_have_text("Q1 0 panicles · 0 per m²")
