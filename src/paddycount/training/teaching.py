"""The loss by which a network learns another's outputs, anchor by anchor (distillation)."""

from torch import Tensor
from torch.nn import functional as F

from paddycount.nn.network import Prediction

_EDGE_GAIN = 2.0
_THRESHOLD_LOGIT = -0.2  # a score of 0.45
_SOFTNESS = 0.25  # in logits: how gradually an anchor comes to count
_FEW = 20  # anchors; a miss weighs as in a view with at least this many


def teacher_loss(student: Prediction, teacher: Prediction) -> Tensor:
    """Cross-entropy against the teacher's scores, and its edges where it sees a panicle."""
    scores = teacher.class_logits.float().sigmoid()
    classes = F.binary_cross_entropy_with_logits(
        student.class_logits.float(), scores, reduction="sum"
    )
    shares = teacher.edge_logits.float().softmax(2)
    edges = -(shares * student.edge_logits.float().log_softmax(2)).sum(2).mean(1)
    return (classes + _EDGE_GAIN * (edges * scores).sum()) / scores.sum().clamp(min=1)


def steadying_loss(student: Prediction, teacher: Prediction) -> Tensor:
    """Both should have as many anchors over the threshold in each view.

    Cross-entropy lets scores fall wherever the student is unsure, so blur would lower its count.
    """
    own, wanted = (
        ((one.class_logits.float() - _THRESHOLD_LOGIT) / _SOFTNESS).sigmoid().sum(1)
        for one in (student, teacher)
    )
    return ((own - wanted).square() / (own.detach() + wanted + _FEW)).sum() / (wanted + _FEW).sum()
