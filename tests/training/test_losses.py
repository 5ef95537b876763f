import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from paddycount.nn.network import Prediction, decode_boxes, flatten_levels
from paddycount.training.assignment import assign
from paddycount.training.box_losses import BoxLoss, Pairs, ciou
from paddycount.training.loss import DetectionLoss, distribution_focal
from paddycount.training.recipe import LOSSES, YOLO_ASSIGNMENT, Assignment

TRUTH = [0.0, 0.0, 10.0, 10.0]
# Against TRUTH: overlap 8 × 6, union 132, enclosure 12 × 12, centres 2 and 3 apart.
GUESS = [2.0, 4.0, 12.0, 12.0]
MISS = 1 - 48 / 132
ASPECT = 4 / math.pi**2 * (math.atan(1) - math.atan(10 / 8)) ** 2
GAMMA = 2 - 2 * 2 * 3 / 13
SIOU_DISTANCE = 2 - math.exp(-GAMMA * (2 / 12) ** 2) - math.exp(-GAMMA * (3 / 12) ** 2)


def loss_of(name, guess):
    return BoxLoss(name).eval()(torch.tensor([guess]), torch.tensor([TRUTH]), 50.0).item()


@pytest.mark.parametrize(
    ("name", "guess", "expected"),
    [
        ("ciou", GUESS, MISS + 13 / 288 + ASPECT**2 / (MISS + ASPECT)),
        ("giou", GUESS, MISS + 12 / 144),
        ("siou", GUESS, MISS + (SIOU_DISTANCE + (1 - math.exp(-0.2)) ** 4) / 2),
        ("mpdiou", GUESS, MISS + (20 + 8) / 2500),
        ("wiouv3", GUESS, MISS / (3 * 1.9 ** (MISS - 3)) * math.exp(13 / 288) * MISS),
        ("piouv2", [1.0, 0.0, 11.0, 10.0], 0.1482),
        ("piouv2", [5.0, 0.0, 15.0, 10.0], 0.7925),
        ("piouv2", [-5.0, -5.0, 15.0, 15.0], 1.2337),
    ],
)
def test_box_losses_match_values_worked_out_by_hand(name, guess, expected):
    assert loss_of(name, guess) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", LOSSES)
def test_a_perfect_box_costs_nothing_and_has_a_finite_gradient(name):
    guess = torch.tensor([TRUTH], requires_grad=True)
    loss = BoxLoss(name)(guess, torch.tensor([TRUTH]), 50.0)
    loss.backward()
    assert loss.item() == pytest.approx(0, abs=1e-5)
    assert guess.grad.isfinite().all()


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("excess", [2, 9, 12, 30, 60])
def test_a_box_that_is_too_large_is_never_pushed_to_grow(name, excess):
    guess = torch.tensor([[-excess, -excess, 10.0 + excess, 10.0 + excess]], requires_grad=True)
    BoxLoss(name)(guess, torch.tensor([TRUTH]), 50.0).backward()
    assert (guess.grad * torch.tensor([-1, -1, 1, 1]) > 0).all()


def test_distribution_focal_loss_shares_between_two_bins():
    logits = torch.randn(1, 4, 16, generator=torch.Generator().manual_seed(0))
    log_p = logits.log_softmax(-1)[0]
    expected = -(
        (0.75 * log_p[0, 2] + 0.25 * log_p[0, 3])
        + log_p[1, 0]
        + log_p[2, 7]
        + (0.01 * log_p[3, 14] + 0.99 * log_p[3, 15])
    )
    loss = distribution_focal(logits, torch.tensor([[2.25, -1, 7, 40]]))
    assert loss.item() == pytest.approx(expected.item() / 4, abs=1e-5)


def random_prediction(generator) -> Prediction:
    def level(side):
        edges = torch.randn(2, 4, 16, side, side, generator=generator)
        edges -= 0.7 * torch.arange(16).view(16, 1, 1)
        return edges.flatten(1, 2), torch.randn(2, 1, side, side, generator=generator)

    return flatten_levels([level(8), level(4), level(2)])


def assign_by_loops(prediction, boxes, images):
    """The specification, step by step."""
    predicted = decode_boxes(prediction.edge_logits, prediction.anchors, prediction.strides).mT
    pairs, takers = {}, {}
    for g, (box, image) in enumerate(zip(boxes, images.tolist(), strict=True)):
        overlaps = (1 - ciou(Pairs(predicted[image], box.expand_as(predicted[image])))).clamp(min=0)
        aligned = prediction.class_logits[image].sigmoid() ** 0.5 * overlaps**6
        inside = [
            a
            for a, (x, y) in enumerate(prediction.anchors.T.tolist())
            if box[0] < x < box[2] and box[1] < y < box[3]
        ]
        pairs |= {(image, a, g): (overlaps[a].item(), aligned[a].item()) for a in inside}
        for a in sorted(inside, key=lambda a: -aligned[a])[:10]:
            takers.setdefault((image, a), []).append(g)
    final = []
    for cell, truths in takers.items():
        holders = [key for key in pairs if key[:2] == cell]
        final.append(max(holders, key=lambda k: pairs[k][0]) if truths[1:] else (*cell, truths[0]))
    targets = {}
    for key in final:
        overlaps, aligned = zip(*(pairs[k] for k in final if k[2] == key[2]), strict=True)
        targets[key] = pairs[key][1] * max(overlaps) / (max(aligned) + 1e-9)
    return targets


@given(st.integers(0, 10**6), st.integers(1, 8))
def test_assignment_follows_the_specification(seed, count):
    generator = torch.Generator().manual_seed(seed)
    prediction = random_prediction(generator)
    corners = torch.rand(count, 2, generator=generator) * 30
    boxes = torch.cat([corners, corners + 16 + torch.rand(count, 2, generator=generator) * 18], 1)
    images = torch.randint(2, (count,), generator=generator)
    *key, target = (part.tolist() for part in assign(prediction, boxes, images, YOLO_ASSIGNMENT))
    found = dict(zip(zip(*key, strict=True), target, strict=True))
    assert found == pytest.approx(assign_by_loops(prediction, boxes, images), abs=1e-4)


def test_a_box_between_anchors_is_still_learned():
    prediction = random_prediction(torch.Generator().manual_seed(0))
    box = torch.tensor([[13.0, 13, 19, 19]])
    assert len(assign(prediction, box, torch.tensor([0]), Assignment()).anchor) >= 4


def test_a_batch_with_no_box_pushes_every_score_down():
    prediction = random_prediction(torch.Generator().manual_seed(0))
    terms = DetectionLoss("piouv2", Assignment())(
        prediction, torch.empty(0, 4), torch.empty(0).long(), 90.0
    )
    expected = -(1 - prediction.class_logits.sigmoid()).log().sum().item()
    assert [terms[k].item() for k in ("class", "box", "dfl")] == pytest.approx([expected, 0, 0])
