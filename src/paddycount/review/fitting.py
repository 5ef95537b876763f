"""The quick fit: the threshold, and the zoom if that helps, from a few checked windows."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from paddycount.boxes import Boxes, Detections
from paddycount.corrections.marks import centred_in
from paddycount.corrections.store import Corrections, Fit, Place
from paddycount.corrections.trust import FEWEST_WINDOWS
from paddycount.errors import InputError, UsageError
from paddycount.evaluation.metrics import unbiased_threshold
from paddycount.review.counted import CountedRun
from paddycount.review.dataset import checked_places
from paddycount.review.pixels import open_image
from paddycount.review.recounting import count_again
from paddycount.review.window_boxes import detect_in, true_boxes
from paddycount.survey.own_model import find_model
from paddycount.survey.workers import load_detector
from paddycount.training.comparing import Mistakes, is_clear_gain
from paddycount.wording import quantity

ZOOM_FACTORS = (0.5, 0.7, 1.0, 1.4, 2.0)
Trials = dict[float, list[Detections]]  # each window's boxes by zoom factor, the run's first


def fit_run(folder: Path, report: Callable[[float], None] = lambda _: None) -> list[str]:
    """Fit the run, and count it again if its zoom changes. Returns notes for the user."""
    run = CountedRun(folder)
    corrections, notes = run.corrections, []
    places = places_to_fit(run, corrections)
    if len(places) < FEWEST_WINDOWS:
        have = quantity(len(places), "window")
        raise UsageError(f"Fitting needs {FEWEST_WINDOWS} checked windows, and has {have}.")
    truths = true_boxes(corrections, places)
    if sum(len(truth) > 0 for truth in truths) < 2:
        raise UsageError("Fitting needs panicles in two checked windows or more. Check others.")

    stored = [run.found(place.image) for place in places]
    own = [f[centred_in(f.boxes, place.window)] for f, place in zip(stored, places, strict=True)]
    trials: Trials = {run.settings.zoom_factor: own}
    try:
        trials |= _at_other_zooms(run, places)
    except (InputError, OSError) as error:
        notes.append(f"No other zoom was tried. {error}")
    factor, threshold = _choose(trials, truths)
    left_out = [_count_without(number, trials, truths) for number in range(len(places))]
    # An earlier fit is not judged by the windows that it was fitted to, either.
    earlier = last.counts if (last := corrections.fit_at(run.model, run.threshold)) else {}
    before = [earlier.get(p, len(f.above(run.threshold))) for p, f in zip(places, own, strict=True)]
    true = np.array(list(map(len, truths)))
    errors = (float(np.abs(counts - true).sum() / true.sum()) for counts in (before, left_out))
    fit = Fit(threshold, dict(zip(places, left_out, strict=True)), *errors)
    if factor != run.settings.zoom_factor:
        notes += count_again(folder, report, zoom_factor=factor)
    run.store.set_fit(run.model, fit)
    return notes


def places_to_fit(run: CountedRun, corrections: Corrections) -> list[Place]:
    """A model is surer of the windows that it trained on than of any others."""
    trained_on = corrections.windows_used.get(run.model, {})
    return [place for place in checked_places(run, corrections) if not trained_on.get(place)]


def _at_other_zooms(run: CountedRun, places: Sequence[Place]) -> Trials:
    source = find_model(run.folder, run.settings)
    detector = source and load_detector(source)
    if not detector or detector.model.sha256 != run.model:
        raise InputError("The model that counted this run has changed or is gone: count again.")
    current = run.settings.zoom_factor
    trials: Trials = defaultdict(list)
    for key, group in groupby(places, lambda place: place.image):
        image, windows = run.images[key], [place.window for place in group]
        raster = open_image(image)
        for factor in sorted({*ZOOM_FACTORS} - {current}):
            zoom = image.zoom / current * factor
            trials[factor] += [detect_in(detector, raster, zoom, window) for window in windows]
    return trials


def _choose(trials: Trials, truths: Sequence[Boxes]) -> tuple[float, float]:
    """The zoom factor and its threshold.

    Any zoom has a threshold that gives the true total, so its boxes must be better as well.
    """
    thresholds = {factor: _threshold(found, truths) for factor, found in trials.items()}
    mistakes = {
        factor: Mistakes.of([one.above(thresholds[factor]) for one in found], truths)
        for factor, found in trials.items()
    }
    wrong = {f: np.add(own.miscounted, own.missed_or_false) for f, own in mistakes.items()}
    current, best = next(iter(trials)), min(trials, key=lambda factor: wrong[factor].sum())
    helps = mistakes[best].counting_error <= mistakes[current].counting_error and is_clear_gain(
        (wrong[current] - wrong[best]).tolist()
    )
    return (best, thresholds[best]) if helps else (current, thresholds[current])


def _threshold(found: Sequence[Detections], truths: Sequence[Boxes]) -> float:
    """On the slider's steps, and no lower than the boxes that a count keeps."""
    lowest = math.floor(100 * Detections.join(found).scores.min(initial=0.99)) / 100
    return max(round(unbiased_threshold(found, truths), 2), lowest)


def _count_without(window: int, trials: Trials, truths: Sequence[Boxes]) -> int:
    """A window's count at the zoom and threshold that all the others choose."""
    others = {factor: [*found[:window], *found[window + 1 :]] for factor, found in trials.items()}
    factor, threshold = _choose(others, [*truths[:window], *truths[window + 1 :]])
    return len(trials[factor][window].above(threshold))
