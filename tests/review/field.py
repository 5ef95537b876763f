"""A field of dots whose truth is known, and a user who talks to the review server."""

import numpy as np
from survey.dots import DULL, GREEN, YELLOW

# In each 256 px window, the stand-in model counts the 12 yellow dots and misses the 4 dull ones.
YELLOW_AT = [(32 + 64 * i, 32 + 64 * j) for i in range(4) for j in range(3)]
DULL_AT = [(32 + 64 * i, 224) for i in range(4)]


def field(columns=3, rows=2):
    window = np.full((256, 256, 3), GREEN, np.uint8)
    for colour, places in ((YELLOW, YELLOW_AT), (DULL, DULL_AT)):
        for x, y in places:
            window[y - 10 : y + 10, x - 10 : x + 10] = colour
    return np.tile(window, (rows, columns, 1))


def dot(x, y):
    return [x - 10, y - 10, x + 10, y + 10]


class Reviewer:
    def __init__(self, session, client):
        self.session, self.client = session, client
        self.key = self.get("run")["images"][0]["key"]

    def get(self, path):
        return self.client.get(f"api/{path}").raise_for_status().json()

    def post(self, path, body=None):
        return self.client.post(f"api/{path}", json=body).raise_for_status().json()

    def edit(self, what, **body):
        return self.client.post(f"api/images/{self.key}/{what}", json=body)

    def box(self, old=None, new=None):
        return self.edit("box", old=old, new=new).raise_for_status().json()

    def shown(self, window=(0, 0, 10**6, 10**6)):
        """The boxes that the page would show."""
        rows = np.frombuffer(self.client.get(f"api/images/{self.key}/boxes").content, "<f4")
        marks, threshold = self.get(f"images/{self.key}/marks"), self.get("run")["threshold"]
        rows = np.delete(rows.reshape(-1, 5), marks["overruled"], axis=0)
        boxes = rows[rows[:, 4] >= threshold, :4].tolist()
        boxes += [mark["box"] for mark in marks["marks"] if mark["kind"] != "checked"]
        left, top, right, bottom = window
        return sorted(
            b for b in boxes if b[2] > left and b[3] > top and b[0] < right and b[1] < bottom
        )

    def check(self, window):
        self.edit("check", at=window[:2], seen=self.shown(window)).raise_for_status()

    def check_random_window(self):
        """Adds the dull dots first."""
        place = self.post("next/random")
        self.key, (left, top, *_) = place["image"], place["window"]
        for x, y in DULL_AT:
            self.box(new=dot(left + x, top + y))
        self.check(place["window"])
        return place

    def publish(self):
        self.session.publisher.catch_up()
        assert self.session.publisher.problem is None
