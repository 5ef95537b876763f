"""Making an 8-bit graph, and judging whether it kept its accuracy."""

import contextlib
import io
from collections.abc import Sequence

import numpy as np
import onnx

from paddycount.detect.runtime import as_planes
from paddycount.evaluation.metrics import Scores
from paddycount.offline import import_offline
from paddycount.training.batches import Batches, Source
from paddycount.training.recipe import Recipe

CALIBRATION_BATCHES = 12
MOST_MAP_LOST = 0.01
MOST_COUNT_CHANGE = 0.02


def quantise(graph: bytes, sources: Sequence[Source]) -> bytes:
    """Convolutions go to 8 bits, with ranges from crops of `sources`. Decoding stays in float."""
    import_offline("onnxruntime")
    nncf = import_offline("nncf")
    nncf.disable_logging()
    batches = Batches(sources, Recipe(), first=0, rank=0)
    crops = np.concatenate([batches.batch(n).pixels for n in range(CALIBRATION_BATCHES)])
    inputs = [{"images": as_planes(crop[None])} for crop in crops]
    with contextlib.redirect_stdout(io.StringIO()):  # NNCF draws progress bars of its own
        quantised = nncf.quantize(
            onnx.load_from_string(graph),
            nncf.Dataset(inputs),
            subset_size=len(inputs),
            ignored_scope=nncf.IgnoredScope(patterns=["^/(?!pyramid/|head/)"], validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                # Weights of 7 bits: with 8, processors that lack VNNI saturate their sums.
                overflow_fix=nncf.OverflowFix.ENABLE,
                # The correction shifts these networks' scores, and doubles their false panicles.
                disable_bias_correction=True,
            ),
        )
    return bytes(quantised.SerializeToString())


def keeps_accuracy(source: Scores, copy: Scores) -> bool:
    count_change = abs(copy.counted.sum() - source.counted.sum())
    return bool(
        _map50(source) - _map50(copy) <= MOST_MAP_LOST
        and count_change <= MOST_COUNT_CHANGE * source.counted.sum()
    )


def compared(source: Scores, copy: Scores) -> str:
    return (
        f"mAP@0.5 {_map50(copy):.3f} against {_map50(source):.3f}, "
        f"count {copy.counted.sum():.0f} against {source.counted.sum():.0f}"
    )


def _map50(scores: Scores) -> float:
    return scores.figures()["map50"] or 0
