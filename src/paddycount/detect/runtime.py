"""Running an ONNX graph: on OpenVINO, or on an NVIDIA GPU where ONNX Runtime can reach one."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddycount.offline import import_offline

# RGB bytes (batch, height, width, 3) to the graph's output, which the next call may overwrite.
Runtime = Callable[[NDArray[np.uint8]], NDArray[np.float32]]
_CUDA = "CUDAExecutionProvider"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def as_planes(images: NDArray[np.uint8]) -> NDArray[np.float32]:
    """A runtime's bytes as the graph takes them: (batch, 3, height, width), from 0 to 1."""
    return images.transpose(0, 3, 1, 2).astype(np.float32, order="C") / np.float32(255)


@cache
def _core() -> Any:
    return import_offline("openvino").Core()


def read_graph(onnx: bytes | Path) -> Any:
    """Pass a stranger's graph as bytes: it then has no folder from which to pull in files."""
    return _core().read_model(onnx)


def compile_graph(graph: Any, workers: int) -> Any:
    settings = {
        "NUM_STREAMS": str(workers),
        "INFERENCE_NUM_THREADS": workers,
        "ENABLE_CPU_PINNING": False,
        # Some processors default to 16-bit floats, which cannot hold pixel coordinates.
        "INFERENCE_PRECISION_HINT": "f32",
    }
    return _core().compile_model(graph, "CPU", settings)


class OpenVino:
    """Each of `workers` threads runs the whole graph on a core of its own.

    That beats spreading one image's layers over the cores, since decoding fills the gaps.
    """

    def __init__(self, onnx: bytes | Path, workers: int) -> None:
        openvino = import_offline("openvino")
        openvino.Type.u8.to_dtype()  # its first call deadlocks if two threads make it at once
        steps = openvino.preprocess.PrePostProcessor(read_graph(onnx))
        steps.input().tensor().set_element_type(openvino.Type.u8)
        steps.input().tensor().set_layout(openvino.Layout("NHWC"))
        steps.input().model().set_layout(openvino.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255.0)
        self._compiled = compile_graph(steps.build(), workers)
        self._local = threading.local()

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        outputs = self._local.request.infer([images], share_inputs=True, share_outputs=True)
        return np.asarray(outputs[0])


class OnnxRuntime:
    def __init__(self, onnx: bytes, provider: str) -> None:
        onnxruntime = import_offline("onnxruntime")
        if provider == _CUDA:
            # CUDA and cuDNN from pip lie outside the loader's path. Its advice is printed, and
            # must not land in a command's JSON.
            with redirect_stdout(sys.stderr):
                onnxruntime.preload_dlls()
        self.session = onnxruntime.InferenceSession(onnx, providers=[provider])

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        return np.asarray(self.session.run(None, {"images": as_planes(images)})[0])


def _has_cuda_build() -> bool:
    """Looks for the provider's library, since importing ONNX Runtime would slow every start."""
    spec = find_spec("onnxruntime")
    return bool(
        spec and spec.origin and any(Path(spec.origin).parent.glob("capi/*providers_cuda*"))
    )


def fastest_runtime(onnx: bytes, workers: int) -> Runtime:
    if _has_cuda_build():
        on_gpu = OnnxRuntime(onnx, _CUDA)
        # With no usable GPU or driver, the session quietly takes ONNX Runtime's slower CPU path.
        if _CUDA in on_gpu.session.get_providers():
            return on_gpu
    return OpenVino(onnx, workers)
