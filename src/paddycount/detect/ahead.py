"""Loading the shipped networks on another core, while a command imports the rest."""

import threading
from contextlib import suppress

from paddycount.detect.model import DEFAULT, SHIPPED, load_model
from paddycount.detect.runtime import OpenVino, usable_cores
from paddycount.detect.zoom import load_gauges
from paddycount.errors import PaddycountError
from paddycount.offline import import_offline


def load_ahead(model: str | None) -> None:
    """The runtime keeps what is loaded here. A failure recurs at the network's first use."""

    def load() -> None:
        with suppress(PaddycountError, OSError, RuntimeError):
            shipped = load_model(model) if (model or DEFAULT) in SHIPPED else None
            load_gauges()
            if shipped:
                OpenVino(shipped.onnx, usable_cores())

    import_offline("openvino", without=["openvino.tools.ovc"])  # counting needs no converter
    threading.Thread(target=load, name="paddycount-loading").start()
