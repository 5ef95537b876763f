"""The plots' pictures, as the page holds them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import shapely

from paddycount.report.budget import PLOT_BYTES
from paddycount.report.frame import svg_paths
from paddycount.report.gallery import BOX_UNITS, as_text, packed
from paddycount.results.pictures import PlotPicture
from paddycount.wording import quantity

_BOXES_ALLOWANCE = 1.1  # the budget that the JPEGs were made for leaves their boxes out


@dataclass(frozen=True)
class EmbeddedPlot:
    jpeg: str  # base64
    inside: str  # see `packed`
    outside: str
    outline: str  # SVG path data, in `BOX_UNITS`
    aspect: float
    caption: str

    @property
    def length(self) -> int:
        return len(self.jpeg) + len(self.inside) + len(self.outside) + len(self.outline)


def embed_plots(pictures: Iterable[tuple[int, PlotPicture]]) -> dict[int, EmbeddedPlot]:
    """By row number, for as long as the budget lasts."""
    embedded, left = {}, PLOT_BYTES * _BOXES_ALLOWANCE
    for row, picture in pictures:
        size = picture.size
        outline = shapely.transform(
            picture.outline, lambda xy, s=size: xy * BOX_UNITS / np.array(s)
        )
        one = EmbeddedPlot(
            as_text(picture.jpeg),
            packed(picture.inside, size),
            packed(picture.outside, size),
            svg_paths([outline], decimals=0)[0],
            round(size.width / size.height, 4),
            _caption(picture),
        )
        if (left := left - one.length) < 0:
            break
        embedded[row] = one
    return embedded


def _caption(picture: PlotPicture) -> str:
    part = "The picture" if picture.is_whole else "This close-up of the plot's middle"
    caption = (
        f"{part} is {picture.width_m:.1f} m wide, and has "
        f"{quantity(len(picture.inside), 'box')} in the plot."
    )
    if len(picture.outside):
        caption += " Dashed boxes have their centres outside it."
    if picture.is_pieced:
        caption += " It is pieced from photos, so its boxes may differ a little from the count."
    return caption
