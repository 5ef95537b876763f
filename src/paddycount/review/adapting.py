"""`paddycount.adapt`: a run's checked windows into a model for that field."""

import tempfile
from pathlib import Path
from typing import Any

from paddycount.detect.model import load_model
from paddycount.errors import UsageError
from paddycount.labels.dataset import Dataset
from paddycount.modelling.adaptation import Adaptation, fine_tune
from paddycount.review.counted import CountedRun
from paddycount.review.dataset import FEWEST_TO_ADAPT, as_splits, checked_places, write_windows

DEFAULT_MINUTES = 3.0


def adapt(
    run: str | Path,
    out: str | Path,
    *,
    init: str | Path | None = None,
    minutes: float | None = None,
    epochs: float | None = None,
    **options: Any,
) -> Adaptation:
    """Fine-tune `init`, by default the run's model, and leave the better one as `out/model.onnx`.

    `options` are those of `modelling.train.train`. The same call resumes a stopped one.
    """
    counted = CountedRun(Path(run))
    corrections = counted.corrections
    if (checked := len(checked_places(counted, corrections))) < FEWEST_TO_ADAPT:
        raise UsageError(
            f"{run}: adapting needs {FEWEST_TO_ADAPT} checked windows or more, and it has "
            f"{checked}. Check some in `paddycount review`."
        )
    if init == "none" or options.get("gsd") is not None:
        raise UsageError(
            "A run adapts a model at the zoom that it counted with. For --init none or --gsd, "
            "train on the dataset from `paddycount review RUN --export DIR`."
        )
    start = load_model(init or counted.settings.model_source)
    if init is None and start.sha256 != counted.model:
        raise UsageError(f"{start.path}: not the model that counted {run} any more. Give --init.")
    is_runs_own = start.sha256 == counted.model
    earlier = corrections.lessons.get(start.sha256, {})

    with tempfile.TemporaryDirectory() as scratch:
        cuttings = write_windows(counted, Path(scratch), {p for p in earlier if earlier[p]})
        splits = as_splits(cuttings)
        if len(splits["val"]) < 2:
            raise UsageError(f"{start.name} has trained on these windows: check some new ones.")
        result = fine_tune(
            start,
            counted.threshold if is_runs_own else start.threshold,
            Dataset(counted.folder, {name: [*images] for name, images in splits.items()}),
            {cutting.labelled.path: cutting.zoom for cutting in cuttings},
            Path(out),
            minutes=DEFAULT_MINUTES if minutes is None and epochs is None else minutes,
            epochs=epochs,
            **options,
        )
    lessons = earlier | {cutting.place: not cutting.is_held_out for cutting in cuttings}
    counted.store.set_lessons(result.tuned.sha256, lessons.items())
    return result
