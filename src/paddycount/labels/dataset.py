"""The one type that every label format is read into."""

from dataclasses import dataclass, field
from pathlib import Path

from paddycount.boxes import Boxes
from paddycount.errors import UsageError


@dataclass(frozen=True)
class LabelledImage:
    path: Path
    boxes: Boxes  # in pixels of the upright, full-size image


@dataclass(frozen=True)
class Dataset:
    source: Path
    splits: dict[str, list[LabelledImage]]
    notes: list[str] = field(default_factory=list)  # what was dropped or converted

    def split(self, name: str) -> list[LabelledImage]:
        if not self.splits.get(name):
            present = ", ".join(key for key, images in self.splits.items() if images) or "none"
            raise UsageError(f"{self.source}: no labelled {name!r} split; it has: {present}")
        return self.splits[name]
