"""Box arithmetic. A box is (x_min, y_min, x_max, y_max) in pixels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float32]  # (n, 4)


def centres(boxes: Boxes) -> NDArray[np.float32]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sides(boxes: Boxes) -> NDArray[np.float32]:
    return boxes[..., 2:] - boxes[..., :2]


def areas(boxes: Boxes) -> NDArray[np.float32]:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def median_side(boxes: Boxes) -> float:
    """Of squares with the boxes' areas."""
    return float(np.median(np.sqrt(areas(boxes))))


def from_centres(centre_size: NDArray[Any]) -> Boxes:
    """Corners of rows of (centre x, centre y, width, height)."""
    centre, half = centre_size[..., :2], centre_size[..., 2:] / 2
    return np.concatenate([centre - half, centre + half], axis=-1, dtype=np.float32)


def clip(boxes: Boxes, width: float, height: float) -> Boxes:
    return boxes.clip(0, np.array([width, height, width, height], np.float32))


def iou(a: Boxes, b: Boxes) -> NDArray[np.float32]:
    """Intersection over union, broadcast: pass `a[:, None]` for all pairs."""
    # Column by column: NumPy is several times slower on rows of two.
    width, height = (
        np.maximum(np.minimum(a[..., far], b[..., far]) - np.maximum(a[..., near], b[..., near]), 0)
        for near, far in ((0, 2), (1, 3))
    )
    overlap = width * height
    return np.asarray(overlap / np.maximum(areas(a) + areas(b) - overlap, 1e-9))


@dataclass(frozen=True)
class Detections:
    boxes: Boxes
    scores: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: NDArray[Any] | slice) -> "Detections":
        return Detections(self.boxes[which], self.scores[which])

    def above(self, threshold: float) -> "Detections":
        return self[self.scores >= threshold]

    @staticmethod
    def join(parts: Iterable["Detections"]) -> "Detections":
        parts = list(parts)
        return Detections(
            np.concatenate([np.empty((0, 4), np.float32), *(part.boxes for part in parts)]),
            np.concatenate([np.empty(0, np.float32), *(part.scores for part in parts)]),
        )
