"""Plants, ground and light into an image, with the panicle that each pixel shows.

Organs are first filled into a map of which one is nearest; only visible pixels are then shaded.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from paddycount.simulate.arrays import Array, dot, single, unit
from paddycount.simulate.light import Light, exposure_to_light
from paddycount.simulate.pinhole import Pinhole
from paddycount.simulate.plants import Blades, Grains, Plants
from paddycount.simulate.polygons import fill_highest
from paddycount.simulate.soil import Soil

_NEAREST_M = 0.12
_SKY_TINT, _SUN_TINT = (0.94, 1.0, 1.06), (1.06, 1.0, 0.9)
_SCATTERED_TINT = (0.04, 0.055, 0.025)  # light that has passed through leaves


@dataclass(frozen=True)
class Rendering:
    radiance: Array  # (height, width, 3), linear
    # The rest are at the supersampled size.
    panicles: Array  # the panicle at each pixel, or -1
    depth_m: Array
    focal_px: float
    unhidden_px: Array  # for each panicle, the pixels that its grains would cover one by one


@dataclass(frozen=True)
class _Shapes:
    """Organs in the image. A pair holds a value at the middle and its change to the far end."""

    x: Array  # (corners, n)
    y: Array
    frame: Array  # (6, n): the middle, the half length and the half width, each as x and y
    depth: Array  # pair
    taper: Array
    colour: Array  # (3, 2, n): a pair for each channel
    diffuse: Array  # pair
    glint: Array  # pair
    fold: Array  # how much brighter one side is than the other


def render(
    plants: Plants, soil: Soil, light: Light, camera: Pinhole, supersample: float = 1.5
) -> Rendering:
    fine = camera.enlarged(supersample)
    width, height = fine.size
    blades = _blade_shapes(plants.blades, light, fine)
    grains = _grain_shapes(plants.grains, light, fine)
    first_grain = len(blades.taper)

    order = np.argsort(-np.concatenate([blades.depth[0], grains.depth[0]]), kind="stable")
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(1, len(order) + 1)
    nearest = np.zeros((height, width), np.int32)
    fill_highest(nearest, blades.x, blades.y, ranks[:first_grain])
    grain_px = fill_highest(nearest, grains.x, grains.y, ranks[first_grain:])
    organ = np.append(len(order), order).take(nearest)  # the last stands for the soil
    bare = nearest == 0

    def table(name: str) -> Array:
        parts = [getattr(blades, name), getattr(grains, name)]
        return np.concatenate([*parts, np.zeros((*parts[0].shape[:-1], 1))], -1, dtype=np.float32)

    x, y = single(np.arange(width) + 0.5), single(np.arange(height) + 0.5)[:, None]
    along, across = _place_on_organ(table("frame"), table("taper"), organ, x, y)

    def graded(pair: Array) -> Array:
        return single(pair[0].take(organ) + along * pair[1].take(organ))

    rays = fine.rays(x, y)
    eye = single(camera.position)
    depth = np.where(bare, eye[2] / np.maximum(-rays[2], 0.15), graded(table("depth")))
    points = [start + ray * depth for start, ray in zip(eye, rays, strict=True)]
    pixel_m = float(np.median(depth[::16, ::16])) / camera.focal_px
    sun, sky = exposure_to_light(plants, light, points, max(0.0012, 1.5 * pixel_m))

    # What lies just behind a nearer organ gets less light: this is what outlines each one.
    relative = np.minimum(depth, np.percentile(depth[::16, ::16], 80))
    behind_m = relative - cv2.blur(relative, (1 + 2 * round(0.014 * supersample / pixel_m),) * 2)
    crowding = np.exp(-light.extinction_per_m * behind_m.clip(-0.04, 0.1))
    sky *= crowding

    panicles = np.concatenate([np.full(first_grain, -1), plants.grains.panicles, [-1]]).take(organ)
    midrib = 1 + 0.3 * (1 - 6 * np.abs(across)).clip(0)
    relief = np.where(panicles < 0, midrib, 1.2 - 0.45 * across**2 - 0.25 * along**2)
    side = table("fold").take(organ) * (3 * across).clip(-1, 1)
    sun *= light.sun * (0.15 + 0.85 * np.sqrt(sky))
    glint = graded(table("glint")) * (1 + 2 * side).clip(0) * (sun + 0.25 * sky)
    direct = sun * np.where(bare, 0.7, graded(table("diffuse")) * (1 + side))
    scattered = np.sqrt(sky) * (1 + light.sun)
    sky *= 1 + 0.4 * side

    channels = []
    for index, (pair, ground) in enumerate(zip(table("colour"), soil.at(*points[:2]), strict=True)):
        falling = sky * _SKY_TINT[index] + direct * _SUN_TINT[index]
        falling += scattered * _SCATTERED_TINT[index]
        seen = np.where(bare, ground, graded(pair) * relief) * falling + glint
        channels.append(cv2.resize(seen, camera.size, interpolation=cv2.INTER_AREA))
    unhidden = np.bincount(plants.grains.panicles, grain_px, len(plants.panicle_centres))
    return Rendering(cv2.merge(channels), panicles, depth, fine.focal_px, unhidden)


def _place_on_organ(
    frame: Array, taper: Array, organ: Array, x: Array, y: Array
) -> tuple[Array, Array]:
    """Where each pixel lies along and across its organ, from -1 to 1."""
    middle_x, middle_y, long_x, long_y, wide_x, wide_y = frame
    area = long_x * wide_y - long_y * wide_x
    area[np.abs(area) < 1e-3] = 1e-3
    x, y = x - middle_x.take(organ), y - middle_y.take(organ)
    along = (x * (wide_y / area).take(organ) - y * (wide_x / area).take(organ)).clip(-1, 1)
    across = y * (long_x / area).take(organ) - x * (long_y / area).take(organ)
    return along, (across / (1 + along * taper.take(organ))).clip(-1, 1)


def _pair(ends: Array) -> Array:
    return single(np.stack([ends[0] + ends[1], ends[1] - ends[0]]) / 2)


def _blade_shapes(blades: Blades, light: Light, camera: Pinhole) -> _Shapes:
    ends, half_widths, normals, colours = (v.transpose(1, 0, 2) for v in vars(blades).values())
    x, y, depth = camera.project(ends)
    edge_x, edge_y, _ = camera.project(ends + half_widths)
    wide_x, wide_y = edge_x - x, edge_y - y
    x[:, depth.min(axis=0) < _NEAREST_M] = -1e5
    (middle_x, long_x), (middle_y, long_y) = _pair(x), _pair(y)
    breadth, narrowing = _pair(np.hypot(wide_x, wide_y))

    to_eye = unit(single(camera.position) - ends)
    facing_sun = normals @ light.towards_sun
    backlit = facing_sun * dot(normals, to_eye) < 0
    mirrored = np.abs(dot(normals, unit(to_eye + light.towards_sun)))
    across = unit(half_widths[0])
    return _Shapes(
        x=np.concatenate([x + wide_x, (x - wide_x)[::-1]]),
        y=np.concatenate([y + wide_y, (y - wide_y)[::-1]]),
        frame=np.stack([middle_x, middle_y, long_x, long_y, wide_x.mean(0), wide_y.mean(0)]),
        depth=_pair(depth),
        taper=(narrowing / (breadth + 1e-6)).clip(-0.95, 0.95),
        colour=_pair(colours).transpose(2, 0, 1),
        diffuse=_pair(0.2 + np.abs(facing_sun) * np.where(backlit, 0.6, 1)),
        glint=_pair(light.gloss * (np.exp(14 * (mirrored - 1)) + 0.1 * mirrored**2)),
        fold=0.35 * (across @ light.towards_sun) + 0.1 * across[:, 0],
    )


def _grain_shapes(grains: Grains, light: Light, camera: Pinhole) -> _Shapes:
    x, y, depth = camera.project(grains.centres)
    tip_x, tip_y, _ = camera.project(grains.centres + grains.half_axes)
    radius = grains.radii * camera.focal_px / np.maximum(depth, _NEAREST_M)
    length = np.hypot(tip_x - x, tip_y - y) + 1e-6
    cos, sin = (tip_x - x) / length, (tip_y - y) / length
    length = np.maximum(length, radius)  # seen end-on, a grain is round
    x[depth < _NEAREST_M] = -1e5

    rounded = radius.size and radius.mean() > 2.2
    corners, to_equal_area = (6, 1.1) if rounded else (4, 1.25)
    turn = single(np.arange(corners) * 2 * np.pi / corners)[:, None]
    long, wide = np.cos(turn) * length * to_equal_area, np.sin(turn) * radius * to_equal_area
    sun_x, sun_y, _ = single(camera.axes) @ light.towards_sun
    flat = np.zeros_like(x)
    return _Shapes(
        x=x + long * cos - wide * sin,
        y=y + long * sin + wide * cos,
        frame=np.stack([x, y, length * cos, length * sin, -radius * sin, radius * cos]),
        depth=np.stack([depth, flat]),
        taper=flat,
        colour=np.stack([grains.colours.T, np.zeros_like(grains.colours.T)], axis=1),
        diffuse=np.stack([flat + 0.72, flat]),
        glint=np.stack([flat + 0.04 * light.gloss, flat]),
        fold=0.4 * (cos * sun_y - sin * sun_x),
    )
