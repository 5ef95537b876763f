"""A trained network into a model file: its threshold, its 8-bit form and its figures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from paddycount.datasets.augment import SamplePool
from paddycount.datasets.dataset import LabelledImage
from paddycount.detect.model import Model, Settings
from paddycount.evaluation.metrics import counting_threshold, score
from paddycount.evaluation.scoring import detect_all, score_model
from paddycount.exporting.model_file import write_graph, write_weights
from paddycount.exporting.onnx_export import to_onnx
from paddycount.exporting.quantising import compared, keeps_accuracy, quantise
from paddycount.nn.network import Network, has_running_statistics, measure


def draft(network: Network, settings: Settings) -> Model:
    """A float model that exists only in memory."""
    return Model(settings.arch, Path(), to_onnx(network), settings)


def finish(
    path: Path,
    network: Network,
    settings: Settings,
    pools: Sequence[SamplePool],
    images: Sequence[LabelledImage],
    zooms: Sequence[float],
    threshold: float | None = None,
) -> Model:
    """Write `path` and its safetensors.

    `images` check the 8-bit form, and choose the threshold unless it is given.
    """
    model, truths = draft(network, settings), [image.boxes for image in images]
    found = detect_all(model, images, zooms)
    settings = replace(settings, threshold=threshold or counting_threshold(found, truths))
    model, scores = replace(model, settings=settings), score(found, truths, settings.threshold)
    precision = "float"
    if settings.arch == "swift" or has_running_statistics(network):
        small = replace(model, onnx=quantise(model.onnx, pools))
        small_scores = score_model(small, images, zooms)
        against_float = compared(scores, small_scores)
        if keeps_accuracy(scores, small_scores):
            model, scores, precision = small, small_scores, f"8-bit ({against_float} in float)"
        else:
            precision = f"float; 8 bits were refused ({against_float})"
    figures = {name: round(v, 3) for name, v in scores.figures().items() if v is not None}
    card = settings.card | measure(network) | {"arithmetic": precision, "figures": figures}
    write_weights(path.with_suffix(".safetensors"), network)
    return write_graph(path, model.onnx, replace(settings, card=card))
