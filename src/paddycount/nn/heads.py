"""Heads: each level's map to box logits (B, 4 · BINS, H, W) and a class logit (B, 1, H, W)."""

import copy
import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights

from paddycount.nn.blocks import Conv

BINS = 16  # an edge lies 0 to 15 strides from its anchor
STRIDES = (8, 16, 32)
GROUPS = 16
Level = tuple[Tensor, Tensor]


def output_conv(inputs: int, outputs: int, bias: float) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, 1)
    assert conv.bias is not None
    nn.init.constant_(conv.bias, bias)
    return conv


def class_prior(stride: int) -> float:
    """The logit at which an untrained level expects five objects in a 640 px image."""
    return math.log(5 / (640 / stride) ** 2)


class DetectHead(nn.Module):
    """YOLO11n's head: separate box and class branches for every level."""

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.boxes = nn.ModuleList(
            nn.Sequential(Conv(width, 64, 3), Conv(64, 64, 3), output_conv(64, 4 * BINS, 1.0))
            for width in widths
        )
        self.classes = nn.ModuleList(
            nn.Sequential(
                Conv(width, width, 3, groups=width),
                Conv(width, 64),
                Conv(64, 64, 3, groups=64),
                Conv(64, 64),
                output_conv(64, 1, class_prior(stride)),
            )
            for width, stride in zip(widths, STRIDES, strict=True)
        )

    def forward(self, maps: list[Tensor]) -> list[Level]:
        return [(self.boxes[i](x), self.classes[i](x)) for i, x in enumerate(maps)]


class DEConv(nn.Module):
    """One 3 × 3 convolution whose kernel sums an ordinary one and four difference kernels."""

    ANTICLOCKWISE_NEIGHBOUR = (3, 0, 1, 6, 4, 2, 7, 8, 5)  # the centre is its own, so it gives 0

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ordinary, self.central, self.angular = (nn.Conv2d(width, width, 3) for _ in range(3))
        self.horizontal, self.vertical = (nn.Conv1d(width, width, 3) for _ in range(2))

    def summed(self) -> tuple[Tensor, Tensor]:
        central, angular = self.central.weight.flatten(2), self.angular.weight.flatten(2)
        central = central - F.pad(central.sum(2, keepdim=True), (4, 4))
        angular = angular - angular[..., list(self.ANTICLOCKWISE_NEIGHBOUR)]
        signs = central.new_tensor([1, 0, -1])
        kernel = (
            self.ordinary.weight
            + (central + angular).view_as(self.ordinary.weight)
            + self.horizontal.weight[..., :, None] * signs
            + self.vertical.weight[..., None, :] * signs[:, None]
        )
        return kernel, torch.stack([b.get_parameter("bias") for b in self.children()]).sum(0)

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, *self.summed(), padding=1)

    def fused(self) -> nn.Module:
        conv = nn.Conv2d(self.ordinary.in_channels, self.ordinary.out_channels, 3, padding=1)
        conv.weight, conv.bias = (nn.Parameter(part.detach()) for part in self.summed())
        return conv


def group_normed(conv: nn.Module) -> nn.Sequential:
    return nn.Sequential(conv, nn.GroupNorm(GROUPS, 64), nn.SiLU())


def _group_moments(x: Tensor) -> Tensor:
    """(2, channel): the mean and the variance of each channel's group, over the whole batch."""
    x = x.float()
    mean, square = (m.mean((0, 2, 3)).view(GROUPS, -1).mean(1) for m in (x, x * x))
    return torch.stack([mean, square - mean**2]).repeat_interleave(x.shape[1] // GROUPS, 1)


class LevelHeads(nn.ModuleList):
    """For each level: its layers, its box output and its class output."""

    def forward(self, maps: list[Tensor]) -> list[Level]:
        levels: list[Any] = list(self)
        features = [layers(x) for (layers, _, _), x in zip(levels, maps, strict=True)]
        return [
            (boxes(x), classes(x)) for (_, boxes, classes), x in zip(levels, features, strict=True)
        ]


class LDSDH(nn.Module):
    """The paper's head: two DEConvs and both outputs are shared by the three levels.

    Group normalisation reads the whole image, so a count would depend on the size of its tile and
    on how much of that is bare. After `use_running_statistics`, each level keeps its own.
    """

    statistics: Tensor | None  # (level, layer, mean or variance, channel)

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.entries = nn.ModuleList(
            group_normed(nn.Conv2d(width, 64, 1, bias=False)) for width in widths
        )
        self.shared = nn.Sequential(group_normed(DEConv(64)), group_normed(DEConv(64)))
        self.boxes = output_conv(64, 4 * BINS, 1.0)
        self.classes = output_conv(64, 1, class_prior(STRIDES[0]))
        self.box_scales = nn.Parameter(torch.ones(len(widths)))
        self.register_buffer("statistics", None)

    def forward(self, maps: list[Tensor]) -> list[Level]:
        features = [self._features(i, x) for i, x in enumerate(maps)]
        return [
            (self.boxes(x) * self.box_scales[i], self.classes(x)) for i, x in enumerate(features)
        ]

    def _layers(self, level: int) -> list[Any]:
        return [self.entries[level], *self.shared]

    def _features(self, level: int, x: Tensor) -> Tensor:
        for layer, (conv, norm, activation) in enumerate(self._layers(level)):
            x = conv(x)
            if self.statistics is None:
                x = norm(x)
            else:
                moments = self.statistics[level, layer]
                if self.training:  # as in batch normalisation, without which training diverges
                    moments = _group_moments(x)
                    self.statistics[level, layer].lerp_(moments.detach(), 0.03)
                gain = norm.weight * (moments[1] + norm.eps).rsqrt()
                x = x * gain[:, None, None] + (norm.bias - moments[0] * gain)[:, None, None]
            x = activation(x)
        return x

    def use_running_statistics(self) -> None:
        """The network then needs more training, in which they are gathered."""
        self.statistics = torch.ones(len(self.entries), len(self._layers(0)), 2, 64)

    def unshared(self) -> "LevelHeads":
        """For export: each level's running statistics fold into kernels of its own."""
        assert self.statistics is not None
        levels = []
        for level, scale in enumerate(self.box_scales.detach()):
            layers = []
            for layer, (conv, norm, activation) in enumerate(self._layers(level)):
                folded: Any = conv.fused() if isinstance(conv, DEConv) else copy.deepcopy(conv)
                mean, variance = self.statistics[level, layer]
                folded.weight, folded.bias = fuse_conv_bn_weights(
                    folded.weight, folded.bias, mean, variance, norm.eps, norm.weight, norm.bias
                )
                layers += [folded, activation]
            boxes = copy.deepcopy(self.boxes)
            for parameter in boxes.parameters():
                parameter.detach().mul_(scale)
            levels.append(nn.ModuleList([nn.Sequential(*layers), boxes, self.classes]))
        return LevelHeads(levels)

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        stored = state_dict.get(f"{prefix}statistics")
        self.statistics = None if stored is None else torch.empty_like(stored)
        super()._load_from_state_dict(state_dict, prefix, *rest)
