import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect
from report.reports import HOSTILE, JPEG, TRIAL, make_ground, one_flight, photo, plot, with_flight

from paddycount.results.flight import Flight
from paddycount.results.rows import ImageRow, Truth
from paddycount.wording import quantity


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
    card = {"fails": ["Sunlit leaves"], "figures": {"f1": 0.81234567}}
    with opened(one_flight("Card", images, "m", card, scale_advice="Supply --gsd.")) as page:
        assert page.locator(".value").all_inner_texts() == ["Not known", "400", "4"]
        assert page.inner_text(".advice").startswith("Supply --gsd.")
        assert "millimetres" in page.inner_text(".advice")
        assert column(page, "images", 2) == ["1,000", "0", "200", "1,000", ""]
        concerns = [" ".join(t.split()) for t in page.locator("#attention li").all_inner_texts()]
        assert concerns == [
            "1 image: no count The file is truncated cut.jpg",
            "2 images Blurred b.jpg, c.jpg",
            "1 image An exact copy of another image, and so left out of every figure copy.jpg",
        ]
        assert column(page, "images", 3)[3] == "Exact copy of a.jpg"
        assert "of 5, with 1 exact copy" in page.inner_text("#headline")
        assert page.locator("article h3").all_text_contents() == ["a.jpg", "b.jpg", "c.jpg"]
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
        sizes = shapes.evaluate_all("paths => paths.map(p => p.getBoundingClientRect().width)")
        bar = page.locator("#scale-bar").bounding_box()["width"]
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
        expect(page.locator("#viewer p")).to_have_text("Plot 9")
        assert "Panicles: 180" in page.inner_text("#viewer .remark")
        assert page.locator("#extremes a").all_inner_texts() == ["10", "9"]
        assert "Off the imagery" in page.inner_text("#attention")


@pytest.mark.parametrize("rows_built", [2000, 0])
def test_flights_have_a_row_and_a_map_each(opened, monkeypatch, rows_built):
    monkeypatch.setattr("paddycount.report.page.MOST_ROWS_BUILT", rows_built)
    [first] = TRIAL.flights
    plots = [dataclasses.replace(plot("10", 0, 500), flight="later")]
    ground = make_ground(("c.jpg", "d.jpg"))
    later = Flight("later", None, [photo("c.jpg"), photo("d.jpg")], ground, plots)
    with opened(dataclasses.replace(TRIAL, flights=[first, later])) as page:
        assert column(page, "flights", 2) == ["530.0", "250.0"]
        assert column(page, "flights", 7) == ["3 of 4", "1 of 1"]
        assert page.locator("#map-0").count() == bool(rows_built)
        page.click("#attention a")
        expect(page.locator("#viewer p")).to_have_text("Plot far · flight")
        page.reload()
        page.click("#map-1 a path")
        expect(page.locator("#viewer p")).to_have_text("Plot 10 · later")
        page.click("text=Earlier flight")
        expect(page.locator("#viewer p")).to_have_text("Plot 10 · flight")
        assert "Panicles: 2,400" in page.inner_text("#viewer .remark")
        page.keyboard.press("Escape")
        expect(page.locator("#map-0")).to_be_hidden()
        page.click("#flights a >> nth=0")
        expect(page.locator("#map-0")).to_be_visible()
        assert page.inner_text("#map-0 .legend ol") == page.inner_text("#map-1 .legend ol")
        page.click("#plots-0 th >> text=Panicles")
        assert column(page, "plots-0", 1) == ["9", "007", "10", "far"]


def test_the_total_is_split_between_the_plots_and_the_alleys(opened):
    with opened(with_flight(TRIAL, plots=[plot("1", 0, 20), plot("2", 2, 30)])) as page:
        assert "50 in the plots, 190 in alleys and borders" in page.inner_text("#headline")


def test_the_model_is_named_and_its_error_on_other_fields_comes_first(opened):
    figures = {"count_error": 0.08, "map50": 0.9, "elsewhere_count_error": 0.23, "odd_key": 1}
    card = {"figures": figures, "training_digests": "0123abcd"}
    report = one_flight("A", [photo("a.jpg")], "cblp", card, model_sha256="f" * 64, threshold=0.4)
    with opened(report) as page:
        assert "the model cblp (ffffffff), at a threshold of 0.40" in page.inner_text("#model")
        trust, about = page.inner_text("#review"), page.inner_text("#about")
        assert "counting error has not been measured" in trust
        assert "paddycount review" in trust
        assert trust.index("other people's fields") < trust.index("23%") < trust.index("8%")
        assert about.index("23%") < about.index("8%") < about.index("0.90")
        assert not any(word in about.lower() for word in ("_", "map50", "0123abcd"))


@pytest.mark.parametrize("said", ["1 exact copy", "2 exact copies", "1,200 boxes", "0 surveys"])
def test_plurals(said):
    number, noun = said.split(" ", 1)
    singular = {"exact copies": "exact copy", "boxes": "box", "surveys": "survey"}.get(noun, noun)
    assert quantity(int(number.replace(",", "")), singular) == said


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
        {"fails": [HOSTILE, {HOSTILE: HOSTILE}], "figures": HOSTILE},
        make_ground((HOSTILE, "b.jpg")),
        [plot(HOSTILE, 0, 10, **{HOSTILE: HOSTILE}), plot("<i>", 2, 10, **{HOSTILE: ""})],
        [HOSTILE],
        HOSTILE,
        Truth(1, {HOSTILE: 1}),
    )
    with opened(report) as page:
        page.click(".picture")
        assert page.inner_text("#viewer p").startswith(HOSTILE)
        page.keyboard.press("Escape")
        page.click(".plots tbody tr")
        assert page.inner_text("#viewer p") == f"Plot {HOSTILE}"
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
