"""One training step, the schedule and the weight average, as a Lightning module."""

import copy
import time
from collections.abc import Sequence
from typing import Any

import lightning
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader

from paddycount.datasets.augment import MASK_UNKNOWN, SamplePool
from paddycount.nn.network import Network, flatten_levels, fuse
from paddycount.training.batches import Batch, Batches
from paddycount.training.loss import DetectionLoss
from paddycount.training.optimiser import build_optimiser, rate_share
from paddycount.training.recipe import Budget, Recipe
from paddycount.training.teaching import steadying_loss, teacher_loss


class Learner(lightning.LightningModule):
    def __init__(
        self,
        network: Network,
        pools: Sequence[SamplePool],
        recipe: Recipe,
        budget: Budget,
        teacher: Network | None = None,
    ) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(network).requires_grad_(False).eval()
        # Where samples have masks, the stride-8 features also learn them, at stride 2.
        width = self.average.pyramid(torch.zeros(1, 3, 64, 64))[0].shape[1]
        self.mask_head = nn.Sequential(nn.Conv2d(width, 16, 1), nn.PixelShuffle(4))
        self.detection_loss = DetectionLoss(recipe.loss, recipe.assignment, recipe.size_power)
        self.teacher = teacher and fuse(teacher).requires_grad_(False)
        self.pools, self.recipe, self.budget = pools, recipe, budget
        self.batches_done, self.seconds, self.spent = 0, 0.0, 0.0

    def train_dataloader(self) -> DataLoader[Batch]:
        # On a CPU the network needs every core; a GPU would wait on one core's augmentation.
        workers = min(8, torch.get_num_threads()) if self.device.type == "cuda" else 0
        batches = Batches(self.pools, self.recipe, self.batches_done, self.global_rank)
        return DataLoader(batches, batch_size=None, num_workers=workers)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return build_optimiser((p for p in self.parameters() if p.requires_grad), self.recipe)

    def on_train_start(self) -> None:
        self.started = time.monotonic() - self.seconds

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        rate = self.recipe.learning_rate * rate_share(self.spent, self.recipe.warmup)
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = rate

        maps = self.network.pyramid(batch.pixels.permute(0, 3, 1, 2) / 255)
        prediction = flatten_levels(self.network.head(maps))
        mask_logits = self.mask_head(maps[0])[:, 0].float()
        with torch.autocast(self.device.type, enabled=False):
            diagonal_px = self.recipe.crop_px * 2**0.5
            terms = self.detection_loss(prediction, batch.boxes, batch.box_images, diagonal_px)
            masks = batch.masks[:, ::2, ::2]
            terms["mask"] = F.binary_cross_entropy_with_logits(
                mask_logits, masks / 255, weight=(masks != MASK_UNKNOWN).float()
            )
        if self.teacher:
            images = batch.clear_pixels.permute(0, 3, 1, 2) / 255
            taught = flatten_levels(self.teacher.head(self.teacher.pyramid(images)))
            terms["teacher"] = teacher_loss(prediction, taught)
            terms["steadying"] = steadying_loss(prediction, taught)
        loss = torch.stack([self.recipe.gains.get(k, 0) * term for k, term in terms.items()]).sum()
        # Lightning averages accumulated batches; the paper's learning rate expects their sum.
        nominal_batch = self.recipe.batch * self.recipe.accumulate
        return {"loss": nominal_batch * loss} | {k: term.detach() for k, term in terms.items()}

    def advance(self) -> None:
        """After each batch: move the schedule and the weight average on."""
        self.batches_done += 1
        self.seconds = self.trainer.strategy.broadcast(time.monotonic() - self.started)
        self.spent = self.budget.spent(self.batches_done, self.seconds)
        self.trainer.should_stop = self.spent >= 1
        # The average looks back over about the last 3% of the steps, however long the run is.
        blend(self.average, self.network, min(1, 30 / self.batches_done))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["paddycount"] = [self.batches_done, self.seconds, self.spent]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.batches_done, self.seconds, self.spent = checkpoint["paddycount"]


def blend(network: nn.Module, other: nn.Module, share: float) -> None:
    """Move `network`'s weights that share of the way to `other`'s."""
    for own, theirs in zip(_floats(network), _floats(other), strict=True):
        own.lerp_(theirs, share)


def _floats(module: nn.Module) -> list[Tensor]:
    tensors = (*module.parameters(), *module.buffers())
    return [tensor.detach() for tensor in tensors if tensor.is_floating_point()]
