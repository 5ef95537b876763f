"""A run's folder: which files are its own, and opening it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from paddycount.errors import UsageError
from paddycount.folders import KEPT_FOLDER, locked, require_free
from paddycount.imagery.discover import Discovery, discover
from paddycount.imagery.whole_mosaics import whole_mosaics
from paddycount.survey.migration import recover_plots
from paddycount.survey.records import RunSettings, Survey
from paddycount.survey.store import STORE_FILE, Store
from paddycount.survey.stored_plots import plots_from_json, plots_to_json

if TYPE_CHECKING:
    from paddycount.plots.plot_map import PlotMap

# run.json is last: it is there only when the rest are whole and belong together.
RESULTS = (
    *("counts.csv", "detections.csv", "plots.csv", "layers.gpkg"),
    *("density.tif", "density-by-flight/*.tif", "report.html", "run.json"),
)


_TOP_NAMES = {pattern.partition("/")[0] for pattern in RESULTS}


def has_store(folder: Path) -> bool:
    return (folder / STORE_FILE).is_file()


def find_images(inputs: Sequence[Path], out: Path) -> Discovery:
    """The results of this run and of others are no inputs."""
    real_out = out.resolve()
    found = discover(inputs, _is_result, lambda f: _is_run(f) or f.resolve() == real_out)
    return whole_mosaics(found)


@contextmanager
def claim(folder: Path) -> Iterator[Store]:
    """Lock the folder, making it if need be, and open its store."""
    if not has_store(folder):
        require_free(folder, RESULTS)
    with locked(folder), Store(folder) as store:
        yield store


def open_store(folder: Path) -> Store:
    """That of an existing run, with no lock on its folder."""
    if not has_store(folder):
        raise UsageError(f"{folder}: not a folder written by `paddycount count`")
    return Store(folder)


def read_settings(store: Store) -> RunSettings:
    if (settings := store.settings()) is None:
        raise UsageError(f"{store.folder}: the run is unfinished. Run count again.")
    return settings


def read_survey(store: Store, *, with_plots: bool = True) -> Survey:
    settings = read_settings(store)
    images = store.images(settings.model_sha256)
    plots = read_stored_plots(store, settings) if with_plots else None
    return Survey(settings, images, plots, store.cameras())


def read_stored_plots(store: Store, settings: RunSettings) -> PlotMap | None:
    if settings.plots is None:
        return None
    if stored := store.value("plots"):
        return plots_from_json(stored)
    if recovered := recover_plots(store.folder, settings):
        store.set_value("plots", plots_to_json(recovered))
    return recovered


def _is_run(folder: Path) -> bool:
    return has_store(folder) or all((folder / n).is_file() for n in ("run.json", "counts.csv"))


def _is_result(path: Path) -> bool:
    has_own_name = path.name in _TOP_NAMES or bool(KEPT_FOLDER.fullmatch(path.name))
    return has_own_name and has_store(path.parent)
