"""Checked windows as a dataset in YOLO layout, cut from the full-size images."""

import itertools
import re
import tempfile
from collections.abc import Container, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PurePosixPath

import numpy as np
import xxhash
from PIL import Image

from paddycount.corrections.marks import PANICLES, Mark, boxes_of, checked_windows
from paddycount.corrections.store import Corrections, Place
from paddycount.datasets.augment import visible_boxes
from paddycount.datasets.dataset import LAYOUT_FILE
from paddycount.datasets.writing import SizedImage, write_labels, write_layout
from paddycount.detect.tiling import PADDING_GREY
from paddycount.errors import UsageError
from paddycount.folders import require_free
from paddycount.imagery.raster import Size
from paddycount.review.counted import CountedImage, CountedRun
from paddycount.review.pixels import open_image, read_window

HELD_OUT_SHARE = 0.25
FEWEST_HELD_OUT = 4  # with fewer, chance decides which model looks better
FEWEST_TO_ADAPT = 2 * FEWEST_HELD_OUT
_DATASET_PARTS = ("images", "labels", "annotations", LAYOUT_FILE)  # the last makes it a dataset


@dataclass(frozen=True)
class WrittenWindow:
    """A checked window, as written."""

    place: Place
    labelled: SizedImage
    zoom: float  # at which the run's model saw it
    is_held_out: bool


def export_checked(run: str | PathLike[str], out: str | Path) -> int:
    """Write a run's checked windows as a dataset in YOLO layout.

    Args:
        run: A folder written by `count`, with windows checked in the review.
        out: A folder that holds no dataset yet.

    Returns:
        The number of windows written.
    """
    counted, out = CountedRun(Path(run)), Path(out).absolute()
    require_free(out, _DATASET_PARTS)
    if not checked_places(counted, counted.corrections):
        raise UsageError(
            f"{Path(run)}: no window is checked yet. Check some in `paddycount review`."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out.parent) as scratch:
        written = write_windows(counted, Path(scratch, "dataset"))
        out.mkdir(exist_ok=True)
        for name in _DATASET_PARTS:
            Path(scratch, "dataset", name).rename(out / name)
    return len(written)


def checked_places(run: CountedRun, corrections: Corrections) -> list[Place]:
    return [Place(key, w) for key in run.images for w in checked_windows(corrections.marks(key))]


def write_windows(
    run: CountedRun, folder: Path, trained_on: Container[Place] = ()
) -> list[WrittenWindow]:
    """A quarter go to `val`, but none of `trained_on`."""
    corrections = run.corrections
    places = checked_places(run, corrections)
    # Random windows stand best for the flight. The hash keeps the choice the same every time.
    unseen = sorted(
        (place for place in places if place not in trained_on),
        key=lambda p: (p not in corrections.draws, xxhash.xxh3_64_digest(ascii(p).encode())),
    )
    held_out = set(
        unseen[: min(len(places) // 2, max(FEWEST_HELD_OUT, round(HELD_OUT_SHARE * len(places))))]
    )
    written: list[WrittenWindow] = []
    for key, group in itertools.groupby(places, lambda place: place.image):
        written += _cut(run.images[key], corrections.marks(key), list(group), held_out, folder)
    splits = {name: images for name, images in as_splits(written).items() if images}
    write_labels(folder, splits)
    write_layout(folder, list(splits))
    return written


def as_splits(written: list[WrittenWindow]) -> dict[str, list[SizedImage]]:
    return {
        "train": [window.labelled for window in written if not window.is_held_out],
        "val": [window.labelled for window in written if window.is_held_out],
    }


def _cut(
    image: CountedImage, marks: list[Mark], places: list[Place], held_out: set[Place], folder: Path
) -> Iterator[WrittenWindow]:
    raster, panicles = open_image(image), boxes_of(marks, *PANICLES)
    stem = re.sub(r"[^\w-]", "_", PurePosixPath(image.name).stem)[:50]
    for place in places:
        left, top, right, bottom = place.window
        size, split = Size(right - left, bottom - top), "val" if place in held_out else "train"
        boxes = visible_boxes(panicles - np.array([left, top] * 2, np.float32), size)
        name = f"{stem}-{image.key[:8]}_x{left}_y{top}"
        picture = folder / "images" / split / f"{name}.png"
        picture.parent.mkdir(parents=True, exist_ok=True)
        pixels = read_window(raster, 1, place.window, (PADDING_GREY,) * 3)
        Image.fromarray(pixels).save(picture, compress_level=1)
        yield WrittenWindow(place, SizedImage(picture, boxes, size), image.zoom, place in held_out)
