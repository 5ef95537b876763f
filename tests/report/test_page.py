import dataclasses
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import shapely
import simplejpeg
from geotiffs import texture
from playwright.sync_api import expect

from paddycount.imagery.raster import Size
from paddycount.mapping.ground import Ground, local_crs
from paddycount.plots.counts import PlotCount
from paddycount.report.content import Report
from paddycount.report.page import write_report
from paddycount.results.flight import Flight
from paddycount.results.rows import ImageRow, Picture, Truth

JPEG = simplejpeg.encode_jpeg(texture(600, 400))
BOXES = np.array([[600, 400, 1200, 1000], [2400, 1500, 3000, 2000]], np.float32)
HOSTILE = '<b>x</b>"><img src=x onerror=alert(1)></script>=1+1 稲.jpg'


def photo(name, count=2, jpeg=JPEG, **fields):
    pictures = [Picture(jpeg, Size(3000, 2000), BOXES)]
    return ImageRow(name, count, pictures=lambda: pictures, **fields)


def one_flight(title, images, model, card=(), ground=None, plots=(), *more, **fields):
    flight = Flight("flight", None, images, ground, plots)
    return Report(title, [flight], model, dict(card), *more, **fields)


def with_flight(report, **changes):
    return dataclasses.replace(report, flights=[dataclasses.replace(report.flights[0], **changes)])


def make_ground(names=("a.jpg", "b.jpg"), **fields):
    """Two footprints that share a third of 6 × 4 m, with 10 panicles on each square metre."""
    x, y = np.meshgrid(np.arange(0.1, 6, 0.2), np.arange(0.25, 4, 0.5))
    points = np.column_stack([x.ravel(), y.ravel()])
    footprints = (shapely.box(0, 0, 4, 4), shapely.box(2, 0, 6, 4))
    return Ground(
        local_crs(141, 43),
        points,
        np.ones(len(points), np.float32),
        np.zeros(len(points), np.int32),
        names,
        footprints,
        shapely.union_all(footprints),
        **fields,
    )


def plot(name, west, count, **attributes):
    outline = shapely.box(west, 1, west + 1, 3)
    if count is None:
        return PlotCount(name, outline, attributes, covered=0.0, status="off the imagery")
    return PlotCount(name, outline, attributes, count, 2.0, 1.0, *[count / 2] * 3)


TRIAL = one_flight(
    "Trial",
    [photo("a.jpg", 160), photo("b.jpg", 160)],
    "model",
    ground=make_ground(),
    plots=[plot("10", 0, 2400), plot("9", 2, 180), plot("007", 4, 600), plot("far", 900, None)],
)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report, and holds it to making no request and logging no error."""

    @contextmanager
    def open_report(report):
        path = tmp_path / "report.html"
        write_report(path, report)
        page, trouble = browser.new_page(offline=True), []
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or trouble.append(r.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        page.goto(path.as_uri())
        yield page
        page.close()
        assert not trouble

    return open_report


def column(page, table, index):
    return page.locator(f"#{table} tbody td:nth-child({index})").all_inner_texts()


def test_photos_with_no_scale_get_counts_advice_and_no_total(opened):
    images = [
        photo("a.jpg", 1000),
        photo("b.jpg", 0, warnings=["Blurred"]),
        photo("c.jpg", 200, warnings=["Blurred"]),
        photo("copy.jpg", 1000, copy_of="a.jpg"),
        ImageRow("cut.jpg", status="the file is truncated"),
    ]
    card = {"limits": ["Sunlit leaves"], "figures": {"f1": 0.81234567}}
    with opened(one_flight("Card", images, "m", card, scale_advice="Supply --gsd.")) as page:
        assert page.locator(".value").all_inner_texts() == ["Not known", "400", "4"]
        assert page.inner_text(".advice").startswith("Supply --gsd.")
        assert "millimetres" in page.inner_text(".advice")
        assert column(page, "images", 2) == ["1,000", "0", "200", "1,000", ""]
        concerns = [" ".join(t.split()) for t in page.locator("#attention li").all_inner_texts()]
        assert concerns == [
            "1 image: no count The file is truncated cut.jpg",
            "2 images Blurred b.jpg, c.jpg",
        ]
        assert "3 images: median 200" in page.inner_text("#distribution")
        assert "Sunlit leaves" in page.inner_text("#about")
        assert page.locator("#map, #plots").count() == 0


def test_boxes_lie_on_their_pixels_switch_off_and_enlarge(opened):
    with opened(one_flight("Two", [photo("a.jpg"), photo("b.jpg")], "m")) as page:
        picture = page.locator(".picture").first
        overlay = picture.locator("path")
        expect(overlay).to_be_visible()
        image, drawn = (
            picture.locator("img").bounding_box(),
            overlay.evaluate("path => path.getBoundingClientRect().toJSON()"),
        )
        assert image["width"] / image["height"] == pytest.approx(1.5, abs=0.01)
        assert (drawn["x"] - image["x"]) / image["width"] == pytest.approx(0.2, abs=0.01)
        assert drawn["height"] / image["height"] == pytest.approx(0.8, abs=0.01)

        page.uncheck("#pictures .show-boxes")
        expect(overlay).to_be_hidden()
        picture.click()
        page.keyboard.press("b")
        large = page.locator("#viewer .picture")
        expect(large.locator("path")).to_be_visible()
        fitted = large.bounding_box()["width"]
        assert fitted > 2 * image["width"]
        large.click()
        assert large.bounding_box()["width"] > 2 * fitted
        page.keyboard.press("ArrowRight")
        expect(page.locator("#viewer p")).to_have_text("b.jpg · 2 panicles")
        page.keyboard.press("Escape")
        expect(page.locator("#viewer")).to_be_hidden()


def test_plots_are_mapped_to_scale_and_sort_with_unknowns_last(opened):
    with opened(TRIAL) as page:
        assert page.locator(".value").all_inner_texts() == ["530", "240", "3", "2"]
        shapes = page.locator("#map a path")
        sizes = shapes.evaluate_all("paths => paths.map(p => p.getBBox().width)")
        bar = page.locator("#scale-bar").evaluate("path => path.getBBox().width")
        metres = float(page.text_content("#scale-length").removesuffix(" m"))
        assert sizes == pytest.approx([bar / metres] * 3, rel=0.01)
        fills = shapes.evaluate_all("paths => paths.map(p => p.getAttribute('fill'))")
        lightness = [sum(bytes.fromhex(fill[1:])) for fill in fills]
        assert lightness[0] < lightness[2] < lightness[1]

        heading = page.locator("#plots th", has_text="Panicles")
        heading.click()
        assert column(page, "plots", 1) == ["9", "007", "10", "far"]
        heading.click()
        assert column(page, "plots", 1) == ["10", "007", "9", "far"]
        shapes.nth(1).click()
        expect(page.locator("tr:target td").first).to_have_text("9")
        assert page.locator("#extremes a").all_inner_texts() == ["10", "9"]
        assert "Off the imagery" in page.inner_text("#attention")


def test_flights_have_a_row_and_a_map_each(opened):
    [first] = TRIAL.flights
    plots = [dataclasses.replace(plot("10", 0, 500), flight="later")]
    ground = make_ground(("c.jpg", "d.jpg"))
    later = Flight("later", None, [photo("c.jpg"), photo("d.jpg")], ground, plots)
    with opened(dataclasses.replace(TRIAL, flights=[first, later])) as page:
        assert column(page, "flights", 2) == ["530.0", "250.0"]
        assert column(page, "flights", 6) == ["3 of 4", "1 of 1"]
        page.click("#map-2 a path")
        assert page.locator("tr:target td").all_inner_texts()[:3] == ["10", "later", "250.0"]
        expect(page.locator("#map-1")).to_be_hidden()
        page.click("summary >> nth=0")
        expect(page.locator("#map-1")).to_be_visible()


def test_the_truth_stands_beside_the_result(opened):
    truth = Truth(250, {"10": 2000, "9": 200, "007": 600, "far": 50})
    with opened(dataclasses.replace(TRIAL, truth=truth)) as page:
        assert "truth 250 (−4.0%)" in page.inner_text("#headline")
        assert column(page, "plots", 5) == ["+20.0%", "−10.0%", "+0.0%", ""]
        assert page.locator("#truth circle").count() == 3
        assert "simulated" in page.inner_text("header")


def test_with_no_plots_the_map_shows_cells_or_else_footprints(opened):
    registered = with_flight(TRIAL, plots=())
    with opened(registered) as page:
        assert page.locator(".value").all_inner_texts() == ["10", "240", "2"]
        assert page.locator("#map image").count() == 1
        assert "24 squares of 1 m: median 10, from 10 to 10" in page.inner_text("#distribution")
    with opened(with_flight(registered, ground=make_ground(no_total="No match."))) as page:
        boxes = page.locator("#map a path").evaluate_all("all => all.map(p => p.getBBox().x)")
        assert boxes[1] == pytest.approx(
            360
        )  # they meet in the middle, and neither hides the other
        assert page.inner_text(".advice") == "No match."
        assert "no total" in page.inner_text("#headline")


def test_bounds_are_shown_where_the_scale_is_a_guess(opened):
    guessed = [photo(name, density_low=80, density_high=200) for name in "ab"]
    with opened(one_flight("Low flight", guessed, "m")) as page:
        assert page.locator(".value").first.inner_text() == "80 to 200"


def test_names_stay_text(opened):
    report = one_flight(
        HOSTILE + "\udcff",
        [photo(HOSTILE, warnings=[HOSTILE]), ImageRow("b.jpg", status=HOSTILE)],
        HOSTILE,
        {HOSTILE: [HOSTILE, {HOSTILE: HOSTILE}]},
        make_ground((HOSTILE, "b.jpg")),
        [plot(HOSTILE, 0, 10, **{HOSTILE: HOSTILE}), plot("<i>", 2, 10, **{HOSTILE: ""})],
        [HOSTILE],
        HOSTILE,
        Truth(1, {HOSTILE: 1}),
    )
    with opened(report) as page:
        page.click(".picture")
        assert page.inner_text("#viewer p").startswith(HOSTILE)
        assert column(page, "images", 1)[0] == column(page, "plots", 1)[0] == HOSTILE
        assert page.locator("img[src=x]").count() == 0


def test_nothing_counted_for_causes_that_differ_only_in_a_number(opened):
    images = [ImageRow(f"{n}.jpg", status=f"too coarse: {n}.5 mm/px") for n in range(11, 41)]
    with opened(one_flight("High flight", images, "m")) as page:
        assert page.locator("#attention li b").all_inner_texts() == ["30 images: no count"]
        assert page.locator(".value").all_inner_texts() == ["Not known", "0"]


def test_2000_photos_are_all_listed_in_a_page_of_bounded_size(opened, tmp_path):
    heavy = JPEG + bytes(150_000)
    images = [photo(f"{n}.jpg", n, heavy, warnings=["Blurred"] * (n == 1001)) for n in range(2000)]
    with opened(one_flight("Season", images, "m")) as page:
        assert (tmp_path / "report.html").stat().st_size < 35e6
        assert page.locator("#images tbody tr").count() == 2000
        shown = [int(name[:-4]) for name in page.locator("article h3").all_text_contents()]
        assert 1001 in shown
        assert np.diff([*shown, 2000]).max() <= 16
        assert f"shows {len(shown)} of the 2,000" in page.text_content("#pictures > p")
        assert page.locator(".picture svg").count() < 30


def test_plain_photos_load_no_gis_library(tmp_path):
    script = (
        "import sys, pathlib; from paddycount.report import content, page;"
        "flight = content.Flight('f', None, [content.ImageRow('a.jpg', 1)] * 3);"
        "report = content.Report('t', [flight], 'm');"
        "page.write_report(pathlib.Path(sys.argv[1]), report);"
        "print(*{'scipy', 'rasterio', 'shapely', 'pyproj', 'pyogrio'} & set(sys.modules))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "r.html"], text=True)
    assert not loaded.strip()
