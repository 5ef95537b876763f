"""Reading the usual call of `count` without Typer, whose checks are slow to load."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args, get_type_hints

from paddycount.cli.count import count

_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_EXPANDED = re.compile(r"^~|[*?\[$%]")  # by Typer on Windows, whose shells do not


def plain_count_arguments(words: Sequence[str]) -> dict[str, Any] | None:
    """For inputs, `--out` and other options that take one value. Typer gets every other call."""
    if list(words[:1]) != ["count"] or any(map(_EXPANDED.search, words)):
        return None
    kinds = {name: get_args(hint) or (hint,) for name, hint in get_type_hints(count).items()}
    options = {"--" + name.replace("_", "-"): name for name in kinds if name != "inputs"}
    inputs: list[Path] = []
    arguments: dict[str, Any] = {}
    rest = iter(words[1:])
    for word in rest:
        if not word.startswith("-"):
            inputs.append(Path(word))
            continue
        name, text = options.get(word, ""), next(rest, "-")
        kind = kinds[name][0] if name else None
        is_plain = _NUMBER.fullmatch(text) if kind is float else not text.startswith("-")
        if kind not in (float, str, Path) or not is_plain:
            return None
        arguments[name] = kind(text)
    paths = [*inputs, *(value for value in arguments.values() if isinstance(value, Path))]
    is_barred = any(os.access(path, os.F_OK) and not os.access(path, os.R_OK) for path in paths)
    return (
        {"inputs": inputs, **arguments} if inputs and "out" in arguments and not is_barred else None
    )
