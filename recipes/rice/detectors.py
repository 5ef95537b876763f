"""Training the shipped detectors. Finished weights are kept, and a stopped run resumes."""

import math
import subprocess
from collections.abc import Callable
from copy import deepcopy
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
from paddycount.training.recipe import Budget, Recipe

# Training goes on from the weights of release 0.3.0, which this folder at that commit makes from
# the same train splits.
BASE_COMMIT = "2ed3fcf"
SCENES, OPEN_ROW_SCENES = 5000, 700
# Of an image by its boxes. Past this, panicles lie in a heap that no viewer could tell apart.
MOST_COVER, MOST_SIMULATED_COVER = 1.5, 1.1


STEPS, STEADYING_STEPS = 4000, 1200
SIZE_WEIGHT = 0.5  # how far its panicles' size sets an image's zoom, in training and in counting
BARE_ZOOM = 1.3  # for the season's images before heading, which the gauge enlarges
SHARES = {  # of the crops, by source
    "season": 27,
    "frames": 17,
    "jointing": 9,
    "soil": 3,
    "duckweed": 3,
    "weeds": 3,
    "open rows": 4,
    "wheat": 17,
    "simulated": 17,
}
# The network learns the wider one's outputs. From the labels, it counts other fields too high.
RECIPE = Recipe(
    crop_px=192,
    batch=12,
    learning_rate=0.002,
    gains={"teacher": 1},
    augmentation=Augmentation(
        mosaic_chance=0.1,
        zoom=(0.7, 1.4),
        rotation_chance=0.1,
        rotation_degrees=25,
        hue=0.04,
        brightness=0.3,
        soften_chance=0,
        noise_chance=0.15,
        degrade_chance=0.55,
        blank_chance=0.04,
    ),
    seed=1,
)
STEADYING = replace(
    RECIPE,
    learning_rate=0.0007,
    gains={"teacher": 1, "steadying": 12},
    augmentation=replace(RECIPE.augmentation, degrade_chance=0.2),
    seed=2,
)
STEADIED_SHARE = 0.4  # of the final weights; alone, they find more false panicles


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

    @cached_property
    def pools(self) -> list[SamplePool]:
        pools = []
        for name, share in SHARES.items():
            most = MOST_SIMULATED_COVER if name in ("simulated", "open rows") else math.inf
            closer = BARE_ZOOM if name in ("jointing", "soil") else 1
            samples = [
                sources.towards_usual_size(replace(one, zoom=one.zoom * closer), SIZE_WEIGHT)
                for one in self.samples[name]
                if sources.cover(one) < most
            ]
            pools.append(SamplePool(samples, share))
        return pools

    def released(self, arch: str) -> Network:
        path = self.work / f"{arch}-base.safetensors"
        show = ["git", "show", f"{BASE_COMMIT}:src/paddycount/weights/{arch}.safetensors"]
        path.write_bytes(subprocess.check_output(show, cwd=Path(__file__).parent))
        return read_weights(path, arch)

    def narrow_swift(self) -> Network:
        """The released `swift`, cut down and then taught by its former self."""
        wide = self.released("swift")
        taught = self._taught("swift", narrowed(wide), wide, RECIPE, STEPS)
        steadied = self._taught("steadied", deepcopy(taught), wide, STEADYING, STEADYING_STEPS)
        blend(taught, steadied, STEADIED_SHARE)
        return taught

    def _taught(
        self, name: str, student: Network, teacher: Network, recipe: Recipe, steps: int
    ) -> Network:
        weights = self.work / f"{name}.safetensors"
        if not weights.exists():
            torch.manual_seed(recipe.seed)
            job = student, self.pools, recipe, Budget(steps), self.work / f"{name}.ckpt"
            write_weights(weights, fit(*job, teacher=teacher, progress=_printer(name))[0])
        return read_weights(weights, "swift")


def _printer(name: str) -> Callable[[float, Row], None]:
    shown: list[Row] = [{}]

    def progress(spent: float, row: Row) -> None:
        if row != shown[-1]:
            shown.append(row)
            figures = ", ".join(f"{figure} {value:.4g}" for figure, value in row.items())
            print(f"{name} {spent:.0%}: {figures}", flush=True)

    return progress
