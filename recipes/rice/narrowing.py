"""Cutting a trained `swift` down to the default widths, so that it starts from what it knew."""

from collections import defaultdict

import torch

from paddycount.nn.network import Network, build_network

# The maps that each layer reads and writes. Maps that are added together share a name, since they
# must keep the same channels.
WIRING = {
    "stem.0": ("image", "stem 0"),
    "stem.1": ("stem 0", "stem 1"),
    "stem.2": ("stem 1", "stem 2"),
    "down3.0": ("stem 2", "b3"),
    "down3.1.0": ("b3", "inner 3"),
    "down3.1.1": ("inner 3", "b3"),
    "down4.0": ("b3", "b4"),
    "down4.1.0": ("b4", "inner 4"),
    "down4.1.1": ("inner 4", "b4"),
    "down5.0": ("b4", "b5"),
    "down5.1.0": ("b5", "inner 5"),
    "down5.1.1": ("inner 5", "b5"),
    "narrow5": ("b5", "b4"),
    "narrow4.0": ("b4", "t4"),
    "narrow4.1": ("t4", "b3"),
    "out3.0": ("b3", "t3"),
    "out3.1": ("t3", "features"),
}


def importance(network: Network) -> dict[str, torch.Tensor]:
    """For each channel of each map: how active it is, times how much its readers weigh it."""
    activity, use = defaultdict(float), defaultdict(float)
    readers = [("features", output) for output in network.head.children()]
    for name, (read, written) in WIRING.items():
        layer = network.pyramid.get_submodule(name)
        # 0.4 σ + 0.5 μ is near the mean of a normal variable after a ReLU.
        activity[written] += (0.4 * layer.norm.weight.abs() + 0.5 * layer.norm.bias).clamp(0.01)
        readers.append((read, layer.fused()[0]))
    for read, convolution in readers:
        squares = convolution.weight.square().sum((0, 2, 3))
        use[read] += squares / squares.sum()
    return {name: use[name] * activity[name] ** 2 for name in activity}


@torch.no_grad()
def narrowed(wide: Network) -> Network:
    """The most important channels of each map. The result needs training."""
    narrow, ranks = build_network("swift"), importance(wide)
    kept = {"image": torch.arange(3)}
    for name, (read, written) in WIRING.items():
        source, target = (network.pyramid.get_submodule(name) for network in (wide, narrow))
        kept[written] = ranks[written].topk(target.conv.out_channels).indices
        target.conv.weight.copy_(source.conv.weight[kept[written]][:, kept[read]])
        for statistic in ("weight", "bias", "running_mean", "running_var"):
            getattr(target.norm, statistic).copy_(getattr(source.norm, statistic)[kept[written]])
    for source, target in zip(wide.head.children(), narrow.head.children(), strict=True):
        target.weight.copy_(source.weight[:, kept["features"]])
        target.bias.copy_(source.bias)
    return narrow
