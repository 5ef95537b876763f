"""The factors between visible panicles and yield, from options or per plot from a sheet."""

import re
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from paddycount.errors import UsageError
from paddycount.tables import Sheet


class Measured(NamedTuple):
    value: float
    error: float = 0.0  # half the width of its 95% interval


@dataclass(frozen=True)
class Component:
    name: str  # its column in yield.csv
    option: str
    least: float  # the range is wide: it catches wrong units, not odd varieties
    most: float
    unit: str
    other_names: tuple[str, ...] = ()

    def checked(self, given: float | tuple[float, float]) -> Measured:
        measured = Measured(*given) if isinstance(given, tuple) else Measured(given)
        if not self.least <= measured.value <= self.most:
            raise UsageError(f"{self.option} {measured.value:g} {self._range_fault}")
        if not 0 <= measured.error <= measured.value:
            raise UsageError(f"{self.option}: its error cannot be {measured.error:g}")
        return measured

    def column_in(self, sheet: Sheet) -> str | None:
        return sheet.find(self.name, *self.other_names)

    def read(self, sheet: Sheet, column: str) -> list[Measured | None]:
        """The column's values, with their errors where a column `<name>_error` has them."""
        values = self._numbers(sheet, column, column)
        error_column = sheet.find(f"{column}_error", f"{self.name}_error")
        errors = (
            self._numbers(sheet, error_column, column) if error_column else [None] * len(values)
        )
        for row, (value, error) in enumerate(zip(values, errors, strict=True)):
            if value is not None and not self.least <= value <= self.most:
                raise sheet.error(row, column, self._range_fault)
            if error_column and value is not None and not 0 <= (error or 0) <= value:
                raise sheet.error(row, error_column, f"cannot be the error of {value:g}")
        return [
            None if value is None else Measured(value, error or 0.0)
            for value, error in zip(values, errors, strict=True)
        ]

    def _numbers(self, sheet: Sheet, column: str, value_column: str) -> list[float | None]:
        """Shares may be percentages, which the header or the size of the values shows."""
        numbers = sheet.numbers(column)
        if self.unit != "as a share":
            return numbers
        values = [value for value in sheet.numbers(value_column) if value is not None]
        typical = median(values or [0])
        says_percent = re.search("%|pct|percent", value_column, re.IGNORECASE)
        if typical <= (1 if says_percent else 5):
            return numbers
        for row, number in enumerate(numbers):
            if column == value_column and not says_percent and number and number <= 1:
                raise sheet.error(row, column, "looks like a share among percentages")
        return [
            number if number is None or text.endswith("%") else number / 100
            for number, text in zip(numbers, sheet.columns[column], strict=True)
        ]

    @property
    def _range_fault(self) -> str:
        return f"is outside {self.least:g} to {self.most:g} {self.unit}"


VISIBLE_SHARE = Component("visible_share", "--visible-share", 0.05, 1, "as a share")
SPIKELETS = Component(
    "spikelets_per_panicle", "--spikelets", 10, 1000, "per panicle", ("spikelets", "spp")
)
FILLED_SHARE = Component(
    "filled_share",
    "--filled",
    0,
    1,
    "as a share",
    (
        *("filled", "filled_percent", "filled_pct", "filled_grains_percent", "filled_grain_rate"),
        *("seed_setting_rate", "seed_set", "spikelet_fertility"),
    ),
)
GRAIN_WEIGHT = Component(
    "grain_weight_g",
    "--grain-weight",
    5,
    80,
    "g per 1000 grains",
    (
        *("thousand_grain_weight", "thousand_grain_weight_g", "1000_grain_weight"),
        *("1000_grain_weight_g", "tgw", "tgw_g", "tkw", "tkw_g", "grain_weight"),
    ),
)
COMPONENTS = (VISIBLE_SHARE, SPIKELETS, FILLED_SHARE, GRAIN_WEIGHT)
