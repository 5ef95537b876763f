"""Counting photos as they land in a folder."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from paddycount.errors import InputError
from paddycount.imagery.discover import Source, file_stamp
from paddycount.survey.counting import Counter, Progress
from paddycount.survey.records import RunImage, RunSettings
from paddycount.survey.results import Run
from paddycount.survey.session import conclude, find_images

POLL_S = 0.5
# Writing the tables grows with the run, so it is spaced out to this share of the time.
_WRITING_SHARE = 0.1

Sighting = tuple[Source, str]  # a file, and its stamp then


def keep_counting(
    counter: Counter, settings: RunSettings, inputs: Sequence[Path], progress: Progress | None
) -> Run:
    """Until Ctrl-C. A file is read once it has stayed the same from one look to the next.

    A writer that stalls for longer leaves a truncated file, which is refused and, like any file,
    read again when it changes. So failures are listed only at the end.
    """
    entries: dict[Sighting, RunImage] = {}
    seen: list[Sighting] = []
    written: list[RunImage] = []
    write_after = 0.0

    def current() -> list[RunImage]:
        return [entries[sighting] for sighting in seen if sighting in entries]

    with suppress(KeyboardInterrupt):
        while True:
            found = find_images(inputs, counter.store.folder)
            settings = replace(settings, notes=found.notes)
            before, seen = set(seen), _sightings(found.sources)
            next_look = time.monotonic() + POLL_S
            still = [s for s in seen if s in before and s not in entries]
            # In batches, so that Ctrl-C in a long backlog leaves tables of what was done.
            for start in range(0, len(still), batch := 4 * counter.workers.capacity()):
                sightings = still[start : start + batch]
                counted = counter.count([source for source, _ in sightings])
                entries.update(zip(sightings, counted, strict=True))
                if progress:
                    progress(len(current()), len(seen))
            whole = [entry for entry in current() if entry.result]
            if whole and whole != written and (started := time.monotonic()) >= write_after:
                conclude(counter, settings, written := whole)
                write_after = started + (time.monotonic() - started) / _WRITING_SHARE
            time.sleep(max(0, next_look - time.monotonic()))
    if not current():
        raise InputError("Stopped before any photo was read.")
    return conclude(counter, settings, current())


def _sightings(sources: Sequence[Source]) -> list[Sighting]:
    sightings = []
    for source in sources:
        with suppress(InputError):  # renamed or removed since it was listed
            sightings.append((source, file_stamp(source.path)))
    return sightings
