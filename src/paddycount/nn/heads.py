"""Heads: each level's map to box logits (B, 4 · BINS, H, W) and a class logit (B, 1, H, W)."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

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


class LDSDH(nn.Module):
    """The paper's head: two DEConvs and both outputs are shared by the three levels.

    Group normalisation reads the whole image, so a count would depend on the size of its tile and
    on how much of that is bare. After `fix_statistics`, each level uses stored ones instead.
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
            if self.statistics is None:
                x = norm(conv(x))
            else:
                mean, variance = self.statistics[level, layer]
                x = F.batch_norm(conv(x), mean, variance, norm.weight, norm.bias, eps=norm.eps)
            x = activation(x)
        return x

    @torch.no_grad()
    def fix_statistics(self, maps: list[Tensor]) -> None:
        """Store those of a batch of typical images. The network then needs more training."""
        self.statistics = torch.ones(len(maps), len(self._layers(0)), 2, 64)
        for level, x in enumerate(maps):
            for layer, modules in enumerate(self._layers(level)):
                groups = modules[0](x).transpose(0, 1).reshape(GROUPS, -1)
                moments = torch.stack([groups.mean(1), groups.var(1)])
                self.statistics[level, layer] = moments.repeat_interleave(64 // GROUPS, 1)
                x = modules(x)

    def _load_from_state_dict(self, state: Any, prefix: str, *rest: Any, **named: Any) -> None:
        stored = state.get(f"{prefix}statistics")
        self.statistics = None if stored is None else torch.empty_like(stored)
        super()._load_from_state_dict(state, prefix, *rest, **named)
