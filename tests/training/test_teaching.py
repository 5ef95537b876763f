"""A student that learns a teacher's outputs, with no labels."""

import numpy as np
import pytest
import torch

from paddycount.datasets.augment import Sample, SamplePool
from paddycount.nn.network import build_network, flatten_levels
from paddycount.training.batches import Batches
from paddycount.training.fitting import fit
from paddycount.training.recipe import Budget, Recipe
from paddycount.training.teaching import steadying_loss, teacher_loss

PIXELS = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
POOLS = [SamplePool([Sample(PIXELS, np.empty((0, 4), np.float32))])]


def outputs(seed, shift=0.0):
    random = torch.Generator().manual_seed(seed)
    edges, classes = (torch.randn(2, depth, 8, 8, generator=random) for depth in (64, 1))
    level = edges.requires_grad_(), (classes + shift).requires_grad_()
    return level, flatten_levels([level])


@pytest.mark.parametrize("loss", [teacher_loss, steadying_loss])
def test_a_student_that_equals_its_teacher_has_nothing_to_learn(loss):
    (level, student), teacher = outputs(0), outputs(0)[1]
    least = loss(student, teacher)
    least.backward()
    assert all(part.grad is None or part.grad.abs().max() < 1e-6 for part in level)
    assert loss(outputs(0, shift=1)[1], teacher) > least


@pytest.mark.parametrize("shift", [-1, 1])
def test_steadying_moves_the_scores_towards_the_teachers_count(shift):
    (_, classes), student = outputs(1, shift)
    steadying_loss(student, outputs(0)[1]).backward()
    assert (classes.grad * shift >= 0).all() and classes.grad.any()


@pytest.mark.parametrize("gains", [{"teacher": 1}, {"teacher": 1, "steadying": 1}])
def test_only_steadying_shows_the_student_a_worse_view(gains):
    batch = Batches(POOLS, Recipe(crop_px=64, gains=gains), 0, 0).batch(0)
    assert torch.equal(batch.pixels, batch.clear_pixels) == ("steadying" not in gains)


def test_a_student_takes_on_its_teachers_scores(tmp_path):
    torch.manual_seed(0)
    student, teacher = build_network("swift"), build_network("swift")
    torch.nn.init.constant_(teacher.head.classes.bias, 1.0)
    recipe = Recipe(crop_px=64, batch=2, learning_rate=0.02, gains={"teacher": 1})
    taught, _ = fit(student, POOLS, recipe, Budget(60), tmp_path / "a.ckpt", teacher=teacher)
    image = torch.from_numpy(PIXELS[:64, :64]).permute(2, 0, 1)[None] / 255
    assert taught(image)[0, 4].mean() > 0.3  # it began at 0.02, and no image has a label
