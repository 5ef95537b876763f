"""A user's mouse and fingers on the review page, in the pixels of the image."""

from playwright.sync_api import expect


def on_screen(page, x, y, width=768):
    """By where the picture of an image so wide is drawn, not by the page's own sums."""
    frame = page.locator(".leaflet-overview-pane img").bounding_box()
    scale = frame["width"] / width
    return frame["x"] + x * scale, frame["y"] + y * scale


def press_and_move(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=2)


def drag(page, start, end):
    press_and_move(page, start, end)
    page.mouse.up()


def swipe(page, *fingers):
    """Each finger is a start and an end. They land one after another, and then move together."""
    session = page.context.new_cdp_session(page)
    paths = [[on_screen(page, *at) for at in finger] for finger in fingers]

    def touch(kind, share, count):
        points = [
            {"id": number, "x": x + share * (to_x - x), "y": y + share * (to_y - y)}
            for number, ((x, y), (to_x, to_y)) in enumerate(paths[:count])
        ]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    for count in range(len(paths)):
        touch("touchStart", 0, count + 1)
    for share in (0.25, 0.5, 0.75, 1):
        touch("touchMove", share, len(paths))
    touch("touchEnd", 1, 0)


def saved(page, count):
    expect(page.locator("#saved")).not_to_have_text("Saving…")
    expect(page.locator("#count")).to_have_text(str(count))
