"""Which of a dataset's classes are panicles."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from paddycount.datasets.formats.annotation import ImageLabels
from paddycount.errors import UsageError
from paddycount.tables.ids import some

_LIKE_PANICLE = re.compile(r"panicle|pan[ií]cul[ae]|[稻稲]穗|稲穂|^[穗穂]$")
_NEGATED = re.compile(r"(^|[\W_])(non?|not)[\W_]*(rice[\W_]*)?pan|非")


def class_key(label: str) -> str:
    """`Panicle` and `panicle ` are one class."""
    return label.strip().casefold()


def panicle_classes(source: Path, entries: Sequence[ImageLabels], asked: Sequence[str]) -> set[str]:
    """Those asked for; else the one named like a panicle; else the only one. Never a guess."""
    used = Counter(class_key(shape.label) for entry in entries for shape in entry.shapes)
    known = {*used, *map(class_key, {name for entry in entries for name in entry.classes})}
    listing = some((f"'{name}' ({count:,})" for name, count in used.most_common()), 20)
    if asked:
        if unknown := [name for name in asked if class_key(name) not in known]:
            raise UsageError(f"{source}: has no class '{unknown[0]}', only: {listing}")
        return set(map(class_key, asked))
    alike = {name for name in known if _LIKE_PANICLE.search(name) and not _NEGATED.search(name)}
    if len(alike) > 1:
        alike &= used.keys()
    if len(alike) == 1:
        return alike
    if len(used) <= 1:
        return set(used)
    raise UsageError(
        f"{source}: which of these classes are panicles? {listing}. Say so with: "
        "paddycount dataset SOURCE --out DIR --class NAME (repeat --class for several)"
    )
