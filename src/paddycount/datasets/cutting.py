"""Cutting a labelled photo into tiles, and making the paper's augmented copies of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import simplejpeg

from paddycount import boxes as box_math
from paddycount.datasets.augment import Augmentation, Sample, crop, random_view
from paddycount.datasets.dataset import LabelledImage
from paddycount.datasets.tally import Tally
from paddycount.datasets.writing import SizedImage
from paddycount.errors import UsageError
from paddycount.files import replacing
from paddycount.imagery.photo import Photo, open_photo
from paddycount.imagery.raster import Pixels, Size, Window

MOST_COPIES = 100
# Flips, rotation, cropping, noise, brightness and contrast. The paper gives no magnitudes.
PAPER_AUGMENTATION = Augmentation(
    zoom=(1, 1.4),
    stretch=1,
    rotation_chance=0.5,
    rotation_degrees=15,
    hue=0,
    saturation=0,
    brightness=0.25,
    contrast=0.25,
    soften_chance=0,
    noise_chance=0.5,
)
_JPEG_QUALITY = 95


@dataclass(frozen=True)
class TileOptions:
    tile_px: int  # 0 leaves photos whole
    overlap: float
    drop_empty: bool
    augment: int  # copies of each training tile
    seed: int

    def __post_init__(self) -> None:
        if self.tile_px and self.tile_px < 64:
            raise UsageError(f"--tile must be 64 px or more, or 0 for none, not {self.tile_px}")
        if not 0 <= self.overlap <= 0.5:
            raise UsageError(f"--overlap is a share from 0 to 0.5, not {self.overlap}")
        if not 0 <= self.augment <= MOST_COPIES:
            raise UsageError(f"--augment must be from 0 to {MOST_COPIES}, not {self.augment}")


def tile_windows(size: Size, tile_px: int, overlap: float) -> list[Window]:
    """The fewest full-size tiles that overlap by at least `overlap`, evenly spread.

    detect.tiling cannot serve: it shrinks tiles to fit, and on its 32 px grid the least overlap is
    64 px, where the paper's tiles are exactly 512 px and overlap by 51.
    """
    spans = []
    for length in size:
        side = min(length, tile_px or length)
        count = math.ceil((length - side) / (side - int(side * overlap))) + 1
        starts = [(length - side) * n // max(1, count - 1) for n in range(count)]
        spans.append([(start, start + side) for start in starts])
    return [Window(x[0], y[0], x[1], y[1]) for y, x in product(*spans[::-1])]


def cut(image: LabelledImage, stem: Path, how: TileOptions, tally: Tally) -> list[SizedImage]:
    """Write the tiles that are not yet there, under names that start with `stem`."""
    photo, written = open_photo(image.path), []
    for name, tile in _tiles(Sample(photo.whole(1).pixels, image.boxes), how, image.path, tally):
        if how.drop_empty and not len(tile.boxes):
            tally.add("Tiles dropped for holding no box", image.path)
            continue
        size = Size(*tile.pixels.shape[1::-1])
        path = stem.with_name(f"{stem.name}{name}.jpg")
        if size == photo.size and (suffix := _plain_suffix(photo)):
            path = path.with_suffix(suffix)
            with replacing(path) as partial:
                partial.write_bytes(photo.data)
        else:
            write_jpeg(path, tile.pixels)
        written.append(SizedImage(path, tile.boxes, size))

        rng = np.random.default_rng([how.seed, *ascii(path.name).encode()])
        for number in range(1, how.augment + 1):
            view = random_view(tile, size, PAPER_AUGMENTATION, rng)
            copy = path.with_name(f"{path.stem}_aug{number}.jpg")
            write_jpeg(copy, view.pixels)
            written.append(SizedImage(copy, view.boxes, Size(*view.pixels.shape[1::-1])))
    return written


def write_jpeg(path: Path, pixels: Pixels) -> None:
    if not path.exists():
        with replacing(path) as partial:
            partial.write_bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), _JPEG_QUALITY))


def _plain_suffix(photo: Photo) -> str | None:
    """For a file that every trainer reads alike, and so can be copied with no loss."""
    suffix = photo.path.suffix.lower()
    is_upright = photo.tags.number("Orientation") in (None, 1)
    return suffix if is_upright and suffix in (".jpg", ".jpeg", ".png") else None


def _tiles(
    whole: Sample, how: TileOptions, path: Path, tally: Tally
) -> Iterator[tuple[str, Sample]]:
    windows = tile_windows(Size(*whole.pixels.shape[1::-1]), how.tile_px, how.overlap)
    if len(windows) == 1:
        yield "", whole
        return
    seen_whole = np.zeros(len(whole.boxes), np.bool_)
    for window in windows:
        size = window.size
        tile = crop(whole, window, size)
        moved = whole.boxes - np.array(window[:2] * 2, np.float32)
        clipped = box_math.clip(moved, *size)
        seen_whole |= (clipped == moved).all(1)
        slivers = (box_math.areas(clipped) > 0).sum() - len(tile.boxes)
        tally.add("Slivers of boxes dropped from a tile", path, slivers)
        yield f"_x{window.left}_y{window.top}", tile
    tally.add("Boxes that no tile shows whole (raise --overlap)", path, int((~seen_whole).sum()))
