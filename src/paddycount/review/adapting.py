"""`paddycount.adapt`: a run's checked windows into a model for that field."""

import tempfile
from os import PathLike
from pathlib import Path
from typing import Any

from paddycount.boxes import Detections
from paddycount.corrections.store import Corrections, Place
from paddycount.datasets.dataset import Dataset
from paddycount.detect.detector import Detector
from paddycount.detect.model import Model, load_model
from paddycount.errors import UsageError
from paddycount.evaluation.scoring import MAP_FLOOR
from paddycount.review.counted import CountedRun
from paddycount.review.dataset import (
    FEWEST_HELD_OUT,
    FEWEST_TO_ADAPT,
    as_splits,
    checked_places,
    write_windows,
)
from paddycount.review.pixels import open_image
from paddycount.review.window_boxes import detect_in, true_boxes
from paddycount.survey.own_model import require_model
from paddycount.training.adaptation import Adaptation, CheckedWindows, fine_tune

DEFAULT_MINUTES = 3.0


def adapt(
    run: str | PathLike[str],
    out: str | Path,
    *,
    init: str | Path | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    **options: Any,
) -> Adaptation:
    """Fine-tune a model on a run's checked windows, and keep the better of the two.

    The same call resumes a stopped one.

    Args:
        run: A folder written by `count`, with 8 or more windows checked in the review.
        out: The folder in which the better model is left, as `model.onnx`.
        init: The model to start from. By default, the run's.
        minutes: The training budget; 3 unless `epochs` is given.
        epochs: The budget in passes over the windows.
        **options: Those of `train`.

    Returns:
        The better `model`, whether the new one `is_better`, and the errors of both on the windows
        that were held out.
    """
    counted = CountedRun(Path(run))
    corrections = counted.corrections
    if (checked := len(checked_places(counted, corrections))) < FEWEST_TO_ADAPT:
        raise UsageError(
            f"{Path(run)}: adapting needs {FEWEST_TO_ADAPT} checked windows or more, and it has "
            f"{checked}. Check some in `paddycount review`."
        )
    if init == "none" or options.get("gsd") is not None:
        raise UsageError(
            "A run adapts a model at the zoom that it counted with. For --init none or --gsd, "
            "train on the dataset from `paddycount review RUN --export DIR`."
        )
    start = load_model(init or require_model(counted.folder, counted.settings, "--init"))
    earlier = corrections.windows_used.get(start.sha256, {})

    with tempfile.TemporaryDirectory() as scratch:
        written = write_windows(counted, Path(scratch), {p for p in earlier if earlier[p]})
        held_out = [window.place for window in written if window.is_held_out]
        trained_on = [window.place for window in written if not window.is_held_out]
        if len(held_out) < FEWEST_HELD_OUT:
            raise UsageError(f"{start.name} has trained on these windows: check some new ones.")
        result = fine_tune(
            start,
            Dataset(
                counted.folder, {name: [*images] for name, images in as_splits(written).items()}
            ),
            {window.labelled.path: window.zoom for window in written},
            counted.settings.zoom_factor,
            _checked_windows(counted, corrections, held_out, trained_on),
            Path(out),
            minutes=DEFAULT_MINUTES if minutes is None and epochs is None else minutes,
            epochs=epochs,
            **options,
        )
    windows_used = earlier | {window.place: not window.is_held_out for window in written}
    counted.store.set_windows_used(result.tuned.sha256, windows_used.items())
    return result


def _checked_windows(
    run: CountedRun, corrections: Corrections, held_out: list[Place], trained_on: list[Place]
) -> CheckedWindows:
    places = held_out + trained_on

    def find(model: Model) -> list[Detections]:
        detector = Detector(model, floor=MAP_FLOOR)
        images = [(run.images[key], window) for key, window in places]
        return [detect_in(detector, open_image(i), i.zoom, window) for i, window in images]

    return CheckedWindows(true_boxes(corrections, places), len(held_out), find)
