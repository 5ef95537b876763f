"""An endless, seeded stream of augmented batches from weighted pools of samples."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from paddycount.datasets.augment import SamplePool, training_views
from paddycount.datasets.degrade import in_worse_air
from paddycount.training.recipe import Recipe


class Batch(NamedTuple):
    pixels: Tensor  # (B, H, W, 3) bytes
    masks: Tensor  # (B, H, W) bytes
    boxes: Tensor  # (G, 4)
    box_images: Tensor  # (G,)
    clear_pixels: Tensor  # for a teacher: the same views, before `steadying` spoils them


class Batches(IterableDataset[Batch]):
    """Batch n depends on the seed, the process's rank and n alone, so a resumed run goes on."""

    def __init__(self, pools: Sequence[SamplePool], recipe: Recipe, first: int, rank: int) -> None:
        self.pools, self.recipe, self.first, self.rank = pools, recipe, first, rank

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        offset, step = (worker.id, worker.num_workers) if worker else (0, 1)
        return map(self.batch, itertools.count(self.first + offset, step))

    def batch(self, index: int) -> Batch:
        rng = np.random.default_rng([self.recipe.seed, self.rank, index])
        recipe = self.recipe
        views = training_views(self.pools, recipe.batch, recipe.crop_px, recipe.augmentation, rng)
        pixels = clear = np.stack([view.pixels for view in views])
        if "steadying" in recipe.gains:
            pixels = np.stack([in_worse_air(one, rng) for one in clear])
        return Batch(
            torch.from_numpy(pixels),
            torch.from_numpy(np.array([view.mask for view in views])),
            torch.from_numpy(np.concatenate([view.boxes for view in views])),
            torch.repeat_interleave(torch.tensor([len(view.boxes) for view in views])),
            torch.from_numpy(clear),
        )
