"""Random views of labelled images: crops, zoom, flips, rotation, mosaics, colour and noise."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from paddycount import boxes as box_math
from paddycount.boxes import Boxes
from paddycount.datasets.degrade import degraded, through_jpeg
from paddycount.detect.tiling import PADDING_GREY
from paddycount.imagery.raster import Pixels, Size, Window, resize

MASK_UNKNOWN = 128  # beside 255 for panicle and 0 for anything else
_USUAL_BOX_PX = 24
_THINNEST_VIEW_PX = 24


@dataclass(frozen=True)
class Augmentation:
    """Magnitudes; the defaults are this project's, since the paper gives none."""

    mosaic_chance: float = 0.7
    zoom: tuple[float, float] = (0.68, 1.35)
    stretch: float = 1.2  # of width against height
    flips: bool = True  # both flips and quarter turns: a view from above has no "up"
    rotation_chance: float = 0.15
    rotation_degrees: float = 12
    hue: float = 0.03  # share of the colour wheel
    saturation: float = 0.45
    brightness: float = 0.35
    contrast: float = 0.35
    soften_chance: float = 0.2
    noise_chance: float = 0.2
    camera_chance: float = 0.35  # of sharpening and JPEG compression
    degrade_chance: float = 0  # of haze, casts, blur and coarse pixels
    blank_chance: float = 0  # of a corner with no imagery, as on a turned mosaic


NO_AUGMENTATION = Augmentation(0, (1, 1), 1, False, 0, 0, 0, 0, 0, 0, 0, 0, 0)


@dataclass(frozen=True)
class Sample:
    pixels: Pixels
    boxes: Boxes
    mask: NDArray[np.uint8] | None = None
    zoom: float = 1.0  # brings the pixels to the working resolution


@dataclass(frozen=True)
class SamplePool:
    samples: Sequence[Sample]
    weight: float = 1.0  # its share of the views, against the other pools'


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def visible_boxes(boxes: Boxes, size: Size) -> Boxes:
    """Clip to the image, and drop slivers that no longer show a panicle."""
    clipped = box_math.clip(boxes, *size)
    enough = box_math.areas(clipped) > 0.15 * box_math.areas(boxes)
    return clipped.compress(enough & (box_math.sides(clipped).min(1) >= 2), axis=0)


def crop(sample: Sample, window: Window, size: Size) -> Sample:
    """The window of a sample, resampled to `size`."""
    left, top, right, bottom = window
    scale = np.array([size.width / (right - left), size.height / (bottom - top)] * 2, np.float32)
    boxes = (sample.boxes - np.array([left, top] * 2, np.float32)) * scale
    mask = sample.mask
    if mask is not None:
        mask = np.asarray(
            cv2.resize(mask[window.slices], size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8
        )
    return Sample(resize(sample.pixels[window.slices], size), visible_boxes(boxes, size), mask)


def random_crop(sample: Sample, most: Size, settings: Augmentation, rng: Generator) -> Sample:
    """A randomly zoomed crop of size `most`, or less where the image is too small."""
    zoom = sample.zoom * log_uniform(rng, *settings.zoom)
    stretch = log_uniform(rng, 1 / settings.stretch, settings.stretch) ** 0.5
    starts, ends, sides = [], [], []
    for length, wanted, factor in zip(
        sample.pixels.shape[1::-1], most, (zoom * stretch, zoom / stretch), strict=True
    ):
        span = min(length, max(1, round(wanted / factor)))
        starts.append(int(rng.integers(length - span + 1)))
        ends.append(starts[-1] + span)
        sides.append(wanted if span < length else min(wanted, max(1, round(span * factor))))
    return crop(sample, Window(*starts, *ends), Size(*sides))


def warp(sample: Sample, matrix: NDArray[np.float64], size: Size) -> Sample:
    """Apply a 2 × 3 affine map of pixel corners.

    A box becomes that of the ellipse inside it: exact for flips and quarter turns, and tight at
    other angles, where the box round four turned corners would be up to twice too large.
    """
    linear, shift = matrix[:, :2], matrix[:, 2]
    centres = box_math.centres(sample.boxes) @ linear.T + shift
    sides = np.sqrt(box_math.sides(sample.boxes) ** 2 @ (linear**2).T)
    boxes = visible_boxes(box_math.from_centres(np.hstack([centres, sides])), size)
    of_centres = np.column_stack([linear, shift + (linear.sum(1) - 1) / 2])

    def moved(image: NDArray[np.uint8], method: int, fill: int) -> NDArray[np.uint8]:
        image = np.ascontiguousarray(image)
        result = cv2.warpAffine(image, of_centres, size, flags=method, borderValue=[fill] * 3)
        return np.asarray(result, np.uint8)

    mask = None if sample.mask is None else moved(sample.mask, cv2.INTER_NEAREST, MASK_UNKNOWN)
    return Sample(moved(sample.pixels, cv2.INTER_LINEAR, PADDING_GREY), boxes, mask)


def random_view(sample: Sample, most: Size, settings: Augmentation, rng: Generator) -> Sample:
    """Crop, then flip and turn about the crop's centre."""
    linear = np.eye(2)
    swapped = settings.flips and rng.random() < 0.5
    if settings.flips:
        linear = (linear[::-1] if swapped else linear) * rng.choice([-1, 1], 2)
    if rng.random() < settings.rotation_chance:
        angle = rng.uniform(-1, 1) * settings.rotation_degrees
        linear = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] @ linear
    view = random_crop(sample, Size(*most[::-1]) if swapped else most, settings, rng)
    before = np.array(view.pixels.shape[1::-1])
    after = before[::-1] if swapped else before
    matrix = np.column_stack([linear, (after - linear @ before) / 2])
    view = warp(view, matrix, Size(*after.tolist()))
    pixels = recolour(view.pixels, settings, rng)
    if settings.degrade_chance and rng.random() < settings.degrade_chance:
        box_px = box_math.median_side(view.boxes) if len(view.boxes) else _USUAL_BOX_PX
        pixels = degraded(pixels, box_px, rng)
    return replace(view, pixels=pixels)


def recolour(pixels: Pixels, settings: Augmentation, rng: Generator) -> Pixels:
    """Hue, saturation, brightness and contrast; then, by chance, softness and noise."""
    hue, saturation, brightness, contrast = rng.uniform(-1, 1, 4) * (
        settings.hue,
        settings.saturation,
        settings.brightness,
        settings.contrast,
    )
    # Hue and saturation turn and scale colours about the grey axis: one matrix, one pass.
    grey = np.full((3, 3), 1 / 3)
    turn = cv2.Rodrigues(np.full(3, 2 * math.pi * hue / 3**0.5))[0]
    image = cv2.transform(pixels, grey + (1 + saturation) * (turn - grey))
    levels = 128 * (1 + brightness) * (np.arange(256) / 128) ** math.exp(contrast)
    pixels = np.asarray(cv2.LUT(image, levels.round().clip(0, 255).astype(np.uint8)), np.uint8)

    size = Size(*pixels.shape[1::-1])
    if rng.random() < settings.soften_chance:
        pixels = resize(resize(pixels, size.zoomed(rng.uniform(0.4, 0.8))), size)
    if rng.random() < settings.noise_chance:
        noise = rng.standard_normal(pixels.shape, np.float32) * np.float32(rng.uniform(1, 7))
        pixels = (pixels + noise).clip(0, 255).astype(np.uint8)
    return pixels


def as_a_camera_saves(pixels: Pixels, settings: Augmentation, rng: Generator) -> Pixels:
    """By chance, sharpened and compressed. JPEG's blocks share the anchors' 8 px grid."""
    if not settings.camera_chance or rng.random() >= settings.camera_chance:
        return pixels
    amount = rng.uniform(0, 1) ** 2
    sharp = cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (5, 5), 1.2), -amount, 0)
    return through_jpeg(np.asarray(sharp, np.uint8), rng)


def with_blank_corner(sample: Sample, rng: Generator) -> Sample:
    """All beyond a random line is black, white or grey."""
    assert sample.mask is not None
    side, angle = len(sample.pixels), rng.uniform(0, 2 * math.pi)
    outward = np.array([math.cos(angle), math.sin(angle)])
    edge = side * (outward.sum() / 2 + rng.uniform(0, 0.45))
    steps = np.arange(side)
    blank = steps * outward[0] + steps[:, None] * outward[1] > edge
    sample.pixels[blank], sample.mask[blank] = rng.choice([0, PADDING_GREY, 255]), 0
    return replace(sample, boxes=sample.boxes[box_math.centres(sample.boxes) @ outward < edge])


def training_view(
    draw: Callable[[], Sample], side: int, settings: Augmentation, rng: Generator
) -> Sample:
    """A square of one view, or a mosaic of four that meet at a random point.

    With mosaics on, further views fill what a small image leaves empty.
    """
    x, y = side, side
    if rng.random() < settings.mosaic_chance:
        x, y = rng.integers(side // 4, 3 * side // 4, 2).tolist()
    pixels = np.full((side, side, 3), PADDING_GREY, np.uint8)
    mask = np.full((side, side), MASK_UNKNOWN, np.uint8)
    boxes = []
    empty = [Window(0, 0, x, y), Window(0, y, x, side), Window(x, 0, side, y)]
    empty.append(Window(x, y, side, side))
    while empty:
        left, top, right, bottom = room = empty.pop(0)
        if min(room.size) < min(_THINNEST_VIEW_PX, side // 4):
            continue
        view = random_view(draw(), room.size, settings, rng)
        height, width = view.pixels.shape[:2]
        place = Window(left, top, left + width, top + height)
        pixels[place.slices] = view.pixels
        if view.mask is not None:
            mask[place.slices] = view.mask
        boxes.append(view.boxes + np.array([left, top] * 2, np.float32))
        if settings.mosaic_chance:
            empty += [
                Window(place.right, top, right, bottom),
                Window(left, place.bottom, place.right, bottom),
            ]
    whole = Sample(pixels, np.concatenate(boxes), mask)
    if settings.blank_chance and rng.random() < settings.blank_chance:
        whole = with_blank_corner(whole, rng)
    return replace(whole, pixels=as_a_camera_saves(whole.pixels, settings, rng))


def training_views(
    pools: Sequence[SamplePool], count: int, side: int, settings: Augmentation, rng: Generator
) -> list[Sample]:
    weights = np.array([pool.weight for pool in pools])

    def draw() -> Sample:
        samples = pools[rng.choice(len(pools), p=weights / weights.sum())].samples
        return samples[int(rng.integers(len(samples)))]

    return [training_view(draw, side, settings, rng) for _ in range(count)]
