"""What the user has chosen on the page. Points are full-size pixels of the backdrop named."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from paddycount.plots.grid import Direction, Numbering

Coordinate = Annotated[float, Field(gt=-1e7, lt=1e7)]
Point = tuple[Coordinate, Coordinate]
Corners = Annotated[list[Point], Field(max_length=4)]
Name = Annotated[str, Field(max_length=200)]


class Attached(BaseModel, frozen=True):
    """A file whose content the draft holds."""

    name: Name
    digest: Name


class QuadratMark(BaseModel):
    id: Name
    photo: Name
    corners: Corners
    area_m2: Annotated[float, Field(gt=0, lt=1e4)] | None = None


class Layout(BaseModel):
    # The plot file takes its geometry from the backdrop on which the grid was first laid. Corners
    # on another place the same grid on that flight alone.
    home: Name | None = None
    corners: dict[Name, Corners] = {}
    ranges: int = 4
    columns: int = 5
    range_alley_m: Coordinate = 0.0
    column_alley_m: Coordinate = 0.0
    numbering: Numbering = "serpentine"
    start_corner: Literal[1, 2, 3, 4] = 1
    along: Direction = "ranges"
    first: Name = "1"
    field_map: Attached | None = None  # in place of ranges, columns and numbering
    given: Attached | None = None  # plots that the run had, in place of all the above
    moves: dict[Name, Point] = {}  # by a plot's place in the grid, in shares of the sides
    sheet: Attached | None = None
    sheet_id: Name | None = None
    quadrats: list[QuadratMark] = []
