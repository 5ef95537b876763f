"""What else grows or lies in a paddy, and is easily taken for panicles."""

from dataclasses import replace

import cv2
import numpy as np

from paddycount.simulate.arrays import Array, Rng, blur, clouds, linear, mix, normal, single
from paddycount.simulate.crop import Crop, random_crop
from paddycount.simulate.plants import Plants, grow, join_blades
from paddycount.simulate.soil import Soil

# Duckweed from fresh to yellowed, then azolla, which reddens in the sun.
_FRONDS = [(120, 165, 70), (150, 185, 85), (90, 135, 60), (175, 180, 90), (165, 150, 90)]
_FRONDS += [(150, 95, 75), (115, 130, 75)]
_LITTER = [(205, 180, 135), (180, 150, 120), (215, 200, 165), (150, 125, 85)]
_SILTY_WATER = [(170, 150, 125), (150, 145, 145), (185, 175, 170), (140, 130, 90)]


def with_ground_cover(rng: Rng, soil: Soil) -> Soil:
    """By chance: silty water, floating fronds, and straw."""
    colours = soil.colours.copy()
    cells = len(colours)

    def one_of(palette: list[tuple[int, int, int]]) -> Array:
        return linear(palette[rng.integers(len(palette))] + rng.normal(0, 7, 3))

    if rng.random() < 0.35:
        colours = mix(colours, one_of(_SILTY_WATER), rng.uniform(0.5, 1))
    if rng.random() < 0.7:
        rafts = clouds(rng, cells, rng.uniform(0.03, 0.3) / soil.cell_m, rng.uniform(0.5, 0.95))
        grain = blur(normal(rng, cells, cells), rng.uniform(0.35, 1.3))
        grain /= grain.std()
        cover = (3 * (rafts + rng.uniform(0.3, 1.2) * grain + rng.uniform(-1.3, 1.8))).clip(0, 1)
        tints = (0.5 + 0.4 * clouds(rng, cells, 8, 1)).clip(0, 1)[..., None]
        fronds = mix(one_of(_FRONDS), one_of(_FRONDS), tints) * rng.uniform(0.8, 1.8)
        fronds *= np.exp(rng.uniform(0.1, 0.5) * grain)[..., None]
        colours = mix(colours, fronds, cover[..., None])
    colours = single(colours)
    if rng.random() < 0.35:
        count, straw = int(2 ** rng.uniform(6, 11)), one_of(_LITTER)
        starts = rng.uniform(0, cells, (count, 2))
        ends = starts + rng.normal(0, rng.uniform(0.01, 0.08) / soil.cell_m, (count, 2))
        for line in np.stack([starts, ends], axis=1).astype(np.int32):
            cv2.polylines(colours, [line], False, (straw * rng.uniform(0.3, 1.7)).tolist())
    return replace(soil, colours=colours)


def with_weeds(rng: Rng, plants: Plants, crop: Crop, hills: Array, gsd_m: float) -> Plants:
    """Broad-leaved weeds, small-leaved herbs or sedges between some hills."""
    leaf_m, width_m, angle = [(0.07, 0.028, 1.1), (0.028, 0.011, 1.1), (0.3, 0.004, 0.5)][
        rng.integers(3)
    ]
    size, base = rng.uniform(0.6, 1.4), random_crop(rng, headed=False)
    weed = replace(
        base,
        stem_m=crop.stem_m * rng.uniform(0.2, 1.35),
        unevenness=0.15,
        splay=rng.uniform(0.08, 0.25),
        leaves_per_tiller=6,
        leaf_length_m=leaf_m * size,
        leaf_width_m=width_m * size,
        leaf_angle=angle,
        leaf_rgb=tuple(mix(single(base.leaf_rgb), single((175, 200, 105)), rng.random())),
    )
    spots = hills[rng.random(len(hills)) < rng.uniform(0.08, 0.5)] + crop.row_spacing_m / 2
    weeds = grow(rng, weed, spots, gsd_m)
    return replace(plants, blades=join_blades([plants.blades, weeds.blades]))
