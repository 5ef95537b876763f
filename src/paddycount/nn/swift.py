"""`swift`: a network shaped for 8-bit CPU runtimes.

Dense 3 × 3 convolutions and ReLU are what those runtimes run near their peak. Splits,
concatenations, depthwise kernels, SiLU and attention all cost memory traffic, so there are none.
Counting zooms every image to one working resolution, so one output level is enough.
"""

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


class SwiftPyramid(nn.Module):
    """An image to one map of 64 channels at stride 8."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv(3, 16, stride=2), conv(16, 32, stride=2), conv(32, 32))
        self.down3, self.down4, self.down5 = stage(32, 64), stage(64, 96), stage(96, 128)
        self.narrow5 = conv(128, 96, 1)
        self.narrow4 = nn.Sequential(conv(96, 96), conv(96, 64, 1))
        self.out3 = nn.Sequential(conv(64, 64), conv(64, 64))

    def forward(self, images: Tensor) -> list[Tensor]:
        b3 = self.down3(self.stem(images))  # (B, 64, H/8, W/8)
        b4 = self.down4(b3)  # (B, 96, H/16, W/16)
        b5 = self.down5(b4)  # (B, 128, H/32, W/32)
        t4 = b4 + upsample(self.narrow5(b5))
        return [self.out3(b3 + upsample(self.narrow4(t4)))]


class SwiftHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.boxes = output_conv(64, 4 * BINS, 0.0)
        self.classes = output_conv(64, 1, -4.0)
        # Boxes start at a panicle's size: at 15 strides wide, early assignment would be noise.
        self.boxes.bias = nn.Parameter(-0.5 * torch.arange(BINS).repeat(4))

    def forward(self, maps: list[Tensor]) -> list[Level]:
        return [(self.boxes(x), self.classes(x)) for x in maps]
