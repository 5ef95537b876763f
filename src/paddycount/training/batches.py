"""An endless, seeded stream of augmented batches from weighted sources of samples."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import IterableDataset, get_worker_info

from paddycount.datasets.augment import Sample, training_view
from paddycount.training.recipe import Recipe


@dataclass(frozen=True)
class Source:
    samples: Sequence[Sample]
    weight: float = 1.0  # its share of the crops, against the other sources'


class Batch(NamedTuple):
    pixels: Tensor  # (B, H, W, 3) bytes
    masks: Tensor  # (B, H, W) bytes
    boxes: Tensor  # (G, 4)
    box_images: Tensor  # (G,)


class Batches(IterableDataset[Batch]):
    """Batch n depends on the seed, the process's rank and n alone, so a resumed run goes on."""

    def __init__(self, sources: Sequence[Source], recipe: Recipe, first: int, rank: int) -> None:
        self.sources, self.recipe, self.first, self.rank = sources, recipe, first, rank
        weights = np.array([source.weight for source in sources])
        self.shares = weights / weights.sum()

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        offset, step = (worker.id, worker.num_workers) if worker else (0, 1)
        return map(self.batch, itertools.count(self.first + offset, step))

    def batch(self, index: int) -> Batch:
        rng = np.random.default_rng([self.recipe.seed, self.rank, index])

        def draw() -> Sample:
            samples = self.sources[rng.choice(len(self.sources), p=self.shares)].samples
            return samples[int(rng.integers(len(samples)))]

        views = [
            training_view(draw, self.recipe.crop_px, self.recipe.augmentation, rng)
            for _ in range(self.recipe.batch)
        ]
        return Batch(
            torch.from_numpy(np.stack([view.pixels for view in views])),
            torch.from_numpy(np.array([view.mask for view in views])),
            torch.from_numpy(np.concatenate([view.boxes for view in views])),
            torch.repeat_interleave(torch.tensor([len(view.boxes) for view in views])),
        )
