"""Running an ONNX graph: on OpenVINO, or on an NVIDIA GPU where ONNX Runtime can reach one."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paddycount import __version__
from paddycount.detect.compiled import cached
from paddycount.offline import import_offline

# RGB bytes (batch, height, width, 3) to the graph's output, which the next call may overwrite.
Runtime = Callable[[NDArray[np.uint8]], NDArray[np.float32]]
WEIGHTS = Path(__file__).parents[1] / "weights"
_CUDA = "CUDAExecutionProvider"
_PROCESSOR = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")

_reading = threading.Lock()
_shipped_locks: dict[str, threading.Lock] = {}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def as_planes(images: NDArray[np.uint8]) -> NDArray[np.float32]:
    """A runtime's bytes as the graph takes them: (batch, 3, height, width), from 0 to 1."""
    return images.transpose(0, 3, 1, 2).astype(np.float32, order="C") / np.float32(255)


@cache
def _core() -> Any:
    openvino = import_offline("openvino")
    openvino.Type.u8.to_dtype()  # its first call deadlocks if two threads make it at once
    return openvino.Core()


def read_graph(onnx: bytes | Path) -> Any:
    """Pass a stranger's graph as bytes: it then has no folder from which to pull in files."""
    return _core().read_model(onnx)


def read_metadata(onnx: bytes, key: str) -> str:
    """Raises RuntimeError if the graph is damaged or lacks the key."""
    with _reading:
        return _metadata(onnx, key)


@lru_cache(maxsize=1)
def _metadata(onnx: bytes, key: str) -> str:
    return str(read_graph(onnx).get_rt_info(["framework", key]).astype(str))


def compile_graph(graph: Any, workers: int) -> Any:
    return _core().compile_model(graph, "CPU", _settings(workers))


def _settings(workers: int) -> dict[str, object]:
    return {
        "NUM_STREAMS": str(workers),
        "INFERENCE_NUM_THREADS": workers,
        "ENABLE_CPU_PINNING": False,
        # Some processors default to 16-bit floats, which cannot hold pixel coordinates.
        "INFERENCE_PRECISION_HINT": "f32",
    }


def _compile_for_bytes(onnx: bytes | Path, workers: int) -> Any:
    graph, openvino = read_graph(onnx), import_offline("openvino")
    steps = openvino.preprocess.PrePostProcessor(graph)
    steps.input().tensor().set_element_type(openvino.Type.u8)
    steps.input().tensor().set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255.0)
    return compile_graph(steps.build(), workers)


def _compiled(onnx: bytes | Path, workers: int) -> Any:
    for path in WEIGHTS.glob("*.onnx"):
        is_alike = isinstance(onnx, bytes) and path.stat().st_size == len(onnx)
        if is_alike and path.read_bytes() == onnx:
            with _shipped_locks.setdefault(path.stem, threading.Lock()):
                return _compiled_shipped(path.stem, onnx, workers)
    return _compile_for_bytes(onnx, workers)


@lru_cache(maxsize=4)
def _compiled_shipped(name: str, onnx: bytes, workers: int) -> Any:
    core, settings = _core(), _settings(workers)
    processor = [core.get_property("CPU", key) for key in _PROCESSOR]
    versions = __version__, import_offline("openvino").__version__
    return cached(
        name,
        ascii((versions, processor, settings)).encode() + onnx,
        lambda: _compile_for_bytes(onnx, workers),
        lambda blob: core.import_model(blob, "CPU", settings),
    )


class OpenVino:
    """Each of `workers` threads runs the whole graph on a core of its own.

    That beats spreading one image's layers over the cores, since decoding fills the gaps.
    """

    def __init__(self, onnx: bytes | Path, workers: int) -> None:
        self._compiled = _compiled(onnx, workers)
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
