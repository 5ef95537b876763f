"""Counting a run again from the review, with another model or zoom."""

from collections.abc import Callable
from pathlib import Path

from paddycount.errors import PaddycountError
from paddycount.review.counted import CountedRun
from paddycount.survey.folder import find_images
from paddycount.survey.moving import locate
from paddycount.tables.ids import some
from paddycount.wording import quantity

_MOST_ERRORS = 5


def count_again(
    folder: Path,
    report: Callable[[float], None],
    *,
    model: str | None = None,
    zoom_factor: float | None = None,
) -> list[str]:
    """Returns notes that name whatever else has changed: the folders may hold other images now."""
    from paddycount.survey.pipeline import count

    before = CountedRun(folder)
    settings = before.settings
    inputs = [locate(path, settings, folder) for path in settings.inputs]
    if missing := [path for path in inputs if not path.exists()]:
        raise PaddycountError(f"{missing[0]}: no longer there")
    present = {source.name for source in find_images(inputs, folder).sources}
    if present.isdisjoint(image.name for image in before.images.values()):
        raise PaddycountError(f"{inputs[0]}: this run's images are no longer there")
    run = count(
        inputs,
        folder,
        model=model,
        gsd=settings.scale.gsd_mm,
        distance=settings.scale.distance_m,
        canopy_height=settings.scale.canopy_height_m,
        zoom_factor=zoom_factor,
        progress=lambda done, total: report(done / total),
    )
    after, notes = CountedRun(folder), []
    for one, other, what in ((before, after, "no longer in"), (after, before, "new to")):
        if names := [image.name for key, image in one.images.items() if key not in other.images]:
            notes.append(f"{quantity(len(names), 'image')} {what} the run: {some(names)}.")
    own_notes = [note for note in run.notes if note not in run.report.notes and "kept-" in note]
    return [*notes, *own_notes, *run.errors[:_MOST_ERRORS]]
