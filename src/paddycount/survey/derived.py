"""Opening a run for what is derived from its counts, such as yield and heading dates."""

from contextlib import suppress
from pathlib import Path

from paddycount.agronomy.counted import RunCounts
from paddycount.errors import InputError
from paddycount.folders import BusyError
from paddycount.survey.folder import has_store, read_survey
from paddycount.survey.following import Command, follow
from paddycount.survey.store import Store
from paddycount.survey.stored_counts import counts_of, current_counts, save_counts


def open_counts(folder: Path | str) -> RunCounts:
    """With every correction: any that the run's files lack are written to them first."""
    if not has_store(folder := Path(folder)):
        raise InputError(f"{folder}: has no run.sqlite; give the folder that `count --out` wrote")
    with Store(folder) as store:
        if counts := current_counts(store):
            return counts
        from paddycount.survey.results import measure_stored, take_up_corrections

        with suppress(BusyError):  # whoever is at work there will write them
            take_up_corrections(folder)
        if counts := current_counts(store):
            return counts
        survey = read_survey(store)
        run, boxes = measure_stored(store, survey)
        return counts_of(folder, survey, run.flights, boxes.threshold, run.errors)


def remember(counts: RunCounts, command: Command, out: Path, options: str | None) -> None:
    """Tell the run that `out` holds something derived from these counts of it."""
    with Store(counts.folder) as store:
        follow(store, counts, command, out, options)


def store_counts(counts: RunCounts) -> None:
    """Make a run of figures alone, with no images, for trying what is derived from them."""
    counts.folder.mkdir(parents=True, exist_ok=True)
    with Store(counts.folder) as store:
        save_counts(store, counts, revision=0)
