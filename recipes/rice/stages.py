"""The training stages of the shipped detectors. A finished stage is kept; a stopped one resumes."""

import math
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import sources
import torch
from narrowing import narrowed

from paddycount.datasets.augment import Augmentation, Sample, SamplePool
from paddycount.exporting.model_file import read_weights, write_weights
from paddycount.nn.network import Network
from paddycount.training.fitting import Row, fit
from paddycount.training.learner import blend
from paddycount.training.recipe import Assignment, Budget, Recipe

# Training goes on from the weights of release 0.3.0, which this folder at that commit makes from
# the same train splits.
BASE_COMMIT = "2ed3fcf"
SCENES, OPEN_ROW_SCENES = 5000, 700
MOST_COVER = 1.5  # past this, simulated panicles lie in a heap that no viewer could tell apart


@dataclass(frozen=True)
class Stage:
    name: str
    steps: int
    shares: dict[str, float]  # of the crops, by source
    recipe: Recipe
    most_cover: float = math.inf  # of a simulated scene by its boxes
    keep: float = 0  # the share of the stage's initial weights in its result


SHARES = {
    "season": 15,
    "frames": 15,
    "jointing": 2,
    "soil": 2,
    "duckweed": 4,
    "weeds": 3,
    "open rows": 5,
    "wheat": 20,
    "simulated": 34,
}
RECIPE = Recipe(
    crop_px=192,
    batch=12,
    learning_rate=0.0025,
    assignment=Assignment(anchor_share=0.5),
    size_power=0.25,
    augmentation=Augmentation(
        mosaic_chance=0.1,
        zoom=(0.6, 1.5),
        rotation_chance=0.1,
        rotation_degrees=25,
        hue=0.04,
        brightness=0.3,
        soften_chance=0,
        noise_chance=0.15,
        degrade_chance=0.65,
        blank_chance=0.04,
    ),
)
# Simulated clumps and the loss on the count teach a network to add boxes where it is unsure, which
# on other fields is often. So the later stages have mostly real images, and no such loss. They are
# short, since a long one fits the two rice sources too closely.
REAL_SHARES = SHARES | {"season": 22, "frames": 30, "duckweed": 5, "wheat": 12, "simulated": 17}
REAL_RECIPE = replace(RECIPE, learning_rate=0.0012, size_power=0.25, gains=Recipe().gains, seed=1)
LAST_SHARES = REAL_SHARES | {"jointing": 5, "soil": 3, "weeds": 4}
LAST_RECIPE = replace(REAL_RECIPE, learning_rate=0.0008, seed=2)
STAGES = {
    "swift": [
        Stage("swift-broad", 16000, SHARES, RECIPE, most_cover=1.1),
    ],
    "cblp": [
        Stage("cblp-broad", 1400, SHARES, replace(RECIPE, batch=12, learning_rate=0.002)),
        Stage("cblp-real", 1200, REAL_SHARES, replace(REAL_RECIPE, batch=12)),
        Stage(
            "cblp-last",
            700,
            LAST_SHARES | {"jointing": 6, "soil": 4},
            replace(LAST_RECIPE, batch=12),
        ),
    ],
}


@dataclass(frozen=True)
class TrainingFolder:
    data: Path
    work: Path

    @cached_property
    def samples(self) -> dict[str, list[Sample]]:
        rice = sources.rice_windows(self.data, "train")
        season, frames = rice["rice-season"], rice["rice-frames"]
        bare = sources.before_heading(self.data, "train")
        weedless = bare * 8 + season[::2] + frames
        samples = {
            "season": season,
            "frames": frames,
            "jointing": bare,
            "soil": [sources.with_sunlit_soil(image, n) for n, image in enumerate(bare * 8)],
            "duckweed": [sources.with_duckweed(image, n) for n, image in enumerate(weedless)],
            "weeds": sources.weeds_and_bleached_leaves(self.data),
            "open rows": sources.open_row_scenes(self.work / "scenes", OPEN_ROW_SCENES),
            "wheat": sources.wheat(self.data),
            "simulated": sources.scenes(self.work / "scenes", SCENES),
        }
        return {
            name: [one for one in some if sources.cover(one) < MOST_COVER]
            for name, some in samples.items()
        }

    def pools(self, stage: Stage) -> list[SamplePool]:
        pools = []
        for name, share in stage.shares.items():
            most = stage.most_cover if name in ("simulated", "open rows") else math.inf
            kept = (one for one in self.samples[name] if sources.cover(one) < most)
            pools.append(SamplePool(list(map(sources.towards_usual_size, kept)), share))
        return pools

    def base(self, arch: str) -> Network:
        path = self.work / f"{arch}-base.safetensors"
        show = ["git", "show", f"{BASE_COMMIT}:src/paddycount/weights/{arch}.safetensors"]
        path.write_bytes(subprocess.check_output(show, cwd=Path(__file__).parent))
        network = read_weights(path, arch)
        return narrowed(network) if arch == "swift" else network

    def trained(self, arch: str, stages: list[Stage]) -> Network:
        """The network after these stages."""
        if not stages:
            return self.base(arch)
        weights = self.work / f"{stages[-1].name}.safetensors"
        if not weights.exists():
            network = self._run(stages[-1], self.trained(arch, stages[:-1]))
            if stages[-1].keep:
                blend(network, self.trained(arch, stages[:-1]), stages[-1].keep)
            write_weights(weights, network)
        return read_weights(weights, arch)

    def _run(self, stage: Stage, network: Network) -> Network:
        torch.manual_seed(stage.recipe.seed)
        checkpoint, budget = self.work / f"{stage.name}.ckpt", Budget(stage.steps)
        progress = _printer(stage.name)
        return fit(network, self.pools(stage), stage.recipe, budget, checkpoint, progress=progress)[
            0
        ]


def _printer(name: str) -> Callable[[float, Row], None]:
    shown: list[Row] = [{}]

    def progress(spent: float, row: Row) -> None:
        if row != shown[-1]:
            shown.append(row)
            figures = ", ".join(f"{figure} {value:.4g}" for figure, value in row.items())
            print(f"{name} {spent:.0%}: {figures}", flush=True)

    return progress
