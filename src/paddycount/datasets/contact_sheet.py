"""A dataset's offline page: what was read and written, and pictures on which to check the boxes."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simplejpeg

from paddycount import boxes as box_math
from paddycount.boxes import Boxes
from paddycount.datasets.dataset import Dataset
from paddycount.datasets.splitting import source_photos
from paddycount.imagery.photo import open_photo
from paddycount.imagery.raster import Size
from paddycount.report.classes import Distribution
from paddycount.report.rendering import write_page

SHOWN_PER_SPLIT = 12
_PICTURE_PX = 1000  # the longest side, at most


@dataclass(frozen=True)
class BoxedPicture:
    """A picture with sets of boxes drawn over it."""

    name: str
    jpeg: str  # base64
    size: Size
    boxes: Mapping[str, Boxes]  # by the CSS class that colours them


def write_contact_sheet(path: Path, read: Dataset, written: Dataset) -> None:
    """`read` is the set as it came, and `written` its tiles and copies."""
    tiles = [tile for some in written.splits.values() for tile in some]
    boxes = np.concatenate([tile.boxes for tile in tiles])
    spreads = [Distribution.over([len(t.boxes) for t in tiles], "boxes in an image", "images")]
    if len(boxes):
        sides = np.sqrt(box_math.areas(boxes)).tolist()
        spreads.append(Distribution.over(sides, "side of a square of equal area, px", "boxes"))
    pictures = {}
    for name, some in written.splits.items():
        chosen = np.linspace(0, len(some) - 1, min(len(some), SHOWN_PER_SPLIT)).round()
        pictures[name] = [
            boxed_picture(some[int(n)].path, label=some[int(n)].boxes) for n in chosen
        ]
    photos = {
        name: len(set(source_photos([image.path for image in some]).values()))
        for name, some in read.splits.items()
    }
    write_page(
        path,
        "models/contact_sheet.html",
        read=read,
        written=written,
        photos=photos,
        spreads=spreads,
        pictures=pictures,
    )


def boxed_picture(path: Path, **boxes: Boxes) -> BoxedPicture:
    photo = open_photo(path)
    pixels = photo.whole(min(1, _PICTURE_PX / max(photo.size))).pixels
    jpeg = simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 80)
    return BoxedPicture(path.name, base64.b64encode(jpeg).decode(), photo.size, boxes)
