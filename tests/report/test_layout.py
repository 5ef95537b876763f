"""The report on paper, on a phone, and with more plots than the map has room to name."""

import dataclasses
import itertools
import re
import shutil
import subprocess

import pytest
import shapely
from playwright.sync_api import expect
from report.reports import make_ground, one_flight, photo, plot

from paddycount.corrections.changes import Changes, Review
from paddycount.corrections.trust import Trust
from paddycount.results.flight import Flight

FOLDER = "DCIM/DJI_202408151030_001_north-paddy-trial/"
NAMES = [f"DJI_202408151030{n:02}_{n:04}_D.JPG" for n in range(1, 5)]
DESIGN = (
    *("genotype", "replicate", "block", "sowing_date", "treatment", "pedigree"),
    *("seed_source", "nitrogen", "check", "entry_number", "family", "operator"),
)
PHONE = {"width": 390, "height": 800}


def wide_report():
    """Every column that the tables can have, on two flights."""
    figures = {"area_m2": 6.12, "density_per_m2": 212.4, "density_low": 190, "density_high": 240}
    changes = {"added": 12, "removed": 3, "checked_windows": 5}
    flights = []
    for day, names in (("2024-08-15", NAMES[:2]), ("2024-08-22", NAMES[2:])):
        told = {"scale_source": "canopy-height", "taken": f"{day}T10:30:12", "flight": day}
        warnings = ["Blurred: panicles may be missed.", f"Lastword{day[-2:]}"]
        images = [
            photo(FOLDER + name, 1300, warnings=warnings, **figures, **changes, **told)
            for name in names
        ]
        plots = [
            dataclasses.replace(
                plot(f"{n}0{day[-2:]}", n, 400 + 60 * n, **{c: f"{c}Of{n}" for c in DESIGN}),
                flight=day,
                status=f"overlaps plot remark{n}{day[-2:]}",
            )
            for n in range(1, 5)
        ]
        ground = make_ground(tuple(row.image for row in images), length_error=0.05)
        flights.append(Flight(day, None, images, ground, plots))
    review = Review(4, Changes(48, 12, 20), None, Trust(2, 5, 0, 0, 10, 12, None, None))
    return dataclasses.replace(one_flight("Wide", [], "m"), flights=flights, review=review)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
def test_every_column_of_every_flight_prints_on_a4_at_a_size_to_read(opened, tmp_path):
    with opened(wide_report()) as page:
        page.pdf(path=tmp_path / "a4.pdf", format="A4")
        expect(page.locator("details[open]")).to_have_count(1)
    printed = subprocess.check_output(["pdftotext", "-bbox", tmp_path / "a4.pdf", "-"], text=True)
    words = re.findall(r'yMin="(.+?)" xMax="(.+?)" yMax="(.+?)">(.+?)</word>', printed)
    texts = [text for *_, text in words]
    assert max(float(right) for _, right, _, _ in words) < 595 - 25
    # A line of 8 pt type is over 8 pt high; a page that was shrunk to fit has less.
    assert min(float(bottom) - float(top) for top, _, bottom, _ in words) > 8
    expected = [*DESIGN, *NAMES, *(f"{column}Of{n}" for column in DESIGN for n in range(1, 5))]
    expected += [f"remark{n}{day}" for n in range(1, 5) for day in (15, 22)]
    assert not [word for word in expected if word not in " ".join(texts)]
    # The images' remarks are in their table, under their pictures, and under Needs attention.
    assert texts.count("Lastword15") >= 4
    assert texts.count("Remarks") >= 3


def test_on_a_phone_text_keeps_its_size_and_names_are_whole(opened):
    with opened(wide_report(), viewport=PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        drawn = page.locator("details[open] :is(svg text, .sheet b, .legend span, .ruler span)")
        heights = drawn.evaluate_all("all => all.map(one => one.getBoundingClientRect().height)")
        assert len(heights) > 20
        assert min(heights) >= 11
        for title in page.locator("article h3").all():
            title.scroll_into_view_if_needed()
            assert title.evaluate("one => one.scrollWidth <= one.clientWidth")


def test_ids_never_overlap_and_all_show_once_the_map_is_zoomed(opened):
    plots = [
        dataclasses.replace(
            plot(f"{1001 + n}", 0, 100 + n),
            outline=shapely.box(0.2 * x, 0.4 * y, 0.2 * x + 0.15, 0.4 * y + 0.3),
        )
        for n, (x, y) in enumerate(itertools.product(range(30), range(10)))
    ]
    report = one_flight("Many", [photo("a.jpg"), photo("b.jpg")], "m", (), make_ground(), plots)

    def shown():
        script = "all => all.map(one => one.getBoundingClientRect().toJSON())"
        rectangles = page.locator(".sheet b:visible").evaluate_all(script)
        boxes = [shapely.box(r["left"], r["top"], r["right"], r["bottom"]) for r in rectangles]
        assert shapely.union_all(boxes).area == pytest.approx(sum(b.area for b in boxes), rel=0.01)
        return len(boxes)

    with opened(report, viewport=PHONE) as page:
        assert 5 < shown() < 60
        metres = float(page.text_content("#scale-length data"))
        for _ in range(3):
            page.click("[aria-label='Zoom in']")
        assert shown() == 300
        assert float(page.text_content("#scale-length data")) == pytest.approx(metres / 8, rel=0.01)

        window = page.locator(".window")
        window.hover()
        box, before = window.bounding_box(), window.evaluate("one => one.scrollLeft")
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] / 2 - 60, box["y"] + box["height"] / 2, steps=3)
        page.mouse.up()
        assert window.evaluate("one => one.scrollLeft") == pytest.approx(before + 60, abs=2)
        expect(page.locator("#viewer")).to_be_hidden()
