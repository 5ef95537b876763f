"""A network into an ONNX graph that takes images of any size."""

import io
import warnings
from typing import cast

import torch
from torch import nn

from paddycount.nn.heads import LDSDH
from paddycount.nn.network import fuse, has_running_statistics


def to_onnx(network: nn.Module) -> bytes:
    """Input `images`: (batch, 3, height, width), RGB in [0, 1]. Output `output`."""
    graph, fused = io.BytesIO(), fuse(network).cpu().float()
    if has_running_statistics(fused):
        fused.head = cast(LDSDH, fused.head).unshared()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes a second where its successor takes twenty.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            fused,
            (torch.zeros(1, 3, 96, 128),),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=["images"],
            output_names=["output"],
            dynamic_axes={"images": {0: "batch", 2: "height", 3: "width"}},
        )
    return graph.getvalue()
