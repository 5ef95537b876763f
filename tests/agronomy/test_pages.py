"""yield.html and season.html, on screen and on paper."""

import shutil
import subprocess

import pytest
from playwright.sync_api import expect
from run_tables import SOWN, sheet, trial_run

import paddycount

COLUMNS = {f"column_number_{n}": f"IR05N{n}/Swarna-Sub1//Koshihikari" for n in range(9)}
TRUTH = {"plateau_per_m2": {f"G{n}": 205 + 20 * n for n in range(6)}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    run = trial_run(tmp_path_factory.mktemp("wet-season"), columns=COLUMNS, is_simulated=True)
    quadrats = sheet(run, "plot,panicles_per_m2\n102,280\n103,295\n104,330\n106,370\n")
    factors = {"spikelets": 100, "filled": 0.8, "grain_weight": 25, "quadrats": quadrats}
    paddycount.write_yield(paddycount.estimate_yield(run, **factors), run)
    season = paddycount.track_season(run, sowing_date=SOWN, **factors)
    paddycount.write_season(season, run, truth=TRUTH)
    return run


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def test_the_season_opens_with_a_ranking_that_sorts(folder, page):
    page.goto((folder / "season.html").as_uri())
    assert page.locator("section").first.get_attribute("id") == "ranking"
    names = page.locator("#ranking .name")
    expect(names).to_have_text([f"G{n}" for n in range(5, -1, -1)])
    expect(page.locator("#ranking tbody .true").first).to_have_text("305")
    page.get_by_role("columnheader", name="Days to heading").first.click()
    expect(names).to_have_text([f"G{n}" for n in range(6)])
    expect(page.locator("#precision")).to_contain_text("Broad-sense heritability")


def test_each_trait_has_a_map_that_leads_to_the_curves(folder, page):
    page.goto((folder / "season.html").as_uri())
    expect(page.locator("#maps figure")).to_have_count(3)
    expect(page.locator("#maps figure").first.locator("path.unknown")).to_have_count(1)
    page.locator("#maps a").first.click()
    expect(page.locator("figure:target")).to_contain_text("lodged or hidden")
    expect(page.locator("#axes g")).to_have_count(1)
    expect(page.locator("#axes")).to_contain_text("24 Aug")


@pytest.mark.parametrize("name", ["yield.html", "season.html"])
def test_on_a_phone(folder, page, name):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((folder / name).as_uri())
    text = page.locator("main").text_content()
    assert all(words in text for words in (folder.name, "simulated", "95% interval"))
    assert "filled_share" not in text
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    scales = "[...document.querySelectorAll('svg[role=img]')].map((svg) => svg.getScreenCTM().a)"
    assert min(page.evaluate(scales)) > 0.9


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="no pdftotext on PATH")
@pytest.mark.parametrize("name", ["yield.html", "season.html"])
def test_every_column_prints_on_a4(folder, page, name, tmp_path):
    page.goto((folder / name).as_uri())
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    call = ["pdftotext", "-raw", "-enc", "UTF-8", tmp_path / "page.pdf", "-"]
    sheets = subprocess.run(call, capture_output=True, encoding="utf-8").stdout.split("\f")
    printed = "".join("".join(sheets).split()).replace("-", "")
    cells = {"".join(cell.split()) for cell in page.locator("th, td").all_text_contents()}
    assert [cell for cell in cells if cell.replace("-", "") not in printed] == []
    if name == "season.html":
        curves = "\f".join(sheets).partition("drawn to one scale")[2].split("\f")
        charts = [one.count("panicles/m²") for one in curves]
        assert charts == [one.count(" G") for one in curves]
        assert sum(charts) == 18
    # Chromium shrinks a page that is too wide for the paper: 186 mm is 703 px.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") <= 703
