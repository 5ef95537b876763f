"""The pictures that a count leaves in its report, held to where the dots really are."""

import io
import re
import shutil

import numpy as np
import pytest
import shapely
import simplejpeg
from geotiffs import texture
from PIL import Image
from playwright.sync_api import expect
from pyproj import Transformer
from survey.dots import GREEN, YELLOW, dots, save_dots, save_mosaic
from survey.trials import fly, write_plots

import paddycount
from paddycount.boxes import centres
from paddycount.imagery.mosaic import open_mosaic
from paddycount.imagery.raster import Window
from paddycount.plots.quadrats import Quadrat
from paddycount.survey import plot_pictures
from paddycount.survey.folder import open_store, read_survey
from paddycount.survey.previews import sharp_pixels
from paddycount.survey.results import read_run, rewrite, set_plots

pytestmark = pytest.mark.usefixtures("detector")


def trial_mosaic(path, rows=10):
    """3 × 2 plots of 0.8 m, 1.2 m apart, from 0.4 m in. Each has `rows` rows of 10 dots."""
    pixels = np.full((1400, 2000, 3), GREEN, np.uint8)
    for column, range_, across, down in np.ndindex(3, 2, 10, rows):
        x, y = 220 + 600 * column + 40 * across, 220 + 600 * range_ + 40 * down
        pixels[y - 6 : y + 6, x - 6 : x + 6] = YELLOW
    path.parent.mkdir(exist_ok=True)
    return save_mosaic(path, pixels)


def grid(folder, east_m=0.0, width_m=0.8):
    starts = {f"p{c}{r}": (0.4 + 1.2 * c + east_m, 0.4 + 1.2 * r) for c, r in np.ndindex(3, 2)}
    boxes = {name: (x, y, x + width_m, y + 0.8) for name, (x, y) in starts.items()}
    return write_plots(folder / "p.geojson", **boxes)


def share_on_dots(picture):
    pixels = simplejpeg.decode_jpeg(picture.jpeg)
    middles = centres(np.concatenate([picture.inside, picture.outside]))
    x, y = (middles * pixels.shape[1::-1] / picture.size).astype(int).T
    return (pixels[y, x, 0] > 180).mean()


def mm_per_pixel(picture):
    return 1000 * picture.width_m / simplejpeg.decode_jpeg_header(picture.jpeg)[1]


def test_a_plot_s_picture_has_the_boxes_that_it_counts_and_those_just_outside(tmp_path, out):
    plots = grid(tmp_path, width_m=0.72)  # the last column of dots is outside
    run = paddycount.count(trial_mosaic(tmp_path / "m.tif"), out, plots=plots, align=False)
    [pictures] = run.report.flight_pictures()
    assert len(pictures.plots) == 6
    for row, picture in pictures.plots.items():
        assert (run.plots[row].count, len(picture.inside), len(picture.outside)) == (90, 90, 10)
        assert (picture.is_whole, share_on_dots(picture)) == (True, 1)
        assert mm_per_pixel(picture) == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("zoom", [1, 0.6, 0.25])
def test_a_window_read_alone_has_the_same_pixels(tmp_path, zoom):
    with open_mosaic(save_mosaic(tmp_path / "m.tif", texture(1301, 777))) as mosaic:
        width, height = mosaic.size.zoomed(zoom)
        for window in (Window(31, 17, 200, 150), Window(width - 90, height - 70, width, height)):
            alone = mosaic.read(zoom, window, is_alone=True)
            assert (alone.pixels == mosaic.read(zoom, window).pixels).all()


def test_pictures_are_cut_once_and_outlast_their_mosaic(tmp_path, out, monkeypatch):
    mosaic = trial_mosaic(tmp_path / "m.tif")
    paddycount.count(mosaic, out, plots=grid(tmp_path))
    page = (out / "report.html").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(
            plot_pictures, "_cut", lambda *_, **__: pytest.fail("the mosaic was read again")
        )
        rewrite(out)
    assert (out / "report.html").read_bytes() == page

    mosaic.unlink()
    grid(tmp_path, width_m=0.6)
    [pictures] = rewrite(out).report.flight_pictures()
    assert pictures.backdrop and not pictures.plots


def test_a_short_budget_gives_sharp_close_ups_and_the_latest_flight_first(
    tmp_path, out, monkeypatch, browser
):
    monkeypatch.setattr(plot_pictures, "LEAST_PIXELS", 200**2)
    monkeypatch.setattr(plot_pictures, "PLOT_BYTES", 8.5 * 200**2 * plot_pictures.BYTES_PER_PIXEL)
    for day, rows in (("2024-08-01", 5), ("2024-08-08", 10)):
        trial_mosaic(tmp_path / "flights" / f"{day}.tif", rows)
    run = paddycount.count(tmp_path / "flights", out, plots=grid(tmp_path), align=False)
    early, late = run.report.flight_pictures()
    assert (len(early.plots), len(late.plots)) == (2, 6)
    for picture in late.plots.values():
        assert (picture.is_whole, share_on_dots(picture)) == (False, 1)
        assert mm_per_pixel(picture) == pytest.approx(3, rel=0.01)

    page = browser.new_page()
    page.goto((out / "report.html").as_uri())
    page.click("#plots-1 tbody tr:nth-child(2)")
    assert "close-up of the plot's middle" in page.inner_text("#viewer .remark")
    page.keyboard.press("ArrowDown")
    assert "only the map's imagery" in page.inner_text("#viewer .remark")
    expect(page.locator("#viewer .outline")).to_be_in_viewport(ratio=1)
    page.close()


def test_the_page_draws_the_fitted_grid_on_the_crop_and_the_given_one_beside_it(
    tmp_path, out, browser
):
    paddycount.count(trial_mosaic(tmp_path / "m.tif"), out, plots=grid(tmp_path, east_m=0.4))
    page = browser.new_page(viewport={"width": 1280, "height": 1600})
    page.goto((out / "report.html").as_uri())
    moved_m = float(re.search(r"moved (\S+) m", page.inner_text("#map .legend"))[1])
    assert moved_m == pytest.approx(0.4, abs=0.02)
    assert sorted(page.locator("#map b:visible").all_inner_texts())[:2] == ["p00", "p01"]

    def bounds(selector):
        script = "all => all.map(one => one.getBoundingClientRect().toJSON())"
        rectangles = page.locator(selector).evaluate_all(script)
        return [shapely.box(r["left"], r["top"], r["right"], r["bottom"]) for r in rectangles]

    def dots_on_screen(area):
        pixels = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB")).astype(int)
        y, x = np.nonzero((np.abs(pixels - YELLOW) < 25).all(axis=2))
        return np.column_stack([x, y])[shapely.contains_xy(area, x, y)]

    fitted, [given] = shapely.union_all(bounds("#map a path")), bounds("#map path.given")
    plot_px = bounds("#map a path")[0].area ** 0.5
    assert given.centroid.x - fitted.centroid.x == pytest.approx(plot_px / 2, rel=0.05)
    seen = dots_on_screen(bounds("#map .window")[0])
    assert len(seen) > 1000
    assert shapely.contains_xy(fitted, seen).all()

    page.click("#plots tbody tr:nth-child(3) td:nth-child(3)")
    assert "has 100 boxes in the plot" in page.inner_text("#viewer .remark")
    page.locator("#viewer img").evaluate("image => image.decode()")
    seen, [boxes] = dots_on_screen(bounds(".stage")[0]), bounds("#viewer .boxes:not(.outside)")
    assert [*seen.min(axis=0), *seen.max(axis=0)] == pytest.approx(boxes.bounds, abs=5)
    page.close()


def test_a_grid_that_is_refused_is_still_drawn_on_the_imagery(tmp_path, out):
    run = paddycount.count(trial_mosaic(tmp_path / "m.tif"), out, plots=grid(tmp_path, east_m=0.9))
    page = (out / "report.html").read_text(encoding="utf-8")
    assert run.plots[0].density_per_m2 is None
    assert 'class="backdrop"' in page
    assert page.count('<path class="empty"') == 6


@pytest.mark.parametrize("unthinned", [30, 0])
def test_a_plot_under_several_photos_is_pieced_with_each_dot_boxed_once(
    tmp_path, out, monkeypatch, unthinned
):
    monkeypatch.setattr("paddycount.survey.views._MOST_UNTHINNED", unthinned)
    fly(tmp_path / "flight", range_m=1.5, altitude_m=2.4)
    ground = paddycount.count(tmp_path / "flight", out, distance=1.5).flights[0].ground
    plot = ground.covered.centroid.buffer(0.9, cap_style="square")
    to_degrees = Transformer.from_crs(ground.crs, 4326, always_xy=True).transform
    shape = shapely.to_geojson(shapely.transform(plot, to_degrees, interleaved=False))
    feature = f'{{"type": "Feature", "properties": {{"plot": "1"}}, "geometry": {shape}}}'
    (tmp_path / "p.geojson").write_text(f'{{"type": "FeatureCollection", "features": [{feature}]}}')

    run = paddycount.count(tmp_path / "flight", out, distance=1.5, plots=tmp_path / "p.geojson")
    [pictures] = run.report.flight_pictures()
    picture = pictures.plots[0]
    assert run.plots[0].count > 80
    assert len(picture.inside) == pytest.approx(run.plots[0].count, abs=2)
    assert picture.is_pieced and pictures.backdrop
    assert share_on_dots(picture) > 0.98


def test_a_quadrat_s_row_has_its_picture(tmp_path, out):
    paddycount.count(save_dots(tmp_path / "a.jpg", 40), out)
    with open_store(out) as store:
        identity = read_survey(store).images[0].result.identity
    corners = [(40, 40), (160, 40), (160, 120), (40, 120)]
    set_plots(out, None, tmp_path, [Quadrat("Q1", identity, corners, 0.04)])
    picture = read_run(out).report.flight_pictures()[0].plots[0]
    assert (len(picture.inside), share_on_dots(picture)) == (6, 1)
    assert not read_run(out).report.scale_advice


def test_a_photo_is_enlarged_as_the_network_saw_it(tmp_path, out):
    Image.fromarray(dots(750, 1344, 1000)).save(tmp_path / "a.jpg", quality=95)
    [row] = paddycount.count(tmp_path / "a.jpg", out).images
    assert simplejpeg.decode_jpeg_header(row.pictures()[0].jpeg)[:2] == (1000, 1344)


@pytest.mark.parametrize("count", [1, 16, 32, 33, 5000])
def test_sharp_pictures_are_bounded_however_long_the_run(count):
    allowed = sharp_pixels(count)
    assert sum(allowed) <= 56e6
    assert sum(pixels >= 1344 * 896 for pixels in allowed) == (count if count <= 32 else 16)


def test_a_photo_in_a_copied_folder_is_the_copy(tmp_path, out):
    save_dots(tmp_path / "in" / "card" / "X.jpg", 3)
    shutil.copytree(tmp_path / "in" / "card", tmp_path / "in" / "card - Copy")
    copies = {row.image: row.copy_of for row in paddycount.count(tmp_path / "in", out).images}
    assert [copy_of.endswith("card/X.jpg") for copy_of in copies.values() if copy_of] == [True]
