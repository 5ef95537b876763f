"""The page's work on disk, with its undo steps: a reload, a crash or a restart loses nothing."""

import base64
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import xxhash
from pydantic import BaseModel, ValidationError

from paddycount.errors import InputError
from paddycount.files import replacing
from paddycount.layout.backdrops import MapBackdrop
from paddycount.layout.choices import Attached, Layout, Point
from paddycount.plots.drawn import affine_between, image_corners

_MOST_STEPS = 200
_LANDMARK_IMAGES = 20


class Draft(BaseModel):
    format: Literal[1] = 1
    steps: list[Layout] = [Layout()]
    at: int = 0
    files: dict[str, str] = {}  # in base 64, by digest
    # For each backdrop, the pixels of some images' corners, by the images' identities.
    landmarks: dict[str, dict[str, list[Point]]] = {}
    saved: Layout | None = None
    saved_digest: str | None = None  # of the plot file, as it was written
    run_plots: str | None = None  # a digest of the run's plots, when last seen

    @property
    def layout(self) -> Layout:
        return self.steps[self.at]

    def change(self, layout: Layout, amends: bool = False) -> None:
        """With `amends`, as while a number is typed, the last step is replaced."""
        if layout != self.layout:
            kept = self.steps[: self.at + (not amends or not self.at)]
            self.steps = [*kept, layout][-_MOST_STEPS:]
            self.at = len(self.steps) - 1

    def attach(self, name: str, content: bytes) -> Attached:
        digest = xxhash.xxh3_128_hexdigest(content)
        self.files[digest] = base64.b64encode(content).decode()
        return Attached(name=name[-200:], digest=digest)

    def content(self, file: Attached) -> bytes:
        if file.digest not in self.files:
            raise InputError(f"{file.name}: choose the file again")
        return base64.b64decode(self.files[file.digest])

    def follow(self, backdrops: Mapping[str, MapBackdrop]) -> None:
        """Keep the corners on their crop, if a flight was renamed or counted with other photos."""
        now = {
            key: {
                identity: backdrop.quick_map.to_pixels(corners)
                for identity, corners in image_corners(backdrop.quick_map).items()
            }
            for key, backdrop in backdrops.items()
        }
        layouts = [*self.steps, *filter(None, [self.saved])]
        for (old, then), (new, own) in itertools.product(self.landmarks.items(), now.items()):
            if shared := sorted(then.keys() & own.keys()):
                move = affine_between(*(np.vstack([m[i] for i in shared]) for m in (then, own)))
                for layout in (layout for layout in layouts if layout.corners.get(old)):
                    moved = move(np.array(layout.corners.pop(old))).round(2)
                    layout.corners[new] = [(x, y) for x, y in moved.tolist()]
                    layout.home = new if layout.home == old else layout.home
        for layout in layouts:
            layout.home = layout.home if layout.home in backdrops else None
        self.landmarks = {
            key: {
                identity: [(x, y) for x, y in corners.tolist()]
                for identity, corners in list(own.items())[:: 1 + len(own) // _LANDMARK_IMAGES]
            }
            for key, own in now.items()
        }


def read_draft(path: Path) -> Draft:
    if not path.exists():
        return Draft()
    try:
        draft = Draft.model_validate_json(path.read_bytes())
    except ValidationError:
        draft = None
    if draft is None or not 0 <= draft.at < len(draft.steps):
        raise InputError(f"{path}: not a layout that this paddycount reads; move it away")
    return draft


def write_draft(path: Path, draft: Draft) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(draft.model_dump_json(), encoding="utf-8")
