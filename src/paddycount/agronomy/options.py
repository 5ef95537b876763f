"""What the user gives `yield` and `season` besides runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from paddycount.agronomy.components import COMPONENTS, Measured
from paddycount.errors import InputError, UsageError
from paddycount.tables import Sheet, read_sheet
from paddycount.tables.ids import PLOT_COLUMNS

Given = float | tuple[float, float] | None  # a value, or (value, half-width of its 95% interval)
File = str | PathLike[str]

IMAGE_COLUMNS = ("image", "image_name", "photo", "file", "file_name", "mosaic")
FLIGHT_COLUMNS = ("run", "folder", "flight")
DATE_COLUMNS = ("date", "flight_date", "taken")
_FORMAT = 1


@dataclass(frozen=True)
class YieldOptions:
    """It holds the sheets' cells, so that a run can redo its yield once the sheets have moved."""

    given: Mapping[str, Measured] = field(default_factory=dict)  # by the component's name
    sheets: Sequence[Sheet] = ()
    sheet_id: str | None = None
    quadrats: Sheet | None = None
    quadrat_area_m2: float | None = None

    @staticmethod
    def read(
        *,
        spikelets: Given = None,
        filled: Given = None,
        grain_weight: Given = None,
        visible_share: Given = None,
        quadrats: File | None = None,
        quadrat_area: float | None = None,
        sheet: File | Sequence[File] | None = None,
        sheet_id: str | None = None,
    ) -> "YieldOptions":
        if quadrats and visible_share is not None:
            raise UsageError("give --quadrats or --visible-share, not both")
        if quadrat_area is not None and not (quadrats and quadrat_area > 0):
            raise UsageError("--quadrat-area needs --quadrats, and an area above 0 m²")
        values = zip(COMPONENTS, (visible_share, spikelets, filled, grain_weight), strict=True)
        keys = [sheet_id or "plot", *PLOT_COLUMNS, *IMAGE_COLUMNS, *FLIGHT_COLUMNS, *DATE_COLUMNS]
        paths = [sheet] if isinstance(sheet, str | PathLike) else sheet or []
        return YieldOptions(
            {part.name: part.checked(value) for part, value in values if value is not None},
            [read_sheet(Path(path), keys) for path in paths],
            sheet_id,
            read_sheet(Path(quadrats), keys) if quadrats else None,
            quadrat_area,
        )

    def to_json(self) -> str:
        return json.dumps({"format": _FORMAT} | asdict(self), default=lambda path: path.name)

    @staticmethod
    def from_json(text: str) -> "YieldOptions":
        def sheet(stored: dict[str, Any]) -> Sheet:
            return Sheet(Path(stored["path"]), stored["lines"], stored["columns"])

        stored = json.loads(text)
        if stored["format"] > _FORMAT:
            raise InputError("the yield's options were stored by a newer paddycount")
        return YieldOptions(
            {name: Measured(*pair) for name, pair in stored["given"].items()},
            [sheet(one) for one in stored["sheets"]],
            stored["sheet_id"],
            stored["quadrats"] and sheet(stored["quadrats"]),
            stored["quadrat_area_m2"],
        )
