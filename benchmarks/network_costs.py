"""One way of sizing and timing any PyTorch detector, for both environments."""

import os
import timeit
from statistics import median

import torch
from torch.utils.flop_counter import FlopCounterMode

SIDE_PX, PASSES = 640, 7


def use_every_core():
    torch.set_num_threads(len(os.sched_getaffinity(0)))


def median_ms(call):
    return 1000 * median(timeit.repeat(call, number=1, repeat=PASSES))


@torch.no_grad()
def network_costs(network):
    """In float32, on one image of 640 × 640."""
    use_every_core()
    image = torch.rand(1, 3, SIDE_PX, SIDE_PX)
    network = network.float().eval().requires_grad_(False)
    with FlopCounterMode(display=False) as counter:
        network(image)
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "flops": counter.get_total_flops(),
        "pytorch_ms": median_ms(lambda: network(image)),
    }
