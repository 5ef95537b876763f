"""The factors between visible panicles and yield, from options or per plot from a sheet."""

import re
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from paddycount.errors import InputError, UsageError
from paddycount.tables import Sheet
from paddycount.tables.ids import columns_named, name_key


class Measured(NamedTuple):
    value: float
    error: float = 0.0  # half the width of its 95% interval


@dataclass(frozen=True)
class Component:
    name: str  # its column in yield.csv
    label: str  # in messages and pages
    option: str
    least: float  # the range is wide: it catches wrong units, not odd varieties
    most: float
    unit: str
    other_names: tuple[str, ...]
    resembling: str  # a pattern for names that may mean it too, or something else

    def checked(self, given: float | tuple[float, float]) -> Measured:
        measured = Measured(*given) if isinstance(given, tuple) else Measured(given)
        if not self.least <= measured.value <= self.most:
            raise UsageError(f"{self.option} {measured.value:g} {self._range_fault}")
        if not 0 <= measured.error <= measured.value:
            raise UsageError(f"{self.option}: its error cannot be {measured.error:g}")
        return measured

    def column_in(self, sheet: Sheet) -> str | None:
        """A column that only resembles it is refused, or an option would stand in for its cells."""
        if column := sheet.find(self.name, *self.other_names):
            return column
        known = columns_named(sheet.columns, KNOWN_COLUMNS)
        for name in sheet.columns:
            if name not in known and re.search(self.resembling, name_key(name)):
                raise InputError(
                    f"{sheet.path}: the column '{name}' would go unused. If it is the "
                    f"{self.label}, name it '{self.name}'; if not, remove it"
                )
        return None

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
            if column != value_column or says_percent or not number:
                continue
            if number <= 1:
                raise sheet.error(row, column, "looks like a share among percentages")
            if name_key(column).endswith("grains"):
                raise sheet.error(row, column, "could be a number of grains; add % to the heading")
        return [
            number if number is None or text.endswith("%") else number / 100
            for number, text in zip(numbers, sheet.columns[column], strict=True)
        ]

    @property
    def _range_fault(self) -> str:
        return f"is outside {self.least:g} to {self.most:g} {self.unit}"


VISIBLE_SHARE = Component(
    "visible_share", "visible share", "--visible-share", 0.05, 1, "as a share", (), "visib"
)
SPIKELETS = Component(
    "spikelets_per_panicle",
    "spikelets per panicle",
    "--spikelets",
    10,
    1000,
    "per panicle",
    ("spikelets", "spikelets_panicle", "spp"),
    "spikelet|grains?(per)?pan|grainn",
)
FILLED_SHARE = Component(
    "filled_share",
    "share of filled grains",
    "--filled",
    0,
    1,
    "as a share",
    (
        *("filled", "filled_percent", "filled_pct", "filled_grains", "filled_grains_percent"),
        *("filled_grain_rate", "seed_setting_rate", "seed_set", "spikelet_fertility"),
    ),
    "filled|filling|fertility|sterility|seedset|ripened",
)
GRAIN_WEIGHT = Component(
    "grain_weight_g",
    "1000-grain weight",
    "--grain-weight",
    5,
    80,
    "g per 1000 grains",
    tuple(
        name + unit
        for name in (
            *("thousand_grain_weight", "1000_grain_weight", "1000_grain_wt", "grain_weight"),
            *("tgw", "tkw"),
        )
        for unit in ("", "_g")
    ),
    "1000|thousand|(grain|seed|kernel)w|^t[gks]w|^gw",
)
COMPONENTS = (VISIBLE_SHARE, SPIKELETS, FILLED_SHARE, GRAIN_WEIGHT)
KNOWN_COLUMNS = [
    name + ending
    for part in COMPONENTS
    for name in (part.name, *part.other_names)
    for ending in ("", "_error")
]
