"""Training the gauge, which chooses the zoom for images of unknown scale."""

import math
from pathlib import Path

import numpy as np
import sources
import torch
from rich.progress import track
from torch.nn import functional as F

from paddycount.datasets.augment import Augmentation, Sample, as_a_camera_saves, random_view
from paddycount.detect.zoom import GAUGE_GSD_MM, GAUGE_PATCH_PX
from paddycount.imagery.raster import Size, resize
from paddycount.nn.gauge import Gauge
from paddycount.precision import has_fast_bfloat16
from paddycount.training.optimiser import build_optimiser, rate_share
from paddycount.training.recipe import Recipe

BATCH = 48
OCTAVES = (-2.6, 1.9)  # about the gauge's own resolution: 0.33 to 7.5 mm/px
VIEW = Augmentation(zoom=(1, 1), stretch=1.1, rotation_chance=0, soften_chance=0.3)


def pools(data: Path, cache: Path, scenes: int) -> list[list[tuple[Sample, bool]]]:
    """Lists of (image, whether it shows a crop), drawn from equally."""

    def real(pattern: str, zooms: tuple[float, ...]) -> list[tuple[Sample, bool]]:
        images = [sources.whole_image(data, str(p.relative_to(data))) for p in data.glob(pattern)]
        return [
            (
                Sample(
                    resize(image.pixels, Size(*image.pixels.shape[1::-1]).zoomed(zoom)),
                    sources.NO_BOXES,
                    zoom=image.zoom / zoom,
                ),
                True,
            )
            for image in images
            for zoom in zooms
        ]

    def simulated(first: int, count: int, size_px: int, gsd: float) -> list[tuple[Sample, bool]]:
        return [sources.simulated(cache, first + n, size_px, gsd) for n in range(count)]

    return [
        real("rice-season/train/*.jpg", (1,)),
        real("rice-frames/train/*.jpg", (1, 1 / 2, 1 / 4, 1 / 8)),
        simulated(0, scenes, sources.SCENE_PX, sources.SCENE_GSD_MM),
        simulated(0, scenes, sources.SCENE_PX, sources.SCENE_GSD_MM)
        + simulated(10**6, scenes // 8, 320, 0.7) * 8,
    ]


def patch(sample: Sample, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """At a random scale that the image is large enough, and not absurdly blurred, to give."""
    native = math.log2(sample.zoom * sources.WORKING_GSD_MM / GAUGE_GSD_MM)
    coarsest = native + min(2, math.log2(min(sample.pixels.shape[:2]) / GAUGE_PATCH_PX / 1.06))
    octaves = rng.uniform(max(OCTAVES[0], native - 2.2), min(OCTAVES[1], coarsest))
    zoomed = Sample(sample.pixels, sources.NO_BOXES, zoom=2 ** (native - octaves))
    view = random_view(zoomed, Size(GAUGE_PATCH_PX, GAUGE_PATCH_PX), VIEW, rng)
    return as_a_camera_saves(view.pixels, VIEW, rng), octaves


def train_gauge(data: Path, cache: Path, scenes: int, steps: int) -> Gauge:
    torch.manual_seed(0)
    rng, images = np.random.default_rng(0), pools(data, cache, scenes)
    gauge, recipe = Gauge().to(memory_format=torch.channels_last), Recipe()
    optimiser = build_optimiser(gauge.parameters(), recipe)
    for step in track(range(steps), "gauge"):
        drawn = [pool[rng.integers(len(pool))] for pool in images * (BATCH // len(images))]
        pixels, octaves = zip(*(patch(sample, rng) for sample, _ in drawn), strict=True)
        is_canopy = torch.tensor([float(has_crop) for _, has_crop in drawn])
        with torch.autocast("cpu", enabled=has_fast_bfloat16()):
            read = gauge(torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2) / 255)
        errors = F.smooth_l1_loss(read[:, 0], torch.tensor(octaves), reduction="none", beta=0.2)
        loss = (errors * is_canopy).mean() + F.binary_cross_entropy(read[:, 1], is_canopy)
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * rate_share(step / steps, recipe.warmup)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return gauge.eval()
