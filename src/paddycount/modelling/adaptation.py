"""Fine-tuning a model on a few windows of a new field, and keeping the better of the two."""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from paddycount.boxes import Boxes, Detections
from paddycount.detect.model import Model, load_model
from paddycount.errors import UsageError
from paddycount.files import replacing
from paddycount.labels.dataset import Dataset
from paddycount.labels.metrics import unbiased_threshold
from paddycount.modelling.train import train
from paddycount.training.model_file import write_graph

ADAPTATION_FORMAT = 1
# A few windows are soon learned by heart. Part of the initial weights keeps the model general.
INITIAL_SHARE = 0.35


@dataclass(frozen=True)
class Adaptation:
    """Errors are Σ|counted − true| / Σtrue, on windows that neither model trained on."""

    model: Model  # the better one
    tuned: Model
    trained_on: int
    held_out: int
    error_before: float
    error_after: float

    @property
    def is_better(self) -> bool:
        return self.error_after < self.error_before

    def figures(self) -> dict[str, Any]:
        names = "trained_on", "held_out", "error_before", "error_after", "is_better"
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Exam:
    """The checked windows, in place in their images. The held-out ones come first.

    A model misses more at the edges of a cut-out window, which would drag its threshold down.
    """

    truths: list[Boxes]
    held_out: int
    find: Callable[[Model], list[Detections]]  # down to a low score


def fine_tune(
    start: Model,
    threshold: float,
    dataset: Dataset,
    zooms: Mapping[Path, float],
    exam: Exam,
    out: Path,
    **options: Any,
) -> Adaptation:
    """Train, compare with `start` at `threshold`, and leave the better as `out/model.onnx`.

    `options` are those of `train`.
    """
    truths = exam.truths[: exam.held_out]
    if not any(map(len, truths)):
        raise UsageError("The held-out windows hold no panicle: check some more that do.")
    if any(out.glob("model.*")) and not (out / "tuned" / "model.onnx").exists():
        raise UsageError(f"{out} already holds a model: choose another --out")
    before = counting_error(exam.find(start)[: exam.held_out], truths, [threshold] * len(truths))
    tuned = train(
        dataset, out / "tuned", init=start.path, zooms=zooms, keep=INITIAL_SHARE, **options
    )
    found = exam.find(tuned)
    thresholds = [_threshold_without(n, found, exam.truths) for n in range(exam.held_out)]
    after = counting_error(found[: exam.held_out], truths, thresholds)
    card = tuned.card | {
        "figures_on": f"{len(truths)} checked windows that it did not train on.",
        "figures": {"counting_error": round(after, 3)},
    }
    settings = replace(tuned.settings, threshold=unbiased_threshold(found, exam.truths), card=card)
    tuned = write_graph(tuned.path, tuned.onnx, settings)

    better = tuned if after < before else start
    for source, name in ((better.weights_path, "model.safetensors"), (better.path, "model.onnx")):
        with replacing(out / name) as partial:
            shutil.copyfile(source, partial)
    result = Adaptation(
        load_model(out), tuned, len(dataset.split("train")), len(truths), before, after
    )
    with replacing(out / "adaptation.json") as partial:
        partial.write_text(json.dumps({"format": ADAPTATION_FORMAT} | result.figures(), indent=2))
    return result


def counting_error(
    found: Sequence[Detections], truths: Sequence[Boxes], thresholds: Sequence[float]
) -> float:
    rows = zip(found, truths, thresholds, strict=True)
    missed = sum(abs(len(one.above(threshold)) - len(truth)) for one, truth, threshold in rows)
    return missed / sum(map(len, truths))


def _threshold_without(window: int, found: list[Detections], truths: list[Boxes]) -> float:
    """All windows set the new model's threshold, so none may be judged by its own vote."""
    others = [number for number in range(len(found)) if number != window]
    return unbiased_threshold([found[n] for n in others], [truths[n] for n in others])
