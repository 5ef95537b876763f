"""The gauge: a small network that reads a canopy's apparent scale from a patch."""

import torch
from torch import Tensor, nn

from paddycount.nn.swift import conv


class Gauge(nn.Module):
    """RGB in [0, 1] to (B, 3).

    The first is log₂ of the zoom that would bring the canopy to 2 mm/px, the second the chance that
    the patch shows a canopy, and the third log₂ of the zoom that gives panicles the usual size.
    """

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            conv(3, 16, stride=2),
            conv(16, 32, stride=2),
            conv(32, 48, stride=2),
            conv(48, 64, stride=2),
            conv(64, 64),
            conv(64, 64),
        )
        self.read = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 3))

    def forward(self, images: Tensor) -> Tensor:
        by_scale, logit, by_size = self.read(self.features(images).mean((2, 3))).float().unbind(1)
        return torch.stack([by_scale, logit.sigmoid(), by_size], 1)
