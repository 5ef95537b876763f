"""A loss on each crop's count after suppression.

The detection loss makes scores fall wherever the network is unsure, so a fixed threshold counts
too few in soft or distant views and too many in sharp, close ones. This term moves the scores
until one threshold gives the right count in all of them.
"""

import math

import torch
from torch import Tensor

from paddycount.boxes import Detections
from paddycount.detect.suppression import survivors
from paddycount.nn.network import Prediction

THRESHOLD = 0.42
SUPPRESSION_IOU = 0.4
_SOFTNESS = 0.25  # in logits: how gradually a box comes to count as its score passes the threshold
_FEW = 6  # a miscount weighs as in a crop with at least this many panicles


def count_loss(prediction: Prediction, box_images: Tensor, crop_px: int) -> Tensor:
    """Σ (counted − true)² / (true + few) for each true box; gross misses weigh linearly."""
    above = (prediction.class_logits.float() - math.log(THRESHOLD / (1 - THRESHOLD))) / _SOFTNESS
    with torch.no_grad():
        image, anchor = (above > -4).nonzero(as_tuple=True)
        # The crops are laid side by side, so that one suppression serves the batch.
        boxes = prediction.at(image, anchor)[1] + 2 * crop_px * image[:, None]
        found = Detections(boxes.cpu().numpy(), above[image, anchor].cpu().numpy())
        kept = torch.from_numpy(survivors(found, SUPPRESSION_IOU)).to(image.device)
    image, anchor = image[kept], anchor[kept]
    counted = above.new_zeros(len(above)).index_add(0, image, above[image, anchor].sigmoid())
    true = torch.bincount(box_images, minlength=len(above))
    misses = torch.nn.functional.huber_loss(
        (counted - true) / (true + _FEW).sqrt(), torch.zeros_like(counted), reduction="sum"
    )
    return 2 * misses / (true + _FEW).sum()
