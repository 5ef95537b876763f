"""The page in a real browser, against a server that the test starts."""

import pytest
from playwright.sync_api import expect
from review.field import DULL_AT, dot
from review.screen import drag, on_screen, saved
from survey.dots import counts

import paddycount


def test_boxes_are_edited_with_mouse_and_keys(open_tab, user):
    page = open_tab()
    page.mouse.dblclick(*on_screen(page, 32, 224))
    saved(page, 73)
    page.keyboard.press("d")
    drag(page, (116, 244), (76, 204))
    page.keyboard.press("v")
    saved(page, 74)
    page.mouse.click(*on_screen(page, 32, 32), button="right")
    saved(page, 73)
    page.mouse.click(*on_screen(page, 96, 96))
    drag(page, (96, 96), (126, 126))
    saved(page, 73)
    drag(page, (136, 136), (146, 141))
    saved(page, 73)
    page.mouse.click(*on_screen(page, 160, 32))
    page.keyboard.press("Delete")
    saved(page, 72)
    for keys, count in (("Control+z", 73), ("Control+y", 72), ("Control+z", 73)):
        page.keyboard.press(keys)
        saved(page, count)
    own = [mark["box"] for mark in user.get(f"images/{user.key}/marks")["marks"]]
    expected = dot(32, 224), [76, 204, 116, 244], [116, 116, 146, 141]
    assert own == [pytest.approx(box, abs=3) for box in expected]

    before = on_screen(page, 0, 0)
    drag(page, (416, 96), (466, 96))  # on a box that is not selected, so it pans
    assert on_screen(page, 0, 0)[0] > before[0] + 20
    assert user.get(f"images/{user.key}/marks")["step"] == 5
    page.reload()
    saved(page, 73)


def test_windows_threshold_two_tabs_and_a_new_count(open_tab, user, card, out):
    page, other = open_tab(), open_tab()
    page.locator("#threshold").fill("0.95")
    saved(page, 0)
    expect(page.locator("#sum")).to_contain_text("0 in all 2 images")
    page.click("#reset")
    saved(page, 72)

    page.keyboard.press("w")
    expect(page.locator("#window")).to_contain_text("Window: 12 panicles")
    page.keyboard.press("f")
    page.keyboard.press("Escape")
    page.keyboard.press("n")
    expect(page.locator("#window")).to_be_visible()
    page.mouse.dblclick(*on_screen(page, *DULL_AT[0]))
    page.keyboard.press("c")
    expect(page.locator("#window")).to_contain_text("Checked: 13 panicles")
    saved(other, 73)
    other.close()

    paddycount.count(card, out, model="other")
    saved(page, 13 + 5 * 16)
    assert counts(out)["a.png"] == "93"
    expect(page.locator("#sum")).to_contain_text("Counted by the model other")
    page.dblclick("#export")
    expect(page.locator("#message")).to_contain_text("Wrote 1 checked window as")
    user.post("export")
    assert [path.name for path in out.glob("checked-*")] == ["checked-1"]
    page.keyboard.press("PageDown")
    saved(page, 16)
    page.keyboard.press("r")
    expect(page.locator("#window")).to_contain_text("Random window: 16 panicles")
