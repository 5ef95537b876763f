"""YOLO11n's building blocks. Shapes are (batch, channels, height, width) unless noted."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval


class Conv(nn.Module):
    """Convolution, batch normalisation, activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        groups: int = 1,
        activation: Callable[..., nn.Module] = nn.SiLU,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False
        )
        self.norm = nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03)
        self.activation = activation(inplace=True)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.activation(self.norm(self.conv(x)))
        return y

    def fused(self) -> nn.Module:
        return nn.Sequential(fuse_conv_bn_eval(self.conv, self.norm), self.activation)


def upsample(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="nearest")


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = super().forward(x)  # type: ignore[no-untyped-call]
        return x + y


def bottleneck(width: int, middle: int) -> nn.Module:
    return Residual(Conv(width, middle, 3), Conv(middle, width, 3))


def plain_unit(width: int) -> nn.Module:
    return bottleneck(width, width // 2)


def bottleneck_pair(width: int) -> nn.Module:
    return nn.Sequential(bottleneck(width, width), bottleneck(width, width))


class C3k(nn.Module):
    """Two half-width paths, one through `core`, joined again: the nested unit."""

    def __init__(self, width: int, core: Callable[[int], nn.Module] = bottleneck_pair) -> None:
        super().__init__()
        self.deep = nn.Sequential(Conv(width, width // 2), core(width // 2))
        self.shallow = Conv(width, width // 2)
        self.join = Conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.join(torch.cat([self.deep(x), self.shallow(x)], 1))
        return y


class C3k2(nn.Module):
    """Split in halves, chain units on the second, and join every intermediate result."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int,
        unit: Callable[[int], nn.Module] = plain_unit,
        repeats: int = 1,
    ) -> None:
        super().__init__()
        self.split = Conv(inputs, 2 * width)
        self.units = nn.ModuleList(unit(width) for _ in range(repeats))
        self.join = Conv((2 + repeats) * width, outputs)

    def forward(self, x: Tensor) -> Tensor:
        maps = list(self.split(x).chunk(2, 1))
        for unit in self.units:
            maps.append(unit(maps[-1]))
        y: Tensor = self.join(torch.cat(maps, 1))
        return y


class SPPF(nn.Module):
    """Context from three 5 × 5 poolings in series."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = Conv(width, width // 2)
        self.join = Conv(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        maps = [self.narrow(x)]
        for _ in range(3):
            maps.append(F.max_pool2d(maps[-1], 5, stride=1, padding=2))
        y: Tensor = self.join(torch.cat(maps, 1))
        return y


class Attention(nn.Module):
    """Self-attention over all positions; a depthwise convolution supplies position."""

    KEY, VALUE = 32, 64

    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = width // self.VALUE
        self.qkv = Conv(width, self.heads * (2 * self.KEY + self.VALUE), activation=nn.Identity)
        self.position = Conv(width, width, 3, groups=width, activation=nn.Identity)
        self.project = Conv(width, width, activation=nn.Identity)

    def forward(self, x: Tensor) -> Tensor:
        per_head = self.qkv(x).flatten(2).unflatten(1, (self.heads, -1))  # (B, heads, 128, HW)
        query, key, value = per_head.split([self.KEY, self.KEY, self.VALUE], 2)
        weights = (query.transpose(2, 3) @ key / self.KEY**0.5).softmax(-1)  # (B, heads, HW, HW)
        attended = (value @ weights.transpose(2, 3)).reshape(x.shape)
        y: Tensor = self.project(attended + self.position(value.reshape(x.shape)))
        return y


class C2PSA(nn.Module):
    """Attention and a feed-forward step on half of the channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        half = width // 2
        self.split = Conv(width, width)
        self.attend = nn.Sequential(
            Residual(Attention(half)),
            Residual(Conv(half, width), Conv(width, half, activation=nn.Identity)),
        )
        self.join = Conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        kept, attended = self.split(x).chunk(2, 1)
        y: Tensor = self.join(torch.cat([kept, self.attend(attended)], 1))
        return y
