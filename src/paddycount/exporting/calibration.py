"""Running NNCF's calibration on OpenVINO.

NNCF would run it on ONNX Runtime, whose CPU package overwrites a user's onnxruntime-gpu.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import onnx
from numpy.typing import NDArray

from paddycount.detect.runtime import compile_graph, read_graph
from paddycount.offline import import_offline


class _Engine:
    """What NNCF asks of an engine: each of the graph's outputs, by name."""

    def __init__(self, graph: onnx.ModelProto) -> None:
        self._names = [output.name for output in graph.graph.output]
        self._compiled = compile_graph(read_graph(graph.SerializeToString()), workers=1)

    def infer(self, inputs: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        outputs = self._compiled(inputs)
        return {name: outputs[number] for number, name in enumerate(self._names)}


@contextmanager
def calibrating_on_openvino() -> Iterator[None]:
    """NNCF has no setting for its engine, so its factory is replaced for the block."""
    with patch.object(import_offline("nncf.common.factory").EngineFactory, "create", _Engine):
        yield
