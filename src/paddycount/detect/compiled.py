"""Keeping the shipped networks compiled, beside the package's bytecode and as safely.

Compiling takes longer than counting a photo. Each network has one file, which is written again
for another processor or OpenVINO. Where it cannot be written, each start compiles.
"""

import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from paddycount.files import replacing

CACHE = Path(__file__).with_name("__pycache__")
_DIGEST_BYTES = 16


def cached(
    name: str, recipe: bytes, compile: Callable[[], Any], load: Callable[[io.BytesIO], Any]
) -> Any:
    """`recipe` is all on which the compiled network depends."""
    path = CACHE / f"{name}.openvino"
    with suppress(OSError, RuntimeError):
        stored = path.read_bytes()
        digest, blob = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if digest == xxhash.xxh3_128_digest(recipe + blob):
            return load(io.BytesIO(blob))
    compiled = compile()
    with suppress(OSError, RuntimeError), replacing(path) as partial, partial.open("wb") as file:
        blob = compiled.export_model().getvalue()
        file.write(xxhash.xxh3_128_digest(recipe + blob) + blob)
    return compiled
