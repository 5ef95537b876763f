"""YOLO11n's backbone, and the paper's CFCGLU block that can replace its bottlenecks."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from paddycount.nn.blocks import C2PSA, SPPF, C3k, C3k2, Conv, plain_unit


class ChannelNorm(nn.Module):
    """Layer normalisation over the channels of each pixel, with a gain and no bias."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        pixels = x.permute(0, 2, 3, 1)
        return F.layer_norm(pixels, self.gain.shape, self.gain, eps=1e-6).permute(0, 3, 1, 2)


class StarReLU(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))
        self.shift = nn.Parameter(torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        positive = F.relu(x)
        return self.scale * positive * positive + self.shift


class CFCGLU(nn.Module):
    """ConvFormer's token mixer, then TransNeXt's convolutional gated linear unit."""

    def __init__(self, width: int) -> None:
        super().__init__()
        wide, gate = 2 * width, 2 * width // 3
        self.mixer = nn.Sequential(
            ChannelNorm(width),
            nn.Conv2d(width, wide, 1, bias=False),
            StarReLU(),
            nn.Conv2d(wide, wide, 7, padding=3, groups=wide, bias=False),
            nn.Conv2d(wide, width, 1, bias=False),
        )
        self.norm = ChannelNorm(width)
        self.expand = nn.Conv2d(width, 2 * gate, 1)
        self.gate = nn.Sequential(nn.Conv2d(gate, gate, 3, padding=1, groups=gate), nn.GELU())
        self.reduce = nn.Conv2d(gate, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        mixed = x + self.mixer(x)
        normed = self.norm(mixed)
        gate, value = self.expand(normed).chunk(2, 1)
        y: Tensor = mixed + normed + self.reduce(self.gate(gate) * value)
        return y


class Backbone(nn.Module):
    """An image to maps of 64, 128, 128 and 256 channels at strides 4, 8, 16 and 32."""

    def __init__(self, cfcglu: bool) -> None:
        super().__init__()
        plain = CFCGLU if cfcglu else plain_unit
        nested = partial(C3k, core=CFCGLU) if cfcglu else C3k
        self.stages = nn.ModuleList(
            [
                nn.Sequential(Conv(3, 16, 3, 2), Conv(16, 32, 3, 2), C3k2(32, 64, 16, plain)),
                nn.Sequential(Conv(64, 64, 3, 2), C3k2(64, 128, 32, plain)),
                nn.Sequential(Conv(128, 128, 3, 2), C3k2(128, 128, 64, nested)),
                nn.Sequential(
                    Conv(128, 256, 3, 2), C3k2(256, 256, 128, nested), SPPF(256), C2PSA(256)
                ),
            ]
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = [x]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]
