"""The gauge: a small network that reads a canopy's apparent scale from a patch."""

import torch
from torch import Tensor, nn

from paddycount.nn.swift import conv


class Gauge(nn.Module):
    """RGB in [0, 1] to (B, 2): log₂(apparent mm/px ÷ 2), and the chance that it shows a canopy."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            conv(3, 16, stride=2),
            conv(16, 32, stride=2),
            conv(32, 48, stride=2),
            conv(48, 64, stride=2),
            conv(64, 64),
        )
        self.read = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2))

    def forward(self, images: Tensor) -> Tensor:
        octaves, logit = self.read(self.features(images).mean((2, 3))).float().unbind(1)
        return torch.stack([octaves, logit.sigmoid()], 1)
