"""The run's `adapted-N` folders. What the page says of them is read from them, so it lasts."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from paddycount.folders import free_folder

STEM = "adapted"
_UNFINISHED_FILE = ".unfinished"  # holds what the adapting in its folder depends on


def offer(folder: Path, model: str) -> dict[str, Any] | None:
    """The figures and the path of the newest model that was found better than this one."""
    for adapted in _newest_first(folder):
        with suppress(OSError, ValueError, KeyError):
            figures = dict(json.loads((adapted / "adaptation.json").read_bytes()))
            path = adapted / "model.onnx"
            if figures["is_better"] and figures["initial_sha256"] == model and path.is_file():
                return figures | {"model": str(path), "name": adapted.name}
    return None


def unfinished(folder: Path) -> Path | None:
    return next((f for f in _newest_first(folder)[:1] if (f / _UNFINISHED_FILE).is_file()), None)


def begin(folder: Path, plan: str) -> Path:
    """The folder to adapt in: the one that was interrupted, if it has the same plan."""
    if (out := unfinished(folder)) and (out / _UNFINISHED_FILE).read_bytes() == plan.encode():
        return out
    (out := free_folder(folder, STEM)).mkdir()
    (out / _UNFINISHED_FILE).write_bytes(plan.encode())
    return out


def end(out: Path) -> None:
    (out / _UNFINISHED_FILE).unlink()
    with suppress(OSError):  # it stays unless it is empty
        out.rmdir()


def _newest_first(folder: Path) -> list[Path]:
    numbered = {
        int(number[1]): path
        for path in folder.glob(f"{STEM}-*")
        if (number := re.fullmatch(rf"{STEM}-([0-9]+)", path.name)) and not path.is_symlink()
    }
    return [numbered[number] for number in sorted(numbered, reverse=True)]
