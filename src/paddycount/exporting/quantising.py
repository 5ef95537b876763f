"""Making an 8-bit graph, and judging whether it kept its accuracy."""

import contextlib
import io
from collections.abc import Sequence

import numpy as np
import onnx

from paddycount.datasets.augment import Augmentation, SamplePool, training_views
from paddycount.detect.runtime import as_planes
from paddycount.evaluation.metrics import Scores
from paddycount.exporting.calibration import calibrating_on_openvino
from paddycount.offline import import_offline

CALIBRATION_VIEWS, CALIBRATION_PX = 96, 256
MOST_MAP_LOST = 0.01
MOST_COUNT_CHANGE = 0.02
_LEFT_IN_FLOAT = [
    "/(?!pyramid/|head/)",  # decoding
    # The rest are in YOLO's layers, which also want ranges that are not symmetric about 0.
    r".*/pyramid\.\d/(?!.*Conv$)",
    ".*/(attend|mixer|gate|expand|reduce)/",  # ONNX Runtime cannot run their 8-bit depthwise forms
    ".*/join/",  # OpenVINO 2026 gives wrong sums for 8-bit convolutions of their concatenations
]


def quantise(graph: bytes, pools: Sequence[SamplePool]) -> bytes:
    """Convolutions go to 8 bits, with ranges from crops of `pools`. Decoding stays in float."""
    nncf = import_offline("nncf")
    nncf.disable_logging()
    rng = np.random.default_rng(0)
    views = training_views(pools, CALIBRATION_VIEWS, CALIBRATION_PX, Augmentation(), rng)
    inputs = [{"images": as_planes(view.pixels[None])} for view in views]
    scope = getattr(nncf, "Scope", None) or nncf.IgnoredScope  # its name in older releases
    # NNCF draws progress bars of its own.
    with calibrating_on_openvino(), contextlib.redirect_stdout(io.StringIO()):
        quantised = nncf.quantize(
            onnx.load_from_string(graph),
            nncf.Dataset(inputs),
            subset_size=len(inputs),
            ignored_scope=scope(patterns=_LEFT_IN_FLOAT, validate=False),
            preset=nncf.QuantizationPreset.MIXED if b"/pyramid.0/" in graph else None,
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
