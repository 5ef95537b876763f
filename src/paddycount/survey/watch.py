"""Counting photos as they land in a folder."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from paddycount.errors import InputError, UsageError
from paddycount.folders import FileInUseError
from paddycount.imagery.discover import InputImage
from paddycount.survey.counting import Counter, Progress
from paddycount.survey.folder import find_images
from paddycount.survey.measuring import Run
from paddycount.survey.records import RunImage

POLL_S = 0.5
# Writing the tables grows with the run, so it is spaced out to this share of the time.
_WRITING_SHARE = 0.1

Sighting = tuple[InputImage, str]  # a file, and its stamp then


def keep_counting(
    counter: Counter,
    inputs: Sequence[Path],
    finish: Callable[[Sequence[RunImage], list[str]], Run],
    progress: Progress | None,
) -> Run:
    """Until Ctrl-C. A file is read once it has stayed the same from one look to the next.

    A writer that stalls for longer leaves a truncated file, which is refused and, like any file,
    read again when it changes. So failures are listed only at the end. While the folder is empty
    or gone, as when a card is ejected, the results are those of its last photos.
    `finish` writes the results of some images, with notes on the files that were passed over.
    """
    images: dict[Sighting, RunImage] = {}
    seen: list[Sighting] = []
    latest: list[Sighting] = []  # the last look that had a photo that was read
    written: list[RunImage] = []
    notes: list[str] = []
    write_after, is_held_up, is_away = 0.0, False, False

    def read(sightings: Sequence[Sighting]) -> list[RunImage]:
        return [images[sighting] for sighting in sightings if sighting in images]

    def current() -> list[RunImage]:
        return read(seen) or read(latest)

    with suppress(KeyboardInterrupt):
        while True:
            if read(seen):
                latest = seen
            try:
                found = find_images(inputs, counter.store.folder)
                sources, notes, is_away = found.sources, found.notes, False
            except (UsageError, OSError) as error:
                if not is_away:
                    logging.getLogger(__name__).warning("%s. Watching goes on.", error)
                sources, is_away = [], True
            before, seen = set(seen), _sightings(sources)
            # A file that went away as it was being read may come back unchanged.
            for gone in before.difference(seen):
                if gone in images and not images[gone].result:
                    del images[gone]
            next_look = time.monotonic() + POLL_S
            still = [s for s in seen if s in before and s not in images]
            # In batches, so that Ctrl-C in a long backlog leaves tables of what was done.
            for start in range(0, len(still), batch := 4 * counter.workers.capacity()):
                sightings = still[start : start + batch]
                counted = counter.count([source for source, _ in sightings])
                images.update(zip(sightings, counted, strict=True))
                if progress:
                    progress(len(read(seen)), len(seen))
            whole = [image for image in current() if image.result]
            if whole and whole != written and (started := time.monotonic()) >= write_after:
                try:
                    finish(whole, notes)
                    written, is_held_up = whole, False
                except FileInUseError as error:
                    if not is_held_up:
                        logging.getLogger(__name__).warning("%s Counting goes on.", error)
                    is_held_up = True
                write_after = started + (time.monotonic() - started) / _WRITING_SHARE
            time.sleep(max(0, next_look - time.monotonic()))
    if not current():
        raise InputError("Stopped before any photo was read.")
    return finish(current(), notes)


def _sightings(sources: Sequence[InputImage]) -> list[Sighting]:
    sightings = []
    for source in sources:
        with suppress(InputError):  # renamed or removed since it was listed
            sightings.append((source, source.stamp()))
    return sightings
