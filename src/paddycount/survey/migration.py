"""Opening runs of format 1, which paddycount wrote up to 0.2.0."""

from __future__ import annotations

import json
import sqlite3
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from paddycount.errors import InputError, PaddycountError
from paddycount.folders import Ledger, read_ledger, write_ledger
from paddycount.survey.moving import locate
from paddycount.survey.records import RunSettings

if TYPE_CHECKING:
    from paddycount.plots.plot_map import PlotMap

_STEPS = (
    "ALTER TABLE results ADD COLUMN version TEXT",
    "DROP TABLE outputs",
    "PRAGMA user_version = 2",
)
_SOFT_IN_FORMAT_1 = 0.2
_YIELD_HEADER = b"plot,yield_t_ha,yield_low,yield_high,density_per_m2,panicles_per_m2,"


def from_format_1(db: sqlite3.Connection, folder: Path) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        if db.execute("PRAGMA user_version").fetchone() != (1,):  # another process was first
            return
        ledger: Ledger = {}
        for name, digest in db.execute("SELECT name, digest FROM outputs"):
            ledger.setdefault(name, []).append(digest)
        write_ledger(folder, ledger | read_ledger(folder))
        for step in _STEPS:
            db.execute(step)
        for row, facts in db.execute("SELECT rowid, facts FROM results").fetchall():
            db.execute("UPDATE results SET facts = ? WHERE rowid = ?", (_new_facts(facts), row))


def _new_facts(stored: str) -> str:
    facts = json.loads(stored)
    del facts["zoom_was_searched"]
    sharpness = facts.pop("sharpness")
    facts["is_soft"] = sharpness is not None and sharpness < _SOFT_IN_FORMAT_1
    if mosaic := facts["mosaic"]:
        mosaic["fingerprint"] = mosaic.pop("looks")
    return json.dumps(facts)


def recover_plots(folder: Path, settings: RunSettings) -> PlotMap | None:
    """Format 1 kept only the plot file's path. Failing that file, layers.gpkg has the plots."""
    from paddycount.plots.plot_map import read_plots

    assert settings.plots is not None
    with suppress(PaddycountError):
        path = locate(settings.plots, settings, folder)
        return read_plots(path, settings.plot_id, settings.plot_layer)
    with suppress(PaddycountError):
        counted = read_plots(folder / "layers.gpkg", "plot", "plots")
        return _as_drawn(counted, settings.plot_buffer_m)
    if (folder / "plots.csv").exists():
        raise InputError(
            f"{settings.plots}: this run's plot file is gone, so its plots cannot be counted "
            "again. Put it back, or run count with --plots. The results are left as they are."
        )
    return None


def has_yield_without_options(folder: Path) -> bool:
    """Format 1 did not keep what a yield was made from, so it cannot follow the counts."""
    with suppress(OSError), (folder / "yield.csv").open("rb") as file:
        return file.readline().startswith(_YIELD_HEADER) and "yield.csv" not in read_ledger(folder)
    return False


def _as_drawn(counted: PlotMap, buffer_m: float) -> PlotMap:
    """Without the figures, and with the border that the buffer took off."""
    from paddycount.plots.counts import PLOTS_CSV_COLUMNS

    figures = set(PLOTS_CSV_COLUMNS) - {"flight"}  # in format 1, that is a column of the user's
    plots = [
        replace(
            plot,
            outline=plot.outline.buffer(buffer_m, join_style="mitre"),
            attributes={
                name: cell for name, cell in plot.attributes.items() if name not in figures
            },
        )
        for plot in counted.plots
    ]
    return replace(counted, plots=plots, notes=())
