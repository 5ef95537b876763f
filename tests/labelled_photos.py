"""Small labelled photos whose pixels show where their boxes are: white on black."""

import numpy as np
from PIL import Image


def write_photo(path, size=(200, 100), boxes=(), **options):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right] = 255
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def write_yolo(root, names, size=(200, 100), boxes=((20, 10, 60, 40),)):
    """Photos with their label files beside them."""
    width, height = size
    rows = "".join(
        f"0 {(a + c) / 2 / width} {(b + d) / 2 / height} {(c - a) / width} {(d - b) / height}\n"
        for a, b, c, d in boxes
    )
    for name in names:
        write_text(write_photo(root / name, size, boxes).with_suffix(".txt"), rows)
    return root


def white_bounds(image):
    rows, columns = np.nonzero(np.asarray(image.convert("L")) > 170)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
