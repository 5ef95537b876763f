"""Pictures of what was counted. Each JPEG is upright, and a page embeds it as it is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Boxes
from paddycount.imagery.raster import Size

if TYPE_CHECKING:
    from shapely import Geometry


@dataclass(frozen=True)
class Picture:
    """An image, or a part of one."""

    jpeg: bytes
    size: Size  # the picture's extent in the units of `boxes`, whatever the JPEG's own size
    boxes: Boxes
    caption: str = ""
    corner: tuple[int, int] = (0, 0)  # where its top left lies in the whole image


@dataclass(frozen=True)
class PlotPicture:
    jpeg: bytes
    size: Size  # the picture's extent in the units of the three that follow
    outline: Geometry
    inside: Boxes  # whose centres lie in the outline
    outside: Boxes
    width_m: float
    is_whole: bool  # or else it is a close-up of the plot's middle
    is_pieced: bool  # from photos, each of which sees the panicles from its own side


@dataclass(frozen=True)
class Backdrop:
    """The imagery under a map."""

    jpeg: bytes
    corners: NDArray[np.float64]  # east and north of its top left, top right and bottom left


@dataclass(frozen=True)
class FlightPictures:
    backdrop: Backdrop | None = None
    plots: Mapping[int, PlotPicture] = field(default_factory=dict)  # by the flight's row
