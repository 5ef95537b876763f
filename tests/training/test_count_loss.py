import pytest
import torch

from paddycount.nn.heads import BINS
from paddycount.nn.network import flatten_levels
from paddycount.training.count_loss import count_loss


def three_boxes():
    """One crop whose boxes are 16 px wide, and sure only at three anchors that lie far apart."""
    edges = torch.zeros(1, 4, BINS, 16, 16)
    edges[:, :, 1] = 20
    logits = torch.full((1, 1, 16, 16), -9.0)
    logits[0, 0, [2, 8, 13], [2, 8, 13]] = 1.5
    logits.requires_grad_()
    return logits, flatten_levels([(edges.flatten(1, 2), logits)])


@pytest.mark.parametrize(("true", "direction"), [(1, -1), (6, 1)])
def test_scores_move_towards_the_true_count(true, direction):
    logits, prediction = three_boxes()
    count_loss(prediction, torch.zeros(true, dtype=torch.long), 128).backward()
    assert (-logits.grad[0, 0, 8, 8]).sign() == direction


def test_a_right_count_costs_nothing():
    assert count_loss(three_boxes()[1], torch.zeros(3, dtype=torch.long), 128) < 1e-5
