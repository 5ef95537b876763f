"""Fine-tuning a model on a few windows of a new field, and keeping the better of the two."""

import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from paddycount.boxes import Boxes, Detections
from paddycount.datasets.dataset import Dataset
from paddycount.detect.model import Model, Settings, load_model
from paddycount.detect.zoom import MOST_FOUND_ZOOM
from paddycount.errors import UsageError
from paddycount.evaluation.metrics import unbiased_threshold
from paddycount.exporting.model_file import write_graph
from paddycount.files import replacing
from paddycount.training.comparing import Mistakes
from paddycount.training.train import train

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
    box_error_before: float  # missed and false boxes, over the true ones
    box_error_after: float
    is_better: bool

    def figures(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not isinstance(value, Model)}


@dataclass(frozen=True)
class CheckedWindows:
    """The checked windows, in place in their images. The held-out ones come first.

    A model misses more at the edges of a cut-out window, which would drag its threshold down.
    """

    truths: list[Boxes]
    held_out: int
    find: Callable[[Model], list[Detections]]  # down to a low score


def fine_tune(
    start: Model,
    dataset: Dataset,
    zooms: Mapping[Path, float],
    zoom_factor: float,
    checked: CheckedWindows,
    out: Path,
    **options: Any,
) -> Adaptation:
    """Train, compare with `start`, and leave the better as `out/model.onnx`.

    Both are judged at fitted thresholds, or a badly set one would make any model seem a gain.
    `zooms` are `zoom_factor` times those that `start` chooses. `options` are those of `train`.
    """
    truths = checked.truths[: checked.held_out]
    if not any(map(len, truths)):
        raise UsageError("The held-out windows hold no panicle: check some more that do.")
    if any(out.glob("model.*")) and not (out / "tuned" / "model.onnx").exists():
        raise UsageError(f"{out} already holds a model: choose another --out")
    before = Mistakes.at_fitted_threshold(checked.find(start), checked.truths, len(truths))
    tuned = train(
        dataset, out / "tuned", init=start.path, zooms=zooms, keep=INITIAL_SHARE, **options
    )
    found = checked.find(tuned)
    after = Mistakes.at_fitted_threshold(found, checked.truths, len(truths))
    card = tuned.card | {
        "figures_on": f"{len(truths)} checked windows that it did not train on.",
        "figures": {"counting_error": round(after.counting_error, 3)},
    }
    threshold = unbiased_threshold(found, checked.truths)
    settings = replace(_zoomed(start.settings, zoom_factor), threshold=threshold, card=card)
    tuned = write_graph(tuned.path, tuned.onnx, settings)

    is_better = after.are_fewer_than(before)
    better = tuned if is_better else start
    for source, name in ((better.weights_path, "model.safetensors"), (better.path, "model.onnx")):
        with replacing(out / name) as partial:
            shutil.copyfile(source, partial)
    errors = before.counting_error, after.counting_error, before.box_error, after.box_error
    windows = len(dataset.split("train")), len(truths)
    result = Adaptation(load_model(out), tuned, *windows, *errors, is_better)
    with replacing(out / "adaptation.json") as partial:
        about = {"format": ADAPTATION_FORMAT, "initial_sha256": start.sha256}
        partial.write_text(json.dumps(about | result.figures(), indent=2))
    return result


def _zoomed(settings: Settings, factor: float) -> Settings:
    """A model must see other images at the zoom that it was tuned at."""
    finest, coarsest = settings.look_range_mm
    return replace(
        settings,
        working_gsd_mm=settings.working_gsd_mm and settings.working_gsd_mm / factor,
        usual_zoom=min(settings.usual_zoom * factor, MOST_FOUND_ZOOM),
        look_range_mm=(finest / factor, coarsest / factor),
    )
