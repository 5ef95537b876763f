"""Importing libraries that would otherwise send telemetry as they load."""

import importlib
import os
import sys
import threading
from collections.abc import Sequence
from typing import Any

_TELEMETRY = "openvino_telemetry"
_lock = threading.Lock()


def import_offline(name: str, *, without: Sequence[str] = ()) -> Any:
    """Import openvino, nncf or onnxruntime with telemetry off, for this process only.

    OpenVINO and NNCF fall back on silent stubs when their telemetry package will not import,
    which holds for releases that predate OpenVINO's opt-out variable too. `without` names other
    optional parts to leave out.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with _lock:
        blocked = [
            module
            for module in (_TELEMETRY, *without)
            if sys.modules.setdefault(module, None) is None  # type: ignore[arg-type]
        ]
        try:
            return importlib.import_module(name)
        finally:
            for module in blocked:
                del sys.modules[module]
