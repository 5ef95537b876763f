"""The six box losses of the paper's Table 2, on rows of predicted and true corners."""

import math
from functools import cached_property

import torch
from torch import Tensor, nn

EPSILON = 1e-7


class Pairs:
    """The geometry that the losses share. Boxes are (n, 4); sizes and offsets are (n, 2)."""

    def __init__(self, predicted: Tensor, true: Tensor) -> None:
        self.edge_gaps = predicted - true
        self.size = predicted[:, 2:] - predicted[:, :2]
        self.true_size = true[:, 2:] - true[:, :2]
        inner, outer = torch.minimum(predicted, true), torch.maximum(predicted, true)
        overlap = area((inner[:, 2:] - outer[:, :2]).clamp(min=0))
        self.enclosure = outer[:, 2:] - inner[:, :2] + EPSILON
        self.union = area(self.size) + area(self.true_size) - overlap + EPSILON
        self.iou = overlap / self.union

    @cached_property
    def offset(self) -> Tensor:
        return (self.edge_gaps[:, :2] + self.edge_gaps[:, 2:]) / 2


def area(size: Tensor) -> Tensor:
    return size[:, 0] * size[:, 1]


def squared_length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(1)


def ciou(pairs: Pairs) -> Tensor:
    slope, true_slope = (
        torch.atan(size[:, 0] / (size[:, 1] + EPSILON)) for size in (pairs.size, pairs.true_size)
    )
    aspect = 4 / math.pi**2 * (true_slope - slope).square()
    weight = (aspect / (1 - pairs.iou + aspect + EPSILON)).detach()
    distance = squared_length(pairs.offset) / squared_length(pairs.enclosure)
    return 1 - pairs.iou + distance + weight * aspect


def giou(pairs: Pairs) -> Tensor:
    return 2 - pairs.iou - pairs.union / area(pairs.enclosure)


def siou(pairs: Pairs) -> Tensor:
    angle = 2 * area(pairs.offset).abs() / (squared_length(pairs.offset) + EPSILON)
    distance = 1 - torch.exp((angle[:, None] - 2) * (pairs.offset / pairs.enclosure).square())
    larger = torch.maximum(pairs.size, pairs.true_size) + EPSILON
    shape = (1 - torch.exp(-(pairs.size - pairs.true_size).abs() / larger)).pow(4)
    return 1 - pairs.iou + (distance + shape).sum(1) / 2


def mpdiou(pairs: Pairs, image_diagonal_px: float) -> Tensor:
    return 1 - pairs.iou + squared_length(pairs.edge_gaps) / image_diagonal_px**2


def wiouv3(pairs: Pairs, mean_iou_loss: Tensor, alpha: float = 1.9, delta: float = 3) -> Tensor:
    outlier = (1 - pairs.iou.detach()) / mean_iou_loss
    focus = outlier / (delta * torch.pow(alpha, outlier - delta))
    distance = squared_length(pairs.offset) / squared_length(pairs.enclosure).detach()
    return focus * distance.exp() * (1 - pairs.iou)


def piouv2(pairs: Pairs) -> Tensor:
    """The penalty is the mean of the four edge ratios, not their sum as the paper prints it."""
    penalty = (pairs.edge_gaps.abs() / (pairs.true_size.repeat(1, 2) + EPSILON)).mean(1)
    quality = 1.3 * torch.exp(-penalty)
    focus = 3 * quality * torch.exp(-quality.square())
    # Past a penalty of 1 the loss falls as the box gets worse. An untrained network's boxes start
    # there, and following the focus would grow them for good.
    focus = torch.where(penalty > 1, focus.detach(), focus)
    return focus * (2 - pairs.iou - torch.exp(-penalty.square()))


class BoxLoss(nn.Module):
    """A loss by name. It is a module so that checkpoints keep Wise-IoU's running mean."""

    mean_iou_loss: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.register_buffer("mean_iou_loss", torch.ones(()))

    def forward(self, predicted: Tensor, true: Tensor, image_diagonal_px: float) -> Tensor:
        pairs = Pairs(predicted, true)
        if self.name == "mpdiou":
            return mpdiou(pairs, image_diagonal_px)
        if self.name == "wiouv3":
            if self.training and len(true):
                self.mean_iou_loss.lerp_(1 - pairs.iou.detach().mean(), 0.01)
            return wiouv3(pairs, self.mean_iou_loss)
        return {"ciou": ciou, "giou": giou, "siou": siou, "piouv2": piouv2}[self.name](pairs)
