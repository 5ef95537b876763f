"""The training stages of the shipped detectors. A finished stage is kept; a stopped one resumes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import sources
import torch
from safetensors.torch import load_file

from paddycount.datasets.augment import Augmentation, Sample
from paddycount.nn.network import Network
from paddycount.training.batches import Source
from paddycount.training.fitting import Row, fit
from paddycount.training.model_file import write_weights
from paddycount.training.recipe import YOLO_ASSIGNMENT, Assignment, Budget, Recipe

SCENES = 3000


@dataclass(frozen=True)
class Stage:
    name: str
    steps: int
    shares: dict[str, float]  # of the crops, by source
    recipe: Recipe


BROAD = {"season": 25, "frames": 20, "jointing": 4, "wheat": 8, "simulated": 43}
FROM_SCRATCH = Recipe(learning_rate=0.005, augmentation=Augmentation(camera_chance=0))
SWIFT_BROAD = Stage(
    "swift-broad", 7000, BROAD, replace(FROM_SCRATCH, batch=16, assignment=YOLO_ASSIGNMENT)
)
CBLP_BROAD = Stage(
    "cblp-broad",
    2400,
    BROAD | {"soil": 3, "open rows": 4},
    replace(FROM_SCRATCH, batch=12, assignment=Assignment(2, 1)),
)
RICE = {
    "season": 31,
    "frames": 24,
    "jointing": 4,
    "soil": 7,
    "open rows": 10,
    "wheat": 3,
    "simulated": 21,
}
SWIFT_RICE = Stage("swift-rice", 2000, RICE, Recipe(batch=16, learning_rate=0.002, seed=1))
CBLP_RICE = Stage("cblp-rice", 800, RICE, Recipe(batch=12, learning_rate=0.0015, seed=1))
TAUGHT = RICE | {"season": 23, "taught season": 7, "frames": 17, "taught frames": 9}
SWIFT_TAUGHT = Stage(
    "swift-taught",
    2600,
    TAUGHT,
    Recipe(
        batch=16,
        learning_rate=0.0016,
        size_power=0.4,
        augmentation=Augmentation(zoom=(0.72, 1.45)),
        seed=2,
    ),
)
CBLP_TAUGHT = Stage(
    "cblp-taught", 500, TAUGHT, Recipe(batch=12, learning_rate=0.001, size_power=0.6, seed=2)
)


@dataclass(frozen=True)
class Workshop:
    data: Path
    work: Path

    @cached_property
    def samples(self) -> dict[str, list[Sample]]:
        rice = sources.rice_windows(self.data, "train")
        bare = sources.before_heading(self.data, "train")
        return {
            "season": rice["rice-season"],
            "frames": rice["rice-frames"],
            "jointing": bare,
            "soil": [sources.with_sunlit_soil(image, n) for n, image in enumerate(bare * 25)],
            "open rows": sources.open_row_scenes(self.work / "scenes", SCENES // 6),
            "wheat": sources.wheat(self.data),
            "simulated": sources.scenes(self.work / "scenes", SCENES),
        }

    def sources(self, stage: Stage) -> list[Source]:
        return [Source(self.samples[name], share) for name, share in stage.shares.items()]

    def run(self, stage: Stage, build: Callable[[], Network]) -> Network:
        torch.manual_seed(stage.recipe.seed)
        network, weights = build(), self.work / f"{stage.name}.safetensors"
        if weights.exists():
            network.load_state_dict(load_file(weights))
            return network.eval()
        shown: list[Row] = [{}]

        def progress(spent: float, row: Row) -> None:
            if row != shown[-1]:
                shown.append(row)
                figures = ", ".join(f"{name} {value:.4g}" for name, value in row.items())
                print(f"{stage.name} {spent:.0%}: {figures}", flush=True)

        checkpoint, budget = weights.with_suffix(".ckpt"), Budget(stage.steps)
        network, _ = fit(
            network, self.sources(stage), stage.recipe, budget, checkpoint, progress=progress
        )
        write_weights(weights, network)
        return network
