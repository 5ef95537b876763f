"""Single training images from a seed, over a wider range of looks than real fields have."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from paddycount.boxes import Boxes
from paddycount.simulate.arrays import Array, Rng, blur, direction, mix, single
from paddycount.simulate.crop import Crop, random_crop
from paddycount.simulate.elsewhere import random_elsewhere
from paddycount.simulate.light import random_light
from paddycount.simulate.pinhole import Pinhole, camera_axes
from paddycount.simulate.plants import grow, hills_in_rows
from paddycount.simulate.render import Rendering, render
from paddycount.simulate.sensor import metered, random_sensor
from paddycount.simulate.soil import random_soil
from paddycount.simulate.truth import sight
from paddycount.simulate.weeds import with_ground_cover, with_weeds
from paddycount.simulate.wind import gusts

_NO_CROP, _NOT_HEADED, _HAND_HELD = 0.05, 0.12, 0.20


@dataclass(frozen=True)
class Scene:
    pixels: NDArray[np.uint8]  # (size, size, 3), RGB
    boxes: Boxes
    mask: NDArray[np.bool_]  # visible panicle pixels
    has_crop: bool = True  # without one, nothing in the image tells its scale


def random_scene(
    seed: int, size_px: int = 384, gsd_mm: float = 2.0, *, open_rows: bool = False
) -> Scene:
    """A square image; `gsd_mm` holds at its middle, at the height of the panicles.

    `open_rows` gives a thin crop, mostly not headed, over bright soil, duckweed and weeds: those,
    and flecks of sun on them, are what a detector most often takes for panicles.
    """
    rng = np.random.default_rng(seed)
    kind = rng.uniform(_NO_CROP, _NO_CROP + 1.8 * _NOT_HEADED) if open_rows else rng.random()
    sensor = random_sensor(rng, gsd_mm)
    if kind < _NO_CROP:
        pixels = sensor.develop(rng, random_elsewhere(rng, size_px))
        if rng.random() < 0.12:  # as from a thermal camera
            pixels = np.repeat(pixels[..., 1:2], 3, axis=2)
        return Scene(pixels, np.empty((0, 4), np.float32), np.zeros(pixels.shape[:2], bool), False)

    headed = kind > _NO_CROP + _NOT_HEADED
    hand_held = kind > 1 - _HAND_HELD or (not headed and rng.random() < 0.4)
    crop = random_crop(rng, headed=headed, erect=hand_held and rng.random() < 0.35)
    if open_rows:
        crop = replace(
            crop,
            row_spacing_m=rng.uniform(0.28, 0.42),
            tillers_per_m2=crop.tillers_per_m2 * rng.uniform(0.3, 0.9),
            stem_m=crop.stem_m * rng.uniform(0.6 if headed else 0.3, 1),
            senescence=rng.uniform(0.02, 0.35),
        )
    gsd_m = gsd_mm / 1000
    lodged = rng.random() < 0.14 and not hand_held
    lean_m = rng.uniform(0.2, 0.75) if lodged else 0.1 * rng.random() ** 3
    lean = lean_m * direction(np.pi / 2, crop.wind_azimuth)
    wind = gusts(rng, crop.height_m, rng.uniform(0.005, 0.03) + 0.08 * lean_m, tuple(lean[:2]))
    top_m = crop.height_m if headed else crop.stem_m + 0.5 * crop.leaf_length_m
    target = wind(single([0, 0, top_m]))
    camera = _camera(rng, target, size_px, gsd_m, hand_held)

    hills = _hills(rng, crop, size_px * gsd_m)
    stems = np.dstack([np.repeat(hills[:, None], 6, axis=1), np.zeros((len(hills), 6))])
    stems[..., 2] = np.linspace(0.35 if hand_held else 0.1, 1.15, 6) * top_m
    hills = hills[_in_view(camera, wind(single(stems)), margin_m=0.16)]
    plants = grow(rng, crop, hills, gsd_m)
    if rng.random() < (0.5 if open_rows or not headed else 0.15):
        plants = with_weeds(rng, plants, crop, hills, gsd_m)

    light = random_light(rng, hard_sun_share=0.45 if headed else 0.7)
    soil = random_soil(rng, max(0.003, 2 * gsd_m))
    if rng.random() < (0.85 if open_rows else 0.4):
        soil = with_ground_cover(rng, soil)
    if open_rows:
        light = replace(light, extinction_per_m=light.extinction_per_m / rng.uniform(2, 6))
        soil = replace(soil, colours=soil.colours * np.float32(rng.uniform(0.9, 1.8)))
    rendering = render(plants.bent(wind), soil, light, camera, 1.5 if gsd_mm < 3 else 2)
    radiance = _out_of_focus(rng, rendering) if hand_held else rendering.radiance
    pixels = sensor.develop(rng, radiance * metered(radiance, rng.uniform(0.33, 0.62)))
    seen = sight(rendering, pixels)
    return Scene(pixels, seen.boxes, seen.mask)


def _camera(rng: Rng, target: Array, size_px: int, gsd_m: float, hand_held: bool) -> Pinhole:
    if hand_held:
        range_m = max(rng.uniform(0.7, 1.6), 2.2 * size_px * gsd_m)
        tilt = rng.uniform(0.45, 1.05)
    else:  # a window anywhere in a drone's wide frame, so seldom straight down
        range_m = max(rng.uniform(1.5, 6), 1.2 * size_px * gsd_m)
        tilt = 0.6 * rng.random() ** 2.5
    roll = rng.normal(0, 0.08) if hand_held else rng.uniform(0, 2 * np.pi)
    heading = rng.uniform(0, 2 * np.pi)
    if not hand_held and rng.random() < 0.4:  # flown along the rows
        roll = rng.integers(4) * np.pi / 2 - heading
    axes = camera_axes(heading, tilt, roll)
    return Pinhole(target - range_m * axes[2], axes, range_m / gsd_m, (size_px, size_px))


def _hills(rng: Rng, crop: Crop, view_m: float) -> Array:
    extent_m = 4 * view_m + 4
    hills = hills_in_rows(rng, crop, extent_m, extent_m) + single(rng.uniform(-0.15, 0.15, 2))
    kept = rng.random(len(hills)) > 0.25 * rng.random() ** 4
    if rng.random() < 0.15:  # an alley
        offset = hills[:, rng.integers(2)] - rng.uniform(-0.6, 0.6) * view_m
        kept &= np.abs(offset) > rng.uniform(0.15, 0.45)
    return single(hills[kept])


def _in_view(camera: Pinhole, stems: Array, margin_m: float) -> Array:
    x, y, depth = camera.project(stems)
    half = camera.size[0] / 2
    outside_m = (np.maximum(np.abs(x - half), np.abs(y - half)) - half) * depth / camera.focal_px
    return np.asarray(((outside_m < margin_m) & (depth > 0.1)).any(axis=1))


def _out_of_focus(rng: Rng, rendering: Rendering) -> Array:
    sharp = rendering.radiance
    depth = cv2.resize(rendering.depth_m, sharp.shape[:2], interpolation=cv2.INTER_AREA)
    defocus = np.abs(1 - np.percentile(depth[::4, ::4], 25) / depth) * 4 * rng.random() ** 2
    soft = blur(sharp, rng.uniform(1, 2.2))
    return single(mix(sharp, soft, blur(single(defocus), 1.5).clip(0, 1)[..., None]))
