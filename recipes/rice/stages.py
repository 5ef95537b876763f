"""The training stages of the shipped detectors. A finished stage is kept; a stopped one resumes."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import sources
import torch

from paddycount.datasets.augment import Augmentation, Sample, SamplePool
from paddycount.exporting.model_file import read_weights, write_weights
from paddycount.nn.network import Network
from paddycount.training.fitting import Row, fit
from paddycount.training.recipe import Assignment, Budget, Recipe

# Training goes on from the weights of release 0.2.0, which this folder at that commit makes from
# scratch on the same train splits.
BASE_COMMIT = "7cd015d"
SCENES, OPEN_ROW_SCENES = 2600, 700


@dataclass(frozen=True)
class Stage:
    name: str
    steps: int
    shares: dict[str, float]  # of the crops, by source
    recipe: Recipe


SHARES = {
    "season": 19,
    "frames": 21,
    "jointing": 2,
    "soil": 2,
    "duckweed": 4,
    "weeds": 3,
    "open rows": 7,
    "wheat": 7,
    "simulated": 35,
}
RECIPE = Recipe(
    crop_px=192,
    batch=16,
    learning_rate=0.003,
    assignment=Assignment(anchor_share=0.5),
    gains=Recipe().gains | {"count": 8},
    augmentation=Augmentation(
        mosaic_chance=0.1,
        zoom=(0.65, 1.6),
        rotation_chance=0.1,
        rotation_degrees=25,
        hue=0.04,
        brightness=0.25,
        soften_chance=0,
        noise_chance=0.15,
        degrade_chance=0.65,
        blank_chance=0.04,
    ),
)
# Simulated clumps and the loss on the count teach a network to add boxes where it is unsure, which
# on other fields is often. So a short last stage has mostly real images, and no such loss. A long
# one fits the two rice sources too closely.
REAL_SHARES = SHARES | {"season": 22, "frames": 30, "duckweed": 5, "wheat": 12, "simulated": 17}
REAL_RECIPE = replace(RECIPE, learning_rate=0.0012, size_power=0.25, gains=Recipe().gains, seed=1)
STAGES = {
    "swift": [
        Stage("swift-broad", 4500, SHARES, RECIPE),
        Stage("swift-real", 600, REAL_SHARES, REAL_RECIPE),
    ],
    "cblp": [
        Stage("cblp-broad", 1400, SHARES, replace(RECIPE, batch=12, learning_rate=0.002)),
        Stage("cblp-real", 1200, REAL_SHARES, replace(REAL_RECIPE, batch=12)),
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
        return {name: list(filter(sources.is_countable, some)) for name, some in samples.items()}

    def pools(self, stage: Stage) -> list[SamplePool]:
        return [
            SamplePool(
                [sources.towards_usual_size(one) for one in self.samples[name]],
                share,
            )
            for name, share in stage.shares.items()
        ]

    def base(self, arch: str) -> Network:
        path = self.work / f"{arch}-base.safetensors"
        show = ["git", "show", f"{BASE_COMMIT}:src/paddycount/weights/{arch}.safetensors"]
        path.write_bytes(subprocess.check_output(show, cwd=Path(__file__).parent))
        network = read_weights(path, arch)
        if arch == "cblp":
            network.head.use_running_statistics()
        return network

    def trained(self, arch: str, stages: list[Stage]) -> Network:
        """The network after these stages."""
        if not stages:
            return self.base(arch)
        weights = self.work / f"{stages[-1].name}.safetensors"
        if not weights.exists():
            write_weights(weights, self._run(stages[-1], self.trained(arch, stages[:-1])))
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
