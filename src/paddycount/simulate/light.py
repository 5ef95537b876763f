"""Sun and sky, and how much of each reaches a point in the canopy."""

from dataclasses import dataclass

import cv2
import numpy as np

from paddycount.simulate.arrays import Array, Rng, blur, direction, single
from paddycount.simulate.plants import Plants
from paddycount.simulate.polygons import fill_highest


@dataclass(frozen=True)
class Light:
    """The defaults are hazy sun."""

    zenith: float = 0.25
    azimuth: float = 4.0
    sun: float = 0.7  # against a sky of 1
    gloss: float = 0.1
    extinction_per_m: float = 3.8

    @property
    def towards_sun(self) -> Array:
        return direction(self.zenith, self.azimuth)


def random_light(rng: Rng, *, hard_sun_share: float) -> Light:
    sunny = rng.random() < hard_sun_share
    return Light(
        zenith=rng.uniform(0.15, 0.95) if sunny else rng.uniform(0, 0.4),
        azimuth=rng.uniform(0, 2 * np.pi),
        sun=rng.uniform(1.5, 6) if sunny else rng.uniform(0.3, 1.2),
        gloss=rng.uniform(0.1, 0.75) ** 2,
        extinction_per_m=rng.uniform(3, 9 if sunny else 7),
    )


def exposure_to_light(
    plants: Plants, light: Light, points: list[Array], cell_m: float
) -> tuple[Array, Array]:
    """The share of sun, and of sky, at `points` (east, north and up, each an image)."""
    slope_x, slope_y = light.towards_sun[:2] / light.towards_sun[2]

    def along_sunbeam(x: Array, y: Array, z: Array) -> tuple[Array, Array]:
        return (x - z * slope_x) / cell_m, (y - z * slope_y) / cell_m

    x, y = along_sunbeam(*points)
    margin = 0.08 / cell_m
    left, top = x.min() - margin, y.min() - margin
    shape = min(int(y.max() - top + margin), 2500), min(int(x.max() - left + margin), 2500)
    x, y = x - left, y - top

    # The height of the first thing that each sunbeam meets. A piece of leaf counts at its
    # lower end, so that it does not shade itself.
    roof = np.zeros(shape, np.float32)
    ends, across = plants.blades.ends, plants.blades.half_widths
    corners = np.concatenate([ends + across, (ends - across)[:, ::-1]], axis=1)
    corner_x, corner_y = along_sunbeam(*np.ascontiguousarray(corners.T))
    fill_highest(roof, corner_x - left, corner_y - top, np.minimum(ends[:, 0, 2], ends[:, 1, 2]))
    grains = plants.grains.centres
    column, row = along_sunbeam(*grains.T)
    column, row = (column - left).astype(int), (row - top).astype(int)
    inside = (column >= 0) & (column < shape[1]) & (row >= 0) & (row < shape[0])
    specks = np.zeros_like(roof)
    np.maximum.at(specks.reshape(-1), (row * shape[1] + column)[inside], grains[inside, 2] - 0.01)
    grain_cells = max(1, round(0.004 / cell_m))
    roof = np.maximum(roof, cv2.dilate(specks, np.ones((grain_cells, grain_cells), np.uint8)))

    def below(heights: Array, shrink: int = 1) -> Array:
        at = x / shrink - 0.5, y / shrink - 0.5
        above = cv2.remap(heights, *at, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return single(above - points[2])

    sun = (1.2 - below(roof) * 22).clip(0, 1)
    shrink = max(1, round(0.015 / cell_m))
    squares = cv2.resize(roof**2, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
    surroundings = np.sqrt(blur(squares, 0.045 / (cell_m * shrink))) * 1.15
    sky = 0.02 + np.exp(-light.extinction_per_m * below(surroundings, shrink).clip(-0.07))
    return sun, sky
