"""Which of a dataset's classes are panicles."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from paddycount.datasets.formats.annotation import ImageLabels
from paddycount.datasets.names import folded
from paddycount.errors import UsageError
from paddycount.tables.ids import some

_LIKE_PANICLE = re.compile(r"panicle|pan[ií]cul[ae]|[稻稲]穗|稲穂|^[穗穂]$")
_NEGATED = re.compile(r"(^|[\W_])(non?|not)[\W_]*(rice[\W_]*)?pan|非")


def panicle_classes(
    source: Path, labelled: Sequence[ImageLabels], asked: Sequence[str]
) -> set[str]:
    """Those asked for; else the one named like a panicle; else the only one. Never a guess."""
    used = Counter(folded(shape.label) for labels in labelled for shape in labels.shapes)
    # A GIS or a sheet lets a box go unnamed. Beside a single class, it is of that class.
    unnamed = {""} if len(used.keys() - {""}) <= 1 and used.pop("", 0) else set()
    known = {*used, *map(folded, {name for labels in labelled for name in labels.classes})}
    listing = some((f"'{name}' ({count:,})" for name, count in used.most_common()), 20)
    if asked:
        if unknown := [name for name in asked if folded(name) not in known]:
            raise UsageError(f"{source}: has no class '{unknown[0]}', only: {listing}")
        return set(map(folded, asked)) | unnamed
    alike = {name for name in known if _LIKE_PANICLE.search(name) and not _NEGATED.search(name)}
    if len(alike) > 1:
        alike &= used.keys()
    if len(alike) == 1:
        return alike | unnamed
    if len(used) <= 1:
        return set(used) | unnamed
    raise UsageError(
        f"{source}: which of these classes are panicles? {listing}. Say so with: "
        "paddycount dataset SOURCE --out DIR --class NAME (repeat --class for several)"
    )
