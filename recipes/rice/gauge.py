"""Training the gauge, which reads from a patch how large its canopy and its panicles appear."""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import sources
import torch
from detectors import OPEN_ROW_SCENES, RECIPE, SCENES, TrainingFolder
from torch.nn import functional as F

from paddycount.boxes import median_side
from paddycount.datasets.augment import Sample, log_uniform, training_view
from paddycount.detect.model import WORKING_GSD_MM
from paddycount.detect.zoom import GAUGE_PATCH_PX
from paddycount.imagery.raster import Size, resize
from paddycount.nn.gauge import Gauge
from paddycount.training.optimiser import build_optimiser, rate_share
from paddycount.training.recipe import Recipe

STEPS, BATCH = 2600, 40
OCTAVES = (-2.4, 1.8)  # about the working resolution: 0.4 to 7 mm/px
MOST_ENLARGED = 5
VIEW = replace(
    RECIPE.augmentation,
    zoom=(1, 1),
    mosaic_chance=1e-9,  # so that further views fill a patch that its image is too small for
    stretch=1.1,
    blank_chance=0.1,
)
# Each gauge's views, and the share of them that are blurred or coarsened past counting.
GAUGES = {
    "gauge": (VIEW, 0),
    "steady-gauge": (
        replace(VIEW, rotation_chance=0.35, rotation_degrees=45, blank_chance=0.15),
        0.1,
    ),
}


class Canopy(NamedTuple):
    sample: Sample
    box_px: float = sources.USUAL_BOX_PX  # at the working resolution
    has_crop: bool = True
    has_scale: bool = True


def _canopy(sample: Sample, has_crop: bool = True) -> Canopy:
    if len(sample.boxes) < 5:
        return Canopy(sample, has_crop=has_crop)
    return Canopy(sample, median_side(sample.boxes) * sample.zoom)


def pools(folder: TrainingFolder) -> list[tuple[list[Canopy], float]]:
    """Each with its share of the patches."""
    cache, labelled = folder.work / "scenes", folder.samples
    frame_box_px = float(np.median([_canopy(window).box_px for window in labelled["frames"]]))
    frames = []
    for path in sorted(folder.data.glob("rice-frames/train/*.jpg")):
        image = sources.whole_image(folder.data, str(path.relative_to(folder.data)))
        for zoom in (1, 1 / 2, 1 / 4, 1 / 8):
            pixels = resize(image.pixels, Size(*image.pixels.shape[1::-1]).zoomed(zoom))
            frames.append(Canopy(Sample(pixels, image.boxes, zoom=image.zoom / zoom), frame_box_px))
    scenes = [
        sources.simulated(cache, n, sources.SCENE_PX, sources.SCENE_GSD_MM) for n in range(SCENES)
    ]
    close = [sources.simulated(cache, 10**6 + n, 320, 0.8) for n in range(OPEN_ROW_SCENES // 4)]
    blank = [Sample(np.full((256, 256, 3), v, np.uint8), sources.NO_BOXES) for v in (0, 114, 255)]
    weedy = labelled["jointing"] + labelled["weeds"] + labelled["duckweed"] + labelled["open rows"]
    return [
        ([_canopy(one) for one in labelled["season"]], 16),
        ([_canopy(one) for one in labelled["frames"]], 9),
        (frames, 9),
        ([_canopy(one) for one in weedy], 12),
        ([_canopy(one)._replace(has_scale=False) for one in labelled["wheat"]], 7),
        ([_canopy(*scene) for scene in scenes], 40),
        ([_canopy(*scene) for scene in close], 6),
        ([_canopy(one, False) for one in blank], 1),
    ]


def patch(canopy: Canopy, name: str, rng: np.random.Generator) -> tuple[np.ndarray, list[float]]:
    """Half are near the working resolution, where the last and deciding reading is made."""
    native = math.log2(canopy.sample.zoom)
    low = max(OCTAVES[0], native - math.log2(MOST_ENLARGED))
    high = min(OCTAVES[1], native + 2.2)
    octaves = rng.uniform(low, high)
    if rng.random() < 0.5 and high > 0.5:
        octaves = float(np.clip(rng.normal(0, 0.5), low, high))
    zoomed = replace(canopy.sample, zoom=2 ** (native - octaves), mask=None)
    settings, ruined_share = GAUGES[name]
    pixels = training_view(lambda: zoomed, GAUGE_PATCH_PX, settings, rng).pixels
    if ruined_share and rng.random() < ruined_share:
        pixels = _ruined(pixels, WORKING_GSD_MM * 2**octaves, rng)
    by_size = octaves + math.log2(sources.USUAL_BOX_PX / canopy.box_px)
    return pixels, [octaves, canopy.has_crop, by_size, canopy.has_scale]


def _ruined(pixels: np.ndarray, gsd_mm: float, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.6:
        return cv2.GaussianBlur(pixels, (0, 0), log_uniform(rng, 3.5, 10) / gsd_mm)
    size = Size(GAUGE_PATCH_PX, GAUGE_PATCH_PX)
    return resize(resize(pixels, size.zoomed(min(1, gsd_mm / rng.uniform(8, 14)))), size)


def train_gauge(name: str, folder: TrainingFolder) -> Gauge:
    torch.manual_seed(0)
    rng, (canopies, shares) = np.random.default_rng(0), zip(*pools(folder), strict=True)
    gauge, recipe = Gauge().to(memory_format=torch.channels_last), Recipe()
    optimiser = build_optimiser(gauge.parameters(), recipe)
    for step in range(STEPS):
        drawn = [canopies[n] for n in rng.choice(len(shares), BATCH, p=np.divide(shares, 100))]
        patches = [patch(pool[rng.integers(len(pool))], name, rng) for pool in drawn]
        pixels, truths = zip(*patches, strict=True)
        truth = torch.tensor(truths, dtype=torch.float32)
        read = gauge(torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2) / 255)
        errors = F.smooth_l1_loss(read, truth[:, :3], reduction="none", beta=0.2) * truth[:, 1:2]
        loss = (errors[:, 0] * truth[:, 3] + errors[:, 2]).mean()
        loss = loss + F.binary_cross_entropy(read[:, 1], truth[:, 1])
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * rate_share(step / STEPS, recipe.warmup)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 200 == 0:
            print(f"{name} {step / STEPS:.0%}: loss {loss.item():.3f}", flush=True)
    return gauge.eval()
