"""The ground under the crop: mud or dry soil, with water, glints, algae and duckweed."""

from dataclasses import dataclass

import cv2

from paddycount.simulate.arrays import Array, Rng, blur, clouds, linear, mix, normal, single

_SOILS = [(92, 78, 60), (70, 64, 56), (128, 108, 80), (150, 135, 112), (112, 80, 58), (88, 88, 74)]


@dataclass(frozen=True)
class Soil:
    colours: Array  # (n, n, 3), linear; mirrored without end
    cell_m: float

    def at(self, east_m: Array, north_m: Array) -> list[Array]:
        where = east_m / self.cell_m, north_m / self.cell_m
        seen = cv2.remap(self.colours, *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        return list(cv2.split(seen))


def random_soil(rng: Rng, cell_m: float, cells: int = 192, flooded_share: float = 0.5) -> Soil:
    def patches(size_m: float, above: float, roughness: float) -> Array:
        return (4 * (clouds(rng, cells, size_m / cell_m, roughness) - above)).clip(0, 1)[..., None]

    clods = clouds(rng, cells, 0.2 / cell_m, 0.85)[..., None]
    colours = linear(_SOILS[rng.integers(len(_SOILS))]) * (1 + 0.22 * clods).clip(0.2)
    if rng.random() < flooded_share:
        reflected = linear((150, 158, 175)) * rng.uniform(0.2, 1.7) ** 2
        water = mix(0.5 * colours, reflected, patches(0.12, rng.uniform(-1, 1.5), 0.6))
        colours = mix(colours, water, patches(0.6, rng.uniform(-2, 0.3), 0.5))
        if rng.random() < 0.4:
            sparks = blur(single(normal(rng, cells, cells) > 2.8), 0.7)[..., None]
            colours = colours + 14 * sparks * patches(0.4, 0.4, 0.5)
    if rng.random() < 0.35:
        green = linear((105, 145, 60)) * rng.uniform(0.4, 1.4)
        colours = mix(colours, green, patches(0.25, rng.uniform(0, 1.3), 0.95))
    return Soil(single(colours), cell_m)
