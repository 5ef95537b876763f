"""What each of the user's actions does to an image's marks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Detections, areas, iou
from paddycount.corrections.marks import PANICLES, Kind, Mark, corrected, overruled, touching
from paddycount.corrections.store import ConflictError
from paddycount.imagery.raster import Window

Box = tuple[float, ...]
Mask = NDArray[np.bool_]  # over the model's boxes
_NESTED_SHARE = 0.5  # of the smaller of two boxes


@dataclass(frozen=True)
class Editor:
    """Each method takes the marks as they are, and returns them as they are to be."""

    found: Detections  # the model's, down to its floor
    threshold: float

    def replace(self, marks: list[Mark], old: Box | None, new: Box | None) -> list[Mark]:
        """Add a box (no `old`), delete one (no `new`), or move or resize one."""
        shown, after = self._shown(marks), list(marks)
        if old is not None:
            own = next((mark for mark in marks if mark.kind in PANICLES and mark.box == old), None)
            if own:
                after.remove(own)
            elif (same := shown & (self.found.boxes == np.array(old, np.float32)).all(1)).any():
                shown &= ~same
            else:
                raise ConflictError("That box was changed in another tab, or by a new count.")
            if own is None or own.kind == "confirmed":
                after.append(Mark("removed", old))
        if new is not None:
            after.append(Mark("added", new))
        elif old is not None:
            # Of two boxes on one panicle the user chose the other, where a next model may have one.
            chosen = self._nested_with(old, shown)
            after, shown = after + self._marked("confirmed", chosen), shown & ~chosen
        return self._holding(after, shown)

    def check(self, marks: list[Mark], window: Window, seen: Sequence[Box]) -> list[Mark]:
        """Fix the boxes that the user saw, those cut by the window's edge too."""
        present = corrected(self.found, marks).above(self.threshold).boxes
        if set(map(tuple, present[touching(present, window)].tolist())) != set(seen):
            raise ConflictError("This window has changed since it was shown. Look again.")
        shown = self._shown(marks)
        fixed = shown & touching(self.found.boxes, window)
        after = [*marks, *self._marked("confirmed", fixed), Mark("checked", window)]
        return self._holding(after, shown & ~fixed)

    def uncheck(self, marks: list[Mark], window: Window) -> list[Mark]:
        """Its boxes stay as they are."""
        after = [mark for mark in marks if mark != Mark("checked", window)]
        return self._holding(after, self._shown(marks))

    def _holding(self, marks: list[Mark], shown: Mask) -> list[Mark]:
        """Add marks until just these of the model's boxes show.

        A box drawn in a clump would otherwise pass for its neighbour's twin, and hide it.
        """
        while ((now := self._shown(marks)) != shown).any():
            more = self._marked("confirmed", shown & ~now) + self._marked("removed", now & ~shown)
            if set(more) <= set(marks):  # the model gave one box twice
                break
            marks, shown = marks + more, shown & now
        return marks

    def _nested_with(self, box: Box, among: Mask) -> Mask:
        one, boxes = np.array(box, np.float32), self.found.boxes
        overlap = iou(one, boxes)
        shared = overlap * (areas(one) + areas(boxes)) / (1 + overlap)
        return among & (shared >= _NESTED_SHARE * np.minimum(areas(one), areas(boxes)))

    def _shown(self, marks: list[Mark]) -> Mask:
        return ~overruled(self.found, marks) & (self.found.scores >= self.threshold)

    def _marked(self, kind: Kind, which: Mask) -> list[Mark]:
        return [Mark(kind, tuple(box)) for box in self.found.boxes[which].tolist()]
