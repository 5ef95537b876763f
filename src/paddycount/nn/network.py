"""Whole detectors: choosing the parts, decoding their outputs, fusing and measuring them."""

import copy
from collections.abc import Mapping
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
from paddycount.nn.swift import SwiftHead, SwiftPyramid, Widths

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


def decode_boxes(edge_logits: Tensor, anchors: Tensor, strides: Tensor) -> Tensor:
    """(…, 4, A) corners in pixels. An edge's distance is the mean of 0 to 15 under its softmax."""
    bins = torch.arange(BINS, dtype=torch.float32, device=edge_logits.device)
    reach = (edge_logits.float().softmax(-2) * bins[:, None]).sum(-2) * strides
    return torch.cat([anchors - reach[..., :2, :], anchors + reach[..., 2:, :]], -2)


class Prediction(NamedTuple):
    """The last axis is the anchors: levels in order of stride, each row by row."""

    edge_logits: Tensor  # (B, 4, BINS, A): left, top, right, bottom
    class_logits: Tensor  # (B, A)
    anchors: Tensor  # (2, A): x and y, in pixels
    strides: Tensor  # (A,)

    def at(self, image: Tensor, anchor: Tensor) -> tuple[Tensor, Tensor]:
        """The edge logits (n, 4, BINS) and boxes (n, 4) of some anchors."""
        logits = self.edge_logits[image, :, :, anchor].float()
        boxes = decode_boxes(logits.permute(1, 2, 0), self.anchors[:, anchor], self.strides[anchor])
        return logits, boxes.T


def flatten_levels(levels: list[Level]) -> Prediction:
    edges, classes, anchors, strides = [], [], [], []
    for (edge_map, class_map), stride in zip(levels, STRIDES, strict=False):
        rows, columns = (
            (torch.arange(n, dtype=torch.float32, device=class_map.device) + 0.5) * stride
            for n in class_map.shape[2:]
        )
        anchors.append(torch.stack(torch.meshgrid(columns, rows, indexing="xy")).flatten(1))
        strides.append(torch.full_like(anchors[-1][0], stride))
        edges.append(edge_map.reshape(edge_map.shape[0], 4, BINS, -1))
        classes.append(class_map.flatten(1))
    return Prediction(*(torch.cat(parts, -1) for parts in (edges, classes, anchors, strides)))


class Network(nn.Module):
    """RGB in [0, 1], sides multiples of 32, to (B, 5, A): centre x, y, width, height, score."""

    def __init__(self, pyramid: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.pyramid, self.head = pyramid, head

    def forward(self, images: Tensor) -> Tensor:
        edge_logits, class_logits, anchors, strides = flatten_levels(
            self.head(self.pyramid(images))
        )
        corners = decode_boxes(edge_logits, anchors, strides)
        near, far = corners[:, :2], corners[:, 2:]
        return torch.cat([(near + far) / 2, far - near, class_logits.sigmoid()[:, None]], 1)


def build_network(arch: str, to_hold: Mapping[str, Tensor] | None = None) -> Network:
    """Untrained. It has the shape of the weights `to_hold`, if any are given."""
    if arch == "swift":
        widths = Widths() if to_hold is None else Widths.of(to_hold)
        return Network(SwiftPyramid(widths), SwiftHead(widths.b3))
    switches = Switches.parse(arch)
    neck = BiFPN() if switches.bifpn else PAN()
    head = LDSDH(neck.widths) if switches.ldsdh else DetectHead(neck.widths)
    return Network(nn.Sequential(Backbone(switches.cfcglu), neck), head)


def has_running_statistics(network: nn.Module) -> bool:
    """Whether its head is the paper's, with normalisation that folds into the kernels."""
    return isinstance(head := getattr(network, "head", None), LDSDH) and head.statistics is not None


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
        anchors: int = network(torch.zeros(1, 3, side, side)).shape[2]
    convolutions: int = counter.get_flop_counts()["Global"][torch.ops.aten.convolution]
    return convolutions + 2 * anchors * 4 * BINS


def measure(network: Network) -> dict[str, float]:
    """Its size when fused, at 640 × 640."""
    fused = fuse(network)
    return {"parameters": count_parameters(fused), "gflops": count_flops(fused) / 1e9}
