"""`swift`: a network shaped for 8-bit CPU runtimes.

Dense 3 × 3 convolutions and ReLU are what those runtimes run near their peak. Splits,
concatenations, depthwise kernels, SiLU and attention all cost memory traffic, so there are none.
Counting zooms every image to one working resolution, so one output level is enough.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from paddycount.nn.blocks import Conv, Residual, upsample
from paddycount.nn.heads import BINS, Level, output_conv


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> Conv:
    return Conv(inputs, outputs, kernel, stride, activation=nn.ReLU)


def stage(inputs: int, width: int) -> nn.Module:
    """Halve the map, then refine it."""
    refine = Residual(conv(width, width), conv(width, width))
    return nn.Sequential(conv(inputs, width, stride=2), refine)


class Widths(NamedTuple):
    """Channels at strides 4, 8, 16 and 32."""

    stem: int = 24
    b3: int = 48
    b4: int = 80
    b5: int = 112

    @staticmethod
    def of(weights: Mapping[str, Tensor]) -> "Widths":
        """Those of stored weights, which may be wider or narrower than the default."""
        layers = ("stem.1", "down3.0", "down4.0", "down5.0")
        return Widths(*(len(weights[f"pyramid.{layer}.conv.weight"]) for layer in layers))


class SwiftPyramid(nn.Module):
    """An image to one map at stride 8."""

    def __init__(self, widths: Widths) -> None:
        super().__init__()
        stem, b3, b4, b5 = widths
        self.stem = nn.Sequential(conv(3, 16, stride=2), conv(16, stem, stride=2), conv(stem, stem))
        self.down3, self.down4, self.down5 = stage(stem, b3), stage(b3, b4), stage(b4, b5)
        self.narrow5 = conv(b5, b4, 1)
        self.narrow4 = nn.Sequential(conv(b4, b4), conv(b4, b3, 1))
        self.out3 = nn.Sequential(conv(b3, b3), conv(b3, b3))

    def forward(self, images: Tensor) -> list[Tensor]:
        b3 = self.down3(self.stem(images))  # (B, b3, H/8, W/8)
        b4 = self.down4(b3)  # (B, b4, H/16, W/16)
        b5 = self.down5(b4)  # (B, b5, H/32, W/32)
        t4 = b4 + upsample(self.narrow5(b5))
        return [self.out3(b3 + upsample(self.narrow4(t4)))]


class SwiftHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.boxes = output_conv(width, 4 * BINS, 0.0)
        self.classes = output_conv(width, 1, -4.0)
        # Boxes start at a panicle's size: at 15 strides wide, early assignment would be noise.
        self.boxes.bias = nn.Parameter(-0.5 * torch.arange(BINS).repeat(4))

    def forward(self, maps: list[Tensor]) -> list[Level]:
        return [(self.boxes(x), self.classes(x)) for x in maps]
