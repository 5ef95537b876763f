"""Whole detectors: choosing the parts, decoding their outputs, fusing and measuring them."""

import copy
from dataclasses import dataclass, fields
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from paddycount.errors import UsageError
from paddycount.nn.backbone import Backbone
from paddycount.nn.blocks import Conv
from paddycount.nn.heads import BINS, LDSDH, STRIDES, DEConv, DetectHead, Level
from paddycount.nn.necks import PAN, BiFPN
from paddycount.nn.swift import SwiftHead, SwiftPyramid

AnyModule = TypeVar("AnyModule", bound=nn.Module)


@dataclass(frozen=True)
class Switches:
    """The paper's three changes to YOLO11n's layers."""

    cfcglu: bool = False
    bifpn: bool = False
    ldsdh: bool = False

    @staticmethod
    def parse(arch: str) -> "Switches":
        """From `yolo11n`, `cblp`, or switches added by name: `yolo11n+bifpn+ldsdh`."""
        names = [field.name for field in fields(Switches)]
        base, *chosen = ["yolo11n", *names] if arch == "cblp" else arch.split("+")
        if base != "yolo11n" or not set(chosen) <= set(names):
            raise UsageError(
                f"Unknown architecture {arch!r}: use swift, cblp, yolo11n, "
                f"or yolo11n with any of +{', +'.join(names)}"
            )
        return Switches(**dict.fromkeys(chosen, True))


class Prediction(NamedTuple):
    """One entry per anchor: levels in order of stride, each row by row."""

    edge_logits: Tensor  # (B, A, 4, BINS): left, top, right, bottom
    class_logits: Tensor  # (B, A)
    anchors: Tensor  # (A, 2), in pixels
    strides: Tensor  # (A, 1)


def flatten_levels(levels: list[Level]) -> Prediction:
    edges, classes, anchors, strides = [], [], [], []
    for (edge_map, class_map), stride in zip(levels, STRIDES, strict=False):
        rows, columns = (torch.arange(n, device=class_map.device) for n in class_map.shape[2:])
        cells = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).flatten(0, 1)
        anchors.append((cells + 0.5) * stride)
        strides.append(torch.full_like(anchors[-1][:, :1], stride))
        edges.append(edge_map.permute(0, 2, 3, 1).flatten(1, 2).unflatten(2, (4, BINS)))
        classes.append(class_map.flatten(1))
    return Prediction(
        torch.cat(edges, 1), torch.cat(classes, 1), torch.cat(anchors), torch.cat(strides)
    )


def decode_boxes(edge_logits: Tensor, anchors: Tensor, strides: Tensor) -> Tensor:
    """Corners in pixels. An edge's distance is the mean of 0 to 15 under its softmax."""
    bins = torch.arange(BINS, dtype=torch.float32, device=edge_logits.device)
    reach = (edge_logits.float().softmax(-1) @ bins[:, None]).squeeze(-1) * strides
    return torch.cat([anchors - reach[..., :2], anchors + reach[..., 2:]], -1)


class Network(nn.Module):
    """RGB in [0, 1], sides multiples of 32, to (B, 5, A): centre x, y, width, height, score."""

    def __init__(self, pyramid: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.pyramid, self.head = pyramid, head

    def forward(self, images: Tensor) -> Tensor:
        edge_logits, class_logits, anchors, strides = flatten_levels(
            self.head(self.pyramid(images))
        )
        near, far = decode_boxes(edge_logits, anchors, strides).chunk(2, -1)
        scores = class_logits.sigmoid()[..., None]
        return torch.cat([(near + far) / 2, far - near, scores], -1).transpose(1, 2)


def build_network(arch: str) -> Network:
    if arch == "swift":
        return Network(SwiftPyramid(), SwiftHead())
    switches = Switches.parse(arch)
    neck = BiFPN() if switches.bifpn else PAN()
    head = LDSDH(neck.widths) if switches.ldsdh else DetectHead(neck.widths)
    return Network(nn.Sequential(Backbone(switches.cfcglu), neck), head)


def fuse(module: AnyModule) -> AnyModule:
    """A copy for inference, with batch normalisation folded in and each DEConv collapsed."""
    module = copy.deepcopy(module).eval()
    for name, child in list(module.named_modules()):
        if isinstance(child, Conv | DEConv):
            module.set_submodule(name, child.fused())
    return module


def count_parameters(network: Network) -> int:
    """By YOLO's convention, which includes the 16 decoding constants."""
    return sum(parameter.numel() for parameter in network.parameters()) + BINS


def count_flops(network: Network, side: int = 640) -> int:
    """Twice the multiply-accumulates of the convolutions and the decoding means."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        anchors = network(torch.zeros(1, 3, side, side)).shape[2]
    convolutions: int = counter.get_flop_counts()["Global"][torch.ops.aten.convolution]
    return convolutions + 2 * anchors * 4 * BINS


def measure(network: Network) -> dict[str, float]:
    """Its size when fused, at 640 × 640."""
    fused = fuse(network)
    return {"parameters": count_parameters(fused), "gflops": count_flops(fused) / 1e9}
