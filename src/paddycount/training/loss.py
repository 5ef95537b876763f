"""The detection loss: class, box and distribution focal terms over the assigned anchors."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from paddycount.nn.heads import BINS
from paddycount.nn.network import Prediction
from paddycount.training.assignment import assign
from paddycount.training.box_losses import BoxLoss, area
from paddycount.training.recipe import Assignment


def distribution_focal(edge_logits: Tensor, reach: Tensor) -> Tensor:
    """Cross-entropy against the two bins round each true distance; the mean of four edges."""
    bins = torch.arange(BINS, device=reach.device)
    shares = (1 - (reach.clamp(0, BINS - 1.01)[..., None] - bins).abs()).clamp(min=0)
    return -(shares * edge_logits.log_softmax(-1)).sum(-1).mean(-1)


class DetectionLoss(nn.Module):
    def __init__(self, box_loss: str, assignment: Assignment, size_power: float = 0) -> None:
        super().__init__()
        self.assignment, self.size_power = assignment, size_power
        self.box_loss = BoxLoss(box_loss)

    def forward(
        self, prediction: Prediction, boxes: Tensor, box_images: Tensor, image_diagonal_px: float
    ) -> dict[str, Tensor]:
        """The three terms, before their gains."""
        image, anchor, truth, target = assign(prediction, boxes, box_images, self.assignment)
        total = target.sum().clamp(min=1)

        logits = prediction.class_logits.float()
        targets = torch.zeros_like(logits).index_put_((image, anchor), target)
        sides = area(boxes[truth, 2:] - boxes[truth, :2]).sqrt()
        odds = torch.ones_like(logits).index_put_((image, anchor), (sides / 24) ** self.size_power)
        class_loss = F.binary_cross_entropy_with_logits(
            logits, targets, pos_weight=odds, reduction="sum"
        )

        edge_logits, predicted = prediction.at(image, anchor)
        anchors, true = prediction.anchors.T[anchor], boxes[truth]
        reach = torch.cat([anchors - true[:, :2], true[:, 2:] - anchors], 1)
        reach /= prediction.strides[anchor, None]
        return {
            "class": class_loss / total,
            "box": target @ self.box_loss(predicted, true, image_diagonal_px) / total,
            "dfl": target @ distribution_focal(edge_logits, reach) / total,
        }
