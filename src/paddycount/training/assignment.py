"""Task-aligned assignment of anchors to true boxes.

The work is done on the list of (truth, anchor inside it) pairs. Dense batch × truth × anchor
tensors of boxes would cost more than the network does when an image holds hundreds of panicles.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from paddycount.nn.network import Prediction
from paddycount.training.box_losses import Pairs, ciou
from paddycount.training.recipe import Assignment

ANCHORS_PER_TRUTH = 10
SMALLEST_REACH_PX = 16  # a thinner box could fall between anchors, and never be learned


class Positives(NamedTuple):
    image: Tensor
    anchor: Tensor
    truth: Tensor
    target: Tensor  # the soft class target, 0 to 1


def rank_within(groups: Tensor, values: Tensor) -> Tensor:
    """Each value's place in its group, 0 for the highest."""
    order = values.argsort(descending=True, stable=True)
    sorted_groups, regroup = groups[order].sort(stable=True)
    places = torch.arange(len(groups), device=groups.device)
    places -= torch.searchsorted(sorted_groups, sorted_groups)
    return torch.empty_like(places).index_put_((order[regroup],), places)


def maximum_within(groups: Tensor, values: Tensor, group_count: int) -> Tensor:
    return values.new_zeros(group_count).scatter_reduce(0, groups, values, "amax")[groups]


@torch.no_grad()
def assign(
    prediction: Prediction, boxes: Tensor, box_images: Tensor, rule: Assignment
) -> Positives:
    """`boxes` (G, 4) are the batch's truths, and `box_images` (G,) the image of each."""
    centre = (boxes[:, :2] + boxes[:, 2:]) / 2
    reach = (boxes[:, 2:] - boxes[:, :2]).clamp(min=SMALLEST_REACH_PX) / 2
    inside_x, inside_y = (
        (prediction.anchors[axis] - centre[:, axis, None]).abs_() < reach[:, axis, None]
        for axis in (0, 1)
    )
    truth, anchor = (inside_x & inside_y).nonzero(as_tuple=True)
    image = box_images[truth]

    _, predicted = prediction.at(image, anchor)
    overlap = (1 - ciou(Pairs(predicted, boxes[truth]))).clamp(min=0)
    scores = prediction.class_logits[image, anchor].float().sigmoid()
    alignment = scores.sqrt() * overlap**rule.overlap_power

    allowed = (torch.bincount(truth)[truth] * rule.anchor_share).clamp(min=ANCHORS_PER_TRUTH)
    taken = rank_within(truth, alignment) < allowed
    cell = image * len(prediction.strides) + anchor
    claims = torch.bincount(cell[taken], minlength=prediction.class_logits.numel())[cell]
    kept = torch.where(claims > 1, rank_within(cell, overlap) == 0, taken)

    truth, overlap, alignment = truth[kept], overlap[kept], alignment[kept]
    best_overlap = maximum_within(truth, overlap, len(boxes))
    best_alignment = maximum_within(truth, alignment, len(boxes))
    target = alignment * best_overlap**rule.quality_power / (best_alignment + 1e-9)
    return Positives(image[kept], anchor[kept], truth, target)
