"""A finished run's results again, from its folder alone: it needs no images and no network."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from paddycount.corrections.store import CorrectionStore
from paddycount.errors import PaddycountError
from paddycount.folders import locked
from paddycount.results.rows import Truth
from paddycount.survey.folder import open_store, read_survey
from paddycount.survey.measuring import Run, measure
from paddycount.survey.moving import locate
from paddycount.survey.own_model import keep_model
from paddycount.survey.placing import place
from paddycount.survey.publishing import publish
from paddycount.survey.records import Survey
from paddycount.survey.reviewed import ReviewedBoxes
from paddycount.survey.store import Store

if TYPE_CHECKING:
    from paddycount.plots.plot_map import PlotMap
    from paddycount.plots.quadrats import Quadrat


def rewrite(out: str | os.PathLike[str], truth: Truth | None = None) -> Run:
    """Write all of a run's files again. Its plot file is read too, if it is still there.

    Args:
        out: The folder that `count` wrote.
        truth: The known counts of a simulated field, which stay until the next count.

    Returns:
        The run, with every correction.
    """
    with open_store(Path(out)) as store, locked(store.folder):
        survey = _with_edited_plots(read_survey(store), store.folder)
        if truth:
            survey = replace(survey, settings=replace(survey.settings, truth=truth))
        store.save_survey(survey)
        return _write(store, survey)


def take_up_corrections(out: Path) -> Run:
    """Bring the run's files up to date, and change nothing else."""
    with open_store(out) as store, locked(out):
        return _write(store, read_survey(store))


def set_plots(
    out: Path, plots: PlotMap | None, source: Path, quadrats: Sequence[Quadrat] | None = None
) -> Run:
    """Count these plots, from the file `source`, and these quadrats. None keeps the run's."""
    with open_store(out) as store, locked(out):
        survey = read_survey(store, with_plots=plots is None)
        if plots is not None:
            chosen = replace(
                survey.settings, plots=str(source.absolute()), plot_id=None, plot_layer=None
            )
            survey = replace(survey, settings=chosen, plots=plots)
        store.save_survey(survey)
        if quadrats is not None:
            store.set_value("quadrats", list(map(asdict, quadrats)))
        return _write(store, survey)


def read_run(out: Path) -> Run:
    """With every correction. It takes no lock, and writes no result."""
    with open_store(out) as store:
        return measure_stored(store, read_survey(store))[0]


def measure_stored(store: Store, survey: Survey) -> tuple[Run, ReviewedBoxes]:
    boxes = ReviewedBoxes(store, survey.settings, CorrectionStore(store.folder).read())
    return measure(survey, boxes, place(survey, boxes)), boxes


def _write(store: Store, survey: Survey) -> Run:
    keep_model(store.folder, survey.settings)  # a run of format 1 has no copy yet
    run, boxes = measure_stored(store, survey)
    return publish(run, survey, boxes)


def _with_edited_plots(survey: Survey, folder: Path) -> Survey:
    if (settings := survey.settings).plots is not None:
        from paddycount.plots.plot_map import read_plots

        with suppress(PaddycountError):
            path = locate(settings.plots, settings, folder)
            return replace(survey, plots=read_plots(path, settings.plot_id, settings.plot_layer))
    return survey
