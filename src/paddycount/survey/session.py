"""One run's steps: find the images, count them, place them, and write the results."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from paddycount.imagery.discover import Discovery, Source, discover
from paddycount.mapping.scale import Scale
from paddycount.survey.counting import Counter
from paddycount.survey.folder import is_output_folder, is_result, set_aside
from paddycount.survey.placing import place
from paddycount.survey.records import RunImage, RunSettings
from paddycount.survey.results import Run, write_results
from paddycount.survey.reviewed import take_up_corrections
from paddycount.survey.zoom import known_zoom

# The network does not mind being this far from its working resolution.
_TOLERATED_OCTAVES = 0.4


def find_images(inputs: Sequence[Path], out: Path) -> Discovery:
    real_out = out.resolve()
    return discover(
        inputs, is_result, lambda folder: is_output_folder(folder) or folder.resolve() == real_out
    )


def conclude(counter: Counter, settings: RunSettings, entries: Sequence[RunImage]) -> Run:
    """Place the counted images, and write everything."""
    store, spread = counter.store, counter.workers.pool.map
    as_given, settings = settings, take_up_corrections(store, settings)
    placing = place(store, settings, entries, spread)
    if misjudged := [e for e in entries if _is_misjudged(e, placing.scales.get(e.name), counter)]:
        sources = [Source(entry.name, entry.path) for entry in misjudged]
        again = {entry.name: entry for entry in counter.count(sources, scales=placing.scales)}
        entries = [again.get(entry.name, entry) for entry in entries]
        placing = place(store, settings, entries, spread)

    # By content, not by path: each flight on a reused card has the names of the one before.
    earlier = store.contents()
    is_other_survey = earlier and earlier.isdisjoint(e.result.content for e in entries if e.result)
    notes = set_aside(store, everything=True) if is_other_survey else []
    store.set_run(as_given, entries)
    run = write_results(store, settings, entries, placing)
    return replace(run, notes=[*notes, *run.notes], newly_examined=counter.newly_examined)


def _is_misjudged(entry: RunImage, scale: Scale | None, counter: Counter) -> bool:
    """Whether overlap showed the photo's own tags to be far out, as over a terrace."""
    if entry.result is None or scale is None or not scale.range or scale.range.source != "overlap":
        return False
    if scale.no_count or entry.result.zoom is None:
        return bool(scale.no_count) != (entry.result.zoom is None)
    zoom = known_zoom(scale, counter.workers.detector)
    return zoom is not None and abs(math.log2(zoom / entry.result.zoom)) > _TOLERATED_OCTAVES
