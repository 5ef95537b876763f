"""No edit that the user did not mean, in a real browser."""

import re
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect
from review.field import dot, field
from review.screen import on_screen, press_and_move, saved, swipe

import paddycount

TABLET = {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True}


def marks(user):
    return [mark for own in user.session.run.corrections.images.values() for mark in own.marks]


def at_once(page, *keys):
    """In one task of the page, so that no answer from the server comes between them."""
    events = [{"key": key.removeprefix("ctrl+"), "ctrlKey": "ctrl+" in key} for key in keys]
    send = "all => all.forEach(one => dispatchEvent(new KeyboardEvent('keydown', one)))"
    page.evaluate(send, events)


def test_a_finger_draws_and_moves_boxes_and_two_fingers_only_zoom(open_tab, user):
    page = open_tab(**TABLET)
    corner = on_screen(page, 0, 0)
    page.tap("#draw")
    swipe(page, [(310, 300), (400, 301)])  # a slip
    swipe(page, [(76, 204), (136, 254)])
    saved(page, 73)
    page.tap("#select")
    swipe(page, [(106, 229), (126, 259)])
    saved(page, 73)
    assert on_screen(page, 0, 0) == corner
    assert [mark.box for mark in marks(user)] == [pytest.approx((96, 234, 156, 284), abs=2)]

    page.tap("#draw")
    swipe(page, [(380, 250), (300, 200)], [(420, 290), (500, 340)])
    page.wait_for_function("() => !document.querySelector('.leaflet-zoom-anim')")
    assert on_screen(page, 0, 0)[0] < corner[0] - 100
    page.tap("#whole")
    assert on_screen(page, 0, 0) == pytest.approx(corner, abs=1)
    page.tap("#hide")
    expect(page.locator("#hide")).to_have_attribute("aria-pressed", "true")
    swipe(page, [(300, 200), (360, 260)])
    saved(page, 73)
    assert len(marks(user)) == 1


def test_arrows_pan_after_the_slider_and_the_threshold_is_undone(open_tab, user):
    page = open_tab()
    page.locator("#threshold").click(position={"x": 260, "y": 8})
    saved(page, 0)
    chosen, corner = user.get("run")["threshold"], on_screen(page, 0, 0)
    page.keyboard.press("ArrowLeft")
    expect(page).not_to_have_url(page.url)
    assert (user.get("run")["threshold"], on_screen(page, 0, 0) != corner) == (chosen, True)
    for keys, count in (("Control+z", 72), ("Control+y", 0)):
        page.keyboard.press(keys)
        saved(page, count)


def test_typing_a_name_finds_the_image_and_corrected_ones_are_marked(open_tab, user):
    page = open_tab()
    page.mouse.click(*on_screen(page, 32, 32), button="right")
    expect(page.locator("option")).to_have_text(["a.png · 71 · ✎ corrected", "b.png · 12"])
    for control in ("#images", "#search"):
        page.focus(control)
        page.keyboard.type("drwn")
    expect(page.locator("#matches")).to_have_text("Nothing has that name.")
    page.fill("#search", "B.P")
    page.keyboard.press("Enter")
    saved(page, 12)
    expect(page.locator("#window")).to_be_hidden()
    expect(page.locator("#draw")).to_have_attribute("aria-pressed", "false")
    assert not user.get("run")["draws"]


def test_a_drag_that_is_cut_short_and_a_second_click_change_nothing(open_tab, user):
    page = open_tab()
    page.mouse.dblclick(*on_screen(page, 96, 96))  # on a box
    page.keyboard.press("d")
    for key, count in (("Escape", 72), ("PageDown", 12)):
        press_and_move(page, (50, 50), (120, 130))
        page.keyboard.press(key)
        saved(page, count)
        page.mouse.up()
    saved(page, 12)
    assert marks(user) == []

    page.mouse.click(*on_screen(page, 32, 32, width=256), button="right", click_count=2)
    saved(page, 11)
    expect(page.locator("#message")).to_be_hidden()
    page.keyboard.press("w")
    page.dblclick("#check")
    saved(page, 11)
    expect(page.locator("#window")).to_contain_text("Checked")
    expect(page.locator("#message")).to_be_hidden()


def test_undoing_shows_what_it_undoes(open_tab, user):
    page = open_tab()
    page.keyboard.press("r")
    expect(page.locator("#window")).to_contain_text("Random window: 12")
    [first] = user.get("run")["draws"]
    at_once(page, "c", "r", "ctrl+z")
    expect(page.locator("#message")).to_have_text("Undone: this window is no longer checked.")
    window = ",".join(map(str, first["window"]))
    expect(page).to_have_url(re.compile(f"image={first['image']}.*window={window}$"))
    assert marks(user) == []

    page.select_option("#images", index=0)
    page.keyboard.press("Escape")
    saved(page, 72)
    page.keyboard.press("f")
    page.mouse.dblclick(*on_screen(page, 32, 224))
    at_once(page, "PageDown", "ctrl+z")
    saved(page, 72)
    expect(page.locator("#message")).not_to_contain_text("tab")
    expect(page.locator("#redo")).to_be_enabled()
    assert marks(user) == []


def test_a_window_whose_photo_is_missing_can_be_skipped(open_tab, user, card, tmp_path):
    shutil.move(card, tmp_path / "away")
    page = open_tab(may_fail=True)
    page.keyboard.press("r")
    expect(page.locator("#window")).to_contain_text("its image cannot be shown")
    expect(page.locator("#fault")).to_contain_text(re.compile(r"\.png.*Put the image back", re.S))
    page.click("#skip")
    saved(page, "–")
    assert user.get("run")["trust"]["skipped"] == 1
    shutil.move(tmp_path / "away", card)
    page.click("#retry")
    expect(page.locator("#window")).to_contain_text("Random window: 12 panicles")


def test_the_page_says_where_an_edited_table_went(open_tab, user, out):
    page = open_tab()
    (out / "counts.csv").write_text("my own notes")
    user.box(new=dot(32, 224))
    user.publish()
    expect(page.locator("#notes")).to_contain_text("kept-1: counts.csv")
    page.click("#noted")
    expect(page.locator("#notes")).to_be_hidden()


def test_paging_loads_no_image_between_and_a_reload_keeps_the_place(
    open_review, open_page, serve, card, out
):
    for number in range(10):
        Image.fromarray(field()[: 500 - number]).save(card / f"c{number}.png")
    paddycount.count(card, out)
    user = open_review(out)
    page, keys, asked = open_page(serve(user.session)), list(user.session.run.images), set()
    page.on("request", lambda request: asked.update(key for key in keys if key in request.url))
    at_once(page, *["PageDown"] * 30)
    expect(page).to_have_url(re.compile(keys[-1]))
    saved(page, 72)
    assert asked <= {keys[0], keys[1], keys[-1]}

    page.keyboard.press("w")
    expect(page).to_have_url(re.compile("window="))
    page.mouse.move(*on_screen(page, 300, 200))
    width, address = on_screen(page, 768, 0)[0] - on_screen(page, 0, 0)[0], page.url
    page.mouse.wheel(0, -60)  # a short stroke on a trackpad
    expect(page).not_to_have_url(address)
    page.wait_for_timeout(1000)
    corner = on_screen(page, 0, 0)
    assert 1.05 < (on_screen(page, 768, 0)[0] - corner[0]) / width < 1.25
    page.reload()
    expect(page.locator("#window")).to_contain_text("Window: 12 panicles")
    assert keys[-1] in page.url and on_screen(page, 0, 0) == pytest.approx(corner, abs=2)
