"""The one type that every label format is read into."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from paddycount import folders
from paddycount.boxes import Boxes
from paddycount.errors import UsageError

SPLITS = ("train", "val", "test")
UNSPLIT = "all"  # the only split of a set that names none
FORMAT = 1  # of the folders that `dataset` writes
FORMAT_KEY = "paddycount_format"
LAYOUT_FILE = "data.yaml"  # written last
PLAN_FILE = "paddycount-plan.json"  # marks a folder of ours, and says how it was made
PHOTOS_FILE = "paddycount-photos.json"  # for each split, the digests of the photos it was cut from


@dataclass(frozen=True)
class LabelledImage:
    path: Path
    boxes: Boxes  # in pixels of the upright, full-size image

    def digest(self) -> str:
        """Of the file's content, and short enough for a model to carry thousands."""
        return folders.digest(self.path)[:12]


@dataclass(frozen=True)
class LabelledMosaic(LabelledImage):
    """Only the ground around its boxes is known to be labelled."""


@dataclass(frozen=True)
class Dataset:
    source: Path
    splits: dict[str, list[LabelledImage]]
    notes: list[str] = field(default_factory=list)  # what was dropped or converted
    unread: list[str] = field(default_factory=list)  # each file that failed, with the cause

    @property
    def scored_split(self) -> str:
        """Where none is named: val, else test, else the only one."""
        return next((n for n in ("val", "test", *self.splits) if self.splits.get(n)), "val")

    def split(self, name: str) -> list[LabelledImage]:
        if not self.splits.get(name):
            present = ", ".join(key for key, images in self.splits.items() if images) or "none"
            raise UsageError(f"{self.source}: no labelled {name!r} split; it has: {present}")
        return self.splits[name]


def fingerprint(images: Iterable[LabelledImage]) -> str:
    """Changes with the images' names, sizes and boxes, and not when their folder moves."""
    digest = hashlib.sha256()
    for image in images:
        digest.update(ascii((image.path.name, image.path.stat().st_size)).encode())
        digest.update(image.boxes.tobytes())
    return digest.hexdigest()
