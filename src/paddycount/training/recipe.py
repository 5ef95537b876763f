"""The settings of a training run."""

from dataclasses import dataclass, field

from paddycount.datasets.augment import Augmentation
from paddycount.errors import UsageError

LOSSES = ("piouv2", "ciou", "giou", "siou", "mpdiou", "wiouv3")


@dataclass(frozen=True)
class Assignment:
    """An anchor's target is t / max(t) · max(IoU)^quality_power; t = √score · IoU^overlap_power.

    With YOLO's powers, a large, loose panicle's target is low and falls on a few anchors that no
    network can foretell. It then scores lower than a small one, and no threshold counts both.
    """

    overlap_power: float = 2
    quality_power: float = 0
    anchor_share: float = 0  # of the anchors in a large box, if that is more than the usual ten


YOLO_ASSIGNMENT = Assignment(overlap_power=6, quality_power=1)


@dataclass(frozen=True)
class Recipe:
    crop_px: int = 256
    batch: int = 8
    accumulate: int = 1
    optimiser: str = "muon"  # or "sgd"
    learning_rate: float = 0.004
    weight_decay: float = 0.05
    warmup: float = 0.03  # share of the budget
    loss: str = "piouv2"
    assignment: Assignment = Assignment()
    size_power: float = 0  # a box's odds are scaled by its side to this power, about 24 px
    gains: dict[str, float] = field(
        default_factory=lambda: {"box": 5.0, "class": 1.0, "dfl": 1.0, "mask": 3.0}
    )
    augmentation: Augmentation = field(default_factory=Augmentation)
    seed: int = 0

    def __post_init__(self) -> None:
        if self.loss not in LOSSES:
            raise UsageError(f"Unknown loss {self.loss!r}: use one of {', '.join(LOSSES)}")


RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        crop_px=640,
        batch=16,
        accumulate=4,
        optimiser="sgd",
        learning_rate=0.01,
        weight_decay=0.0005,
        assignment=YOLO_ASSIGNMENT,
        gains={"box": 7.5, "class": 0.5, "dfl": 1.5},
        augmentation=Augmentation(1, (0.5, 1.5), 1, hue=0.015, saturation=0.7, brightness=0.4),
    ),
}


@dataclass(frozen=True)
class Budget:
    """Training ends at the step or the time given, whichever comes first."""

    steps: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        limits = [limit for limit in (self.steps, self.minutes) if limit is not None]
        if not limits or not all(0 < limit < float("inf") for limit in limits):
            raise UsageError("A training budget must be more than 0 epochs or minutes")

    def spent(self, steps: int, seconds: float) -> float:
        """The share used, from 0 to 1."""
        by_steps = steps / self.steps if self.steps else 0
        by_time = seconds / 60 / self.minutes if self.minutes else 0
        return min(1, max(by_steps, by_time))
