"""Pix4Dmapper's parameter files, which it keeps in `1_initial/params`."""

import re
from pathlib import Path

from paddycount.imagery.lens import CALIBRATED_ERROR, Lens
from paddycount.imagery.projects.alignment import Alignment, Frame, ProjectCamera, earthly_crs
from paddycount.imagery.projects.documents import numbers, read_text
from paddycount.imagery.raster import Size

CAMERAS_ENDING = "calibrated_camera_parameters.txt"
# A camera starts with its photo's name, width and height. No row of numbers ends in two such sizes.
_HEADING = re.compile(r"^(\S.*) ([1-9]\d+) ([1-9]\d+)[ \t]*$", re.MULTILINE)
_NUMBERS = 26  # K, three radial terms, two tangential ones, the centre and R


def read_pix4d(path: Path) -> list[Alignment]:
    text = read_text(path)
    headings = [found for found in _HEADING.finditer(text) if re.search(r"[^\d\s.e-]", found[1])]
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    cameras = []
    for heading, end in zip(headings, ends, strict=False):
        values = numbers(text[heading.end() : end], -1)
        if len(values) != _NUMBERS:
            raise ValueError(f"the camera of {heading[1]} is cut short, or is a fisheye one")
        fx, skew, x, _, fy, y, _, _, _, k1, k2, k3, t1, t2 = values[:14].tolist()
        lens = Lens(fy, (x, y), CALIBRATED_ERROR, (k1, k2, t1, t2, k3), (fx / fy - 1, skew / fy))
        size = Size(int(heading[2]), int(heading[3]))
        cameras.append(
            ProjectCamera(heading[1], size, lens, values[14:17], values[17:].reshape(3, 3))
        )

    offset = numbers(_beside(path, "offset.xyz", "the origin of its coordinates"), 3)
    crs = earthly_crs(_beside(path, "wkt.prj", "its coordinate system, as WKT or as EPSG:32650"))
    return [Alignment(Frame(crs, False, offset) if crs and crs.is_projected else None, cameras)]


def _beside(path: Path, ending: str, content: str) -> str:
    other = path.with_name(path.name.removesuffix(CAMERAS_ENDING) + ending)
    if not other.is_file():
        raise ValueError(f"{other.name} is missing beside it, which gives {content}")
    return read_text(other)
