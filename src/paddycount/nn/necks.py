"""Necks: the backbone's four maps to three, at strides 8, 16 and 32."""

import torch
from torch import Tensor, nn

from paddycount.nn.blocks import C3k, C3k2, Conv, upsample


class PAN(nn.Module):
    """YOLO11n's neck: down the pyramid and up again, by concatenation."""

    widths = (64, 128, 256)

    def __init__(self) -> None:
        super().__init__()
        self.top4 = C3k2(384, 128, 64)
        self.out3 = C3k2(256, 64, 32)
        self.down3 = Conv(64, 64, 3, 2)
        self.out4 = C3k2(192, 128, 64)
        self.down4 = Conv(128, 128, 3, 2)
        self.out5 = C3k2(384, 256, 128, C3k)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        _, b3, b4, b5 = maps
        t4 = self.top4(torch.cat([upsample(b5), b4], 1))
        o3 = self.out3(torch.cat([upsample(t4), b3], 1))
        o4 = self.out4(torch.cat([self.down3(o3), t4], 1))
        o5 = self.out5(torch.cat([self.down4(o4), b5], 1))
        return [o3, o4, o5]


class FusionNode(nn.Module):
    """A learned, normalised mean of its inputs, then a C3k2."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.ones(inputs))
        self.block = C3k2(64, 64, 32, repeats=2)

    def forward(self, *maps: Tensor) -> Tensor:
        positive = self.weights.relu()
        shares = positive / (positive.sum() + 1e-4)
        mean = shares[0] * maps[0]
        for index in range(1, len(maps)):
            mean = mean + shares[index] * maps[index]
        y: Tensor = self.block(mean)
        return y


class BiFPN(nn.Module):
    """The paper's neck: one weighted pass each way, 64 channels throughout."""

    widths = (64, 64, 64)

    def __init__(self) -> None:
        super().__init__()
        self.lateral3, self.lateral4, self.lateral5 = (Conv(c, 64) for c in (128, 128, 256))
        self.down2, self.down3, self.down4 = (Conv(64, 64, 3, 2) for _ in range(3))
        self.top4, self.top3 = FusionNode(2), FusionNode(2)
        self.out3, self.out4, self.out5 = FusionNode(3), FusionNode(3), FusionNode(2)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        b2, b3, b4, b5 = maps
        l3, l4, l5 = self.lateral3(b3), self.lateral4(b4), self.lateral5(b5)
        t4 = self.top4(upsample(l5), l4)
        t3 = self.top3(upsample(t4), l3)
        o3 = self.out3(self.down2(b2), l3, t3)
        o4 = self.out4(self.down3(o3), l4, t4)
        o5 = self.out5(self.down4(o4), l5)
        return [o3, o4, o5]
