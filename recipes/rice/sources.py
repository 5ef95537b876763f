"""The samples that the shipped models learn from, all from train splits."""

import csv
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from paddycount import boxes as box_math
from paddycount.boxes import Boxes
from paddycount.datasets.augment import Sample, crop
from paddycount.detect.model import WORKING_GSD_MM
from paddycount.files import replacing
from paddycount.imagery.photo import open_photo
from paddycount.imagery.raster import Pixels, Size, Window
from paddycount.simulate.arrays import clouds
from paddycount.simulate.scene import random_scene
from paddycount.simulate.soil import random_soil
from paddycount.simulate.weeds import with_ground_cover

WINDOW_PX = 256
SCENE_PX, SCENE_GSD_MM = 320, 1.7
FINEST_WINDOW_PX = 352  # enough for the highest zoom in training
USUAL_BOX_PX = 26
NO_BOXES = np.empty((0, 4), np.float32)
EXTRA_LABELS = Path(__file__).with_name("labels.csv")


def gsd_mm(source: str) -> float:
    """The estimates that come with the data; those of rice-extra go by the leaves' width."""
    known = {"FSF1E": 0.5, "FSF2L": 0.3, "sagittaria": 0.6, "paddydoctor": 1.2}
    return known.get(Path(source).name.split("_")[0], 4.0)


@cache
def read_pixels(path: Path) -> Pixels:
    return open_photo(path).whole(1).pixels


@cache
def whole_image(data: Path, source: str) -> Sample:
    """With the authors' mask, if it has one."""
    path = data / source
    mask_path = path.parent.with_name(f"{path.parent.name}-masks") / f"{path.stem}.png"
    mask = cv2.imread(str(mask_path), cv2.IMREAD_GRAYSCALE) if mask_path.exists() else None
    return Sample(read_pixels(path), NO_BOXES, mask, gsd_mm(source) / WORKING_GSD_MM)


def yolo_boxes(path: Path, side: int) -> Boxes:
    rows = np.array(path.read_text().split(), np.float32).reshape(-1, 5)
    return box_math.from_centres(rows[:, 1:] * side)


def window_sample(data: Path, source: str, window: Window, boxes: Boxes) -> Sample:
    """Cut from the source image; `boxes` are in pixels of the window at 256 px."""
    image = whole_image(data, source)
    side = min(window.size.width, FINEST_WINDOW_PX)
    cut = crop(image, window, Size(side, side))
    scaled = boxes * np.float32(side / WINDOW_PX)
    return Sample(cut.pixels, scaled, cut.mask, image.zoom * window.size.width / side)


def rice_windows(data: Path, split: str) -> dict[str, list[Sample]]:
    """rice-boxes, and for `train` this folder's model-labelled windows; by source folder."""
    labelled: list[tuple[dict[str, str], Boxes]] = []
    with (data / "rice-boxes/windows.csv").open() as file:
        for row in csv.DictReader(file):
            if row["split"] == split:
                label = data / "rice-boxes/labels" / split / f"{Path(row['image']).stem}.txt"
                labelled.append((row, yolo_boxes(label, WINDOW_PX)))
    if split == "train":
        with EXTRA_LABELS.open() as file:
            for row in csv.DictReader(file):
                thousandths = np.array(row["boxes"].split(), np.float32).reshape(-1, 4)
                labelled.append((row, thousandths * np.float32(WINDOW_PX / 1000)))
    samples = defaultdict(list)
    for row, boxes in labelled:
        window = Window(*(int(row[key]) for key in ("x_min", "y_min", "x_max", "y_max")))
        folder = row["source"].split("/")[0]
        samples[folder].append(window_sample(data, row["source"], window, boxes))
    return samples


def before_heading(data: Path, split: str) -> list[Sample]:
    """Whole images of the jointing stage, which hold no panicle."""
    paths = sorted(data.glob(f"rice-season/{split}/*_jointing.jpg"))
    return [whole_image(data, str(path.relative_to(data))) for path in paths]


def weeds_and_bleached_leaves(data: Path) -> list[Sample]:
    """rice-extra's images with no panicle. The close-ups are few and varied, so count thrice."""
    samples = []
    for path in sorted(data.glob("rice-extra/bare/*.jpg")):
        image = whole_image(data, str(path.relative_to(data)))
        size = Size(*image.pixels.shape[1::-1])
        finer = min(1, 1.7 * image.zoom)
        small = crop(image, Window(0, 0, *size), size.zoomed(finer))
        repeats = 3 if path.name.startswith("paddydoctor") else 1
        samples += [replace(small, zoom=image.zoom / finer)] * repeats
    return samples


def with_duckweed(image: Sample, seed: int) -> Sample:
    """The dark gaps of a real canopy, filled with simulated water, fronds and straw."""
    rng, side = np.random.default_rng(seed), len(image.pixels)
    cell_m = image.zoom * WORKING_GSD_MM / 1000
    ground = with_ground_cover(rng, random_soil(rng, max(0.003, cell_m), side)).colours
    shade = (0.6 + 0.3 * clouds(rng, side, side / 8)).clip(0.15, 1)[..., None]
    return _with_gaps_filled(image, 255 * np.sqrt(ground * shade * rng.uniform(0.7, 1.8)), rng)


def _with_gaps_filled(image: Sample, ground: np.ndarray, rng: np.random.Generator) -> Sample:
    green = image.pixels[..., 1].astype(np.float32)
    depth = 0.5 * green + 0.5 * cv2.GaussianBlur(green, (0, 0), 4)
    depth += 12 * clouds(rng, len(green), len(green) / 4, 0.3)
    gaps = ((np.percentile(depth, rng.uniform(20, 50)) - depth) / 8).clip(0, 1)
    for left, top, right, bottom in image.boxes.round().astype(int):
        gaps[top:bottom, left:right] = 0
    gaps = cv2.GaussianBlur(gaps, (0, 0), 0.6)[..., None]
    pixels = image.pixels * (1 - gaps) + ground * gaps
    return replace(image, pixels=pixels.clip(0, 255).astype(np.uint8))


def with_sunlit_soil(image: Sample, seed: int) -> Sample:
    """The dark gaps of a real canopy, filled with simulated soil under streaks of shadow."""
    rng, side = np.random.default_rng(seed), len(image.pixels)

    def noise(cells_down: float, cells_across: float) -> np.ndarray:
        cells = rng.standard_normal((round(cells_down), round(cells_across)), np.float32)
        return cv2.resize(cells, (side, side), interpolation=cv2.INTER_CUBIC)

    shadows = np.zeros((side, side), np.uint8)
    heading = rng.uniform(0, np.pi)
    for x, y in rng.uniform(0, side, (rng.integers(150, 700), 2)):
        angle, length = heading + rng.normal(0, 0.5), rng.uniform(10, 45)
        end = round(x + length * np.cos(angle)), round(y + length * np.sin(angle))
        cv2.line(shadows, (round(x), round(y)), end, 255, int(rng.integers(1, 3)), cv2.LINE_AA)
    sun = cv2.GaussianBlur(1 - shadows / 255, (0, 0), rng.uniform(0.5, 1.1))
    sun *= (noise(6, 6) + rng.uniform(0, 1.2)).clip(0, 1)
    colour = rng.uniform(110, 215) * np.array([1, rng.uniform(0.8, 0.97), rng.uniform(0.5, 0.75)])
    soil = colour * ((0.3 + 0.7 * sun) * (1 + rng.uniform(0, 0.12) * noise(110, 110)))[..., None]
    return _with_gaps_filled(image, soil, rng)


def cover(sample: Sample) -> float:
    """The boxes' summed area over the image's."""
    return box_math.areas(sample.boxes).sum() / sample.pixels[..., 0].size


def towards_usual_size(sample: Sample, weight: float) -> Sample:
    """Small panicles are seen a little closer and large ones from further, as counting does."""
    if len(sample.boxes) < 5:
        return sample
    box_px = box_math.median_side(sample.boxes) * sample.zoom
    return replace(sample, zoom=sample.zoom * (USUAL_BOX_PX / box_px) ** weight)


def wheat(data: Path) -> list[Sample]:
    samples = []
    for path in sorted((data / "wheat/images/train").iterdir()):
        pixels = read_pixels(path)
        boxes = yolo_boxes(data / "wheat/labels/train" / f"{path.stem}.txt", len(pixels))
        samples.append(Sample(pixels, boxes, zoom=1.0))
    return samples


def simulated(
    cache_folder: Path, seed: int, size_px: int, gsd: float, open_rows: bool = False
) -> tuple[Sample, bool]:
    """A scene after JPEG compression, and whether it shows a crop. Rendered once, then cached."""
    path = cache_folder / f"scene-{seed}-{size_px}.npz"
    if not path.exists():
        scene = random_scene(seed, size_px, gsd, open_rows=open_rows)
        quality = [cv2.IMWRITE_JPEG_QUALITY, 80 + seed % 19]
        jpeg = cv2.imencode(".jpg", scene.pixels[..., ::-1], quality)[1]
        cache_folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            mask = np.packbits(scene.mask, axis=1)
            np.savez(partial, jpeg=jpeg, boxes=scene.boxes, mask=mask, crop=scene.has_crop)
    with np.load(path) as stored:
        pixels = cv2.imdecode(stored["jpeg"], cv2.IMREAD_COLOR_RGB)
        mask = np.unpackbits(stored["mask"], axis=1) * np.uint8(255)
        return Sample(pixels, stored["boxes"], mask, gsd / WORKING_GSD_MM), bool(stored["crop"])


def scenes(cache_folder: Path, count: int) -> list[Sample]:
    return [simulated(cache_folder, seed, SCENE_PX, SCENE_GSD_MM)[0] for seed in range(count)]


def open_row_scenes(cache_folder: Path, count: int) -> list[Sample]:
    seeds = range(2 * 10**6, 2 * 10**6 + count)
    return [simulated(cache_folder, seed, 256, 2.4, open_rows=True)[0] for seed in seeds]
