"""An output folder that belongs to one plan: the same plan resumes, any other is refused."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from paddycount.datasets.dataset import FORMAT, PLAN_FILE
from paddycount.errors import UsageError
from paddycount.files import replacing


def claim(
    out: Path,
    plan: Mapping[str, object],
    name: str = PLAN_FILE,
    results: Sequence[str] = ("[!.]*",),
) -> None:
    """Record the plan in `out/name`. `results` are patterns for the files that it would write."""
    text, path = json.dumps({"format": FORMAT, **plan}, indent=2), out / name
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out}: --out must be a folder, and this is a file")
    with suppress(FileNotFoundError, ValueError):
        if json.loads(path.read_bytes()) == json.loads(text):  # in which 3 equals 3.0
            return
    if held := next((found for pattern in results for found in out.glob(pattern)), None):
        what = "the results of other labels or settings" if path.exists() else "other files"
        raise UsageError(f"{out} holds {what}, such as {held.name}: choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(text)
