"""The trial's design: the plots' own columns, and which of them are genotype, block and sowing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from paddycount.agronomy.components import KNOWN_COLUMNS
from paddycount.agronomy.histories import Histories
from paddycount.agronomy.options import DATE_COLUMNS, FLIGHT_COLUMNS, IMAGE_COLUMNS
from paddycount.errors import InputError
from paddycount.tables import Sheet
from paddycount.tables.ids import columns_named, name_key, one_spelling, some
from paddycount.tables.values import is_missing

GENOTYPE_COLUMNS = (
    *("genotype", "genotype_name", "variety", "cultivar", "accession", "accession_name"),
    *("germplasm", "germplasm_name", "designation", "hybrid", "line", "seed_name", "entry_name"),
    *("entry", "entry_no", "entry_number", "geno", "gen"),
)
REPLICATE_COLUMNS = ("replicate", "rep", "replication", "rep_number", "rep_no")
BLOCK_COLUMNS = ("block", "block_number", "block_no", "blk", "iblock", "subblock")
_SOWING_COLUMNS = ("sowing_date", "sowing", "sown", "seeding_date", "date_of_sowing")
_NOT_DESIGN = (*KNOWN_COLUMNS, *IMAGE_COLUMNS, *FLIGHT_COLUMNS, *DATE_COLUMNS, "plot")


@dataclass(frozen=True)
class Design(Sheet):
    """A sheet with a row for each plot."""

    plots: Sequence[str] = ()

    def error(self, row: int, column: str, fault: str) -> InputError:
        where = f"plot {self.plots[row]}, column '{column}'"
        return InputError(f"{where}: '{self.columns[column][row]}' {fault}")

    def factor(self, names: Sequence[str], chosen: str | None, option: str) -> str | None:
        """The column that groups the plots. Entry numbers beside names are the same grouping."""
        if chosen:
            return self.require(chosen)
        found = [name for name in columns_named(self.columns, names) if any(self.names(name))]
        if len({_grouping(self.names(name)) for name in found}) > 1:
            raise self.several(found, f"the {names[0]}", f"choose one with {option}")
        return found[0] if found else None

    def sowing_dates(self, otherwise: date | None) -> list[date | None]:
        column = self.find(*_SOWING_COLUMNS)
        days = self.dates(column) if column else [None] * len(self.plots)
        return [day or otherwise for day in days]


def design_of(histories: Histories, notes: list[str]) -> Design:
    """The plot file's columns, then each column of the sheets that has one value for each plot."""
    plots = list(histories.plots)
    names = dict.fromkeys(name for cells in histories.design.values() for name in cells)
    columns = {name: [histories.design[plot].get(name, "") for plot in plots] for name in names}
    for sheet, rows in histories.sheets:
        for name, cells in _per_plot(sheet, rows).items():
            same = next((known for known in columns if name_key(known) == name_key(name)), name)
            earlier = columns.get(same, [""] * len(plots))
            columns[same] = [cells.get(*pair) for pair in zip(plots, earlier, strict=True)]
            pairs = zip(plots, earlier, columns[same], strict=True)
            if changed := [plot for plot, old, new in pairs if old and not _alike(old, new)]:
                notes.append(f"{sheet.path.name}: replaces the '{same}' of plot {some(changed)}")
    return Design(Path("the plots' table"), list(range(len(plots))), columns, plots)


def _per_plot(sheet: Sheet, plots: Sequence[str | None]) -> Mapping[str, Mapping[str, str]]:
    columns = {}
    for name in (name for name in sheet.columns if not columns_named([name], _NOT_DESIGN)):
        typed = zip(plots, sheet.columns[name], strict=True)
        pairs = [(plot, cell) for plot, cell in typed if plot and not is_missing(cell)]
        spellings = one_spelling(cell for _, cell in pairs)
        distinct = {(plot, cell) for (plot, _), cell in zip(pairs, spellings, strict=True)}
        is_the_id = all(_alike(*pair) for pair in pairs)
        if len(distinct) == len(dict(pairs)) and not is_the_id:
            columns[name] = dict(pairs)
    return columns


def _alike(name: str, other: str) -> bool:
    return len(set(one_spelling([name, other]))) == 1


def _grouping(labels: Sequence[str | None]) -> tuple[int, ...]:
    first: dict[str | None, int] = {}
    return tuple(first.setdefault(label, row) for row, label in enumerate(labels))
