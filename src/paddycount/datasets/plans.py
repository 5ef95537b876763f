"""The plan that marks a folder of long work, and how plans that earlier releases stored match."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from paddycount import folders
from paddycount.datasets.dataset import FORMAT, PLAN_FILE

# Up to 0.2.0, a plan named a shipped model by its hash, which changes with each new model.
_SHIPPED_BY_HASH = {
    "5f4f2fb62471fbae1231969a9981970db6973f9fc14e7279b7b19ebd62c1f035": "swift",
    "9644e650c69526d20a51f4acdeb17a079a4d88c8c25d5d333b848e97951f7743": "cblp",
}


def resuming(
    out: Path,
    plan: Mapping[str, object],
    name: str = PLAN_FILE,
    results: Sequence[str] = folders.ANY_FILE,
) -> AbstractContextManager[None]:
    """As `folders.resuming`, which then also accepts this plan as an earlier release stored it."""
    wanted = json.loads(json.dumps({"format": FORMAT, **plan}))
    with suppress(OSError, ValueError, TypeError):
        stored = json.loads((out / name).read_bytes())
        if _migrated(dict(stored), wanted) == wanted:
            wanted = stored
    return folders.resuming(out, name, wanted, results)


def _migrated(stored: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    if stored.get("init") in _SHIPPED_BY_HASH:
        stored["init"] = _SHIPPED_BY_HASH[stored["init"]]
    if "recipe" in stored:
        stored["recipe"] = _filled(stored["recipe"], wanted.get("recipe"))
    return stored


def _filled(stored: Any, wanted: Any) -> Any:
    """Recipes gain settings over time, and a stored one cannot disagree on those that it lacks."""
    if not (isinstance(stored, dict) and isinstance(wanted, dict)):
        return stored
    return wanted | {key: _filled(value, wanted.get(key)) for key, value in stored.items()}
