"""Growing hills of rice in three dimensions: x east, y north, z up from the soil, in metres."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from paddycount.simulate.arrays import (
    Array,
    Rng,
    direction,
    linear,
    mix,
    normal,
    single,
    uniform,
    unit,
)
from paddycount.simulate.crop import Crop

_PALE_TIP, _YELLOW, _STRAW = linear([(200, 212, 130), (188, 172, 58), (196, 165, 122)])


@dataclass(frozen=True)
class Blades:
    """Flat pieces of leaves and stems. The second axis holds each piece's two ends."""

    ends: Array  # (n, 2, 3)
    half_widths: Array  # (n, 2, 3), vectors across the blade
    normals: Array  # (n, 2, 3)
    colours: Array  # (n, 2, 3)


@dataclass(frozen=True)
class Grains:
    """Ellipsoids: spikelets and awns."""

    centres: Array  # (n, 3)
    half_axes: Array  # (n, 3)
    radii: Array  # (n,)
    colours: Array  # (n, 3)
    panicles: Array  # (n,), the panicle that each belongs to


@dataclass(frozen=True)
class Plants:
    blades: Blades
    grains: Grains
    panicle_centres: Array  # (panicles, 3)

    def bent(self, move: Callable[[Array], Array]) -> "Plants":
        """The same plants with every point moved, as by wind."""
        blades, grains = self.blades, self.grains
        centres = move(grains.centres)
        half_axes = move(grains.centres + grains.half_axes) - centres
        return Plants(
            Blades(move(blades.ends), blades.half_widths, blades.normals, blades.colours),
            Grains(centres, half_axes, grains.radii, grains.colours, grains.panicles),
            move(self.panicle_centres),
        )


def join_blades(parts: Sequence[Blades]) -> Blades:
    return Blades(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def join_grains(parts: Sequence[Grains]) -> Grains:
    return Grains(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def hills_in_rows(rng: Rng, crop: Crop, width_m: float, length_m: float) -> Array:
    """Positions (n, 2) of hills in a rectangle about the origin, with rows along its length."""

    def spaced(extent_m: float, step_m: float) -> Array:
        count = max(1, round(extent_m / step_m))
        return (np.arange(count) - (count - 1) / 2) * step_m

    grid = np.meshgrid(spaced(width_m, crop.row_spacing_m), spaced(length_m, crop.hill_spacing_m))
    hills = np.stack(grid, axis=-1).reshape(-1, 2)
    return single(hills + 0.014 * normal(rng, len(hills), 2))


def grow(rng: Rng, crop: Crop, hills: Array, detail_m: float) -> Plants:
    """Plants on `hills`, with no more detail than pixels of `detail_m` can show."""
    per_hill = crop.tillers_per_m2 * crop.row_spacing_m * crop.hill_spacing_m
    tillers = np.rint(per_hill * uniform(rng, 0.65, 1.35, len(hills))).astype(int)
    hill = np.repeat(np.arange(len(hills)), tillers)
    count = len(hill)
    outward = normal(rng, count, 2)
    vigour = 1 + 0.5 * crop.unevenness * normal(rng, len(hills))[hill]
    height = crop.stem_m * vigour * (1 + crop.unevenness * normal(rng, count))
    sway = normal(rng, len(hills), 2)[hill]
    lean = 0.6 * crop.splay * (outward + 0.4 * sway)
    feet = np.column_stack([hills[hill] + 0.015 * outward, np.zeros(count, np.float32)])
    collars = feet + np.column_stack([lean, np.ones(count, np.float32)]) * height[:, None]

    headed = rng.random(count) < crop.headed
    fall = outward + 2 * crop.clumping * sway
    stalks, grains, centres = _panicles(rng, crop, collars[headed], fall[headed], detail_m)
    stems = _stalks(rng, np.linspace(feet, collars, 3, axis=1), 0.005, crop.leaf_colour)
    leaves = _leaves(rng, crop, feet, collars, outward, detail_m)
    return Plants(join_blades([leaves, stems, stalks]), grains, centres)


def _azimuths(rng: Rng, crop: Crop, outward: Array) -> Array:
    wind = direction(np.pi / 2, crop.wind_azimuth)[:2]
    towards = 0.5 * outward + normal(rng, len(outward), 2) + crop.combing * wind
    return single(np.arctan2(towards[:, 1], towards[:, 0]))


def _trace(start: Array, tangents: Array, length: Array) -> Array:
    """Points along curves that begin at `start` and follow `tangents` (..., points, 3)."""
    steps = tangents * (length / (tangents.shape[-2] - 1))[..., None, None]
    return single(start[..., None, :] + np.cumsum(steps, axis=-2) - steps)


def _pieces(*per_point: Array) -> Blades:
    return Blades(
        *(single(np.stack([v[:, :-1], v[:, 1:]], axis=2)).reshape(-1, 2, 3) for v in per_point)
    )


def _stalks(rng: Rng, points: Array, width_m: float, colour: Array) -> Blades:
    azimuth = uniform(rng, 0, 2 * np.pi, len(points), 1)
    across = direction(np.pi / 2, azimuth) * (width_m / 2)
    return _pieces(*np.broadcast_arrays(points, across, direction(1.0, azimuth + 1.57), colour))


def _leaves(
    rng: Rng, crop: Crop, feet: Array, collars: Array, outward: Array, detail_m: float
) -> Blades:
    tiller = np.repeat(np.arange(len(feet)), crop.leaves_per_tiller)
    count = len(tiller)
    rank = single(np.arange(count) % crop.leaves_per_tiller)[:, None]  # 0 is the flag leaf
    pieces = int(np.clip(0.014 / detail_m, 3, 14))
    s = single(np.linspace(0, 1, pieces + 1) ** 0.9)

    length = crop.leaf_length_m * (1 + 0.17 * rank) * uniform(rng, 0.7, 1.25, count, 1)
    angle = crop.leaf_angle * (1 + 0.12 * rank) * np.exp(0.5 * normal(rng, count, 1))
    curve = crop.leaf_curve * np.exp(0.8 * normal(rng, count, 1) - 0.3)
    azimuth = _azimuths(rng, crop, outward[tiller])[:, None] + 0.35 * normal(rng, count, 1) * s
    tangents = direction(np.minimum(angle + curve * s**2, 2.8), azimuth)
    start = mix(collars[tiller], feet[tiller], 0.17 * rank + uniform(rng, 0, 0.05, count, 1))
    points = _trace(start, tangents, length[:, 0])

    level = direction(np.pi / 2, azimuth + np.pi / 2)
    twist = (0.45 * normal(rng, count, 1) + 0.9 * normal(rng, count, 1) * s)[..., None]
    across = level * np.cos(twist) + np.cross(tangents, level) * np.sin(twist)
    outline = single(np.interp(s, [0, 0.2, 0.5, 0.7, 0.87, 1], [0.55, 0.95, 1, 0.85, 0.5, 0.05]))
    half_width = crop.leaf_width_m / 2 * uniform(rng, 0.75, 1.2, count, 1) * outline

    colours = crop.leaf_colour * np.exp(
        0.15 * normal(rng, count, 1, 1) + normal(rng, count, 1, 1) * single([0.14, 0, -0.06])
    )
    colours = colours * (0.75 + 0.4 * s)[:, None]
    pale = crop.pale_tips * uniform(rng, 0, 1.4, count, 1) * s**3
    colours = mix(colours, _PALE_TIP, pale.clip(0, 1)[..., None])
    # Leaves die back from the tip, the lowest first.
    age = 1.4 * crop.senescence + 0.06 * rank + 0.28 * normal(rng, count, 1) - 0.35
    dying = (2.2 * (age + 0.6 * (s - 1)) + 0.1).clip(0, 2)[..., None]
    colours = mix(mix(colours, _YELLOW, dying.clip(0, 1)), _STRAW, (dying - 1).clip(0, 1))
    return _pieces(points, across * half_width[..., None], np.cross(tangents, across), colours)


def _panicles(
    rng: Rng, crop: Crop, collars: Array, outward: Array, detail_m: float
) -> tuple[Blades, Grains, Array]:
    count, branches, nodes = len(collars), crop.branches, 12
    length = crop.panicle_m * uniform(rng, 0.75, 1.2, count)
    azimuth = _azimuths(rng, crop, outward)[:, None]
    tilt = crop.panicle_tilt * np.exp(0.45 * normal(rng, count, 1))
    droop = crop.droop * uniform(rng, 0.55, 1.3, count, 1)
    swerve = 0.3 * normal(rng, count, 1)

    def heading(s: Array) -> Array:
        return direction(np.minimum(tilt + droop * s, 2.9), azimuth + swerve * s)

    neck = direction(0.6 * tilt, azimuth)[:, 0] * crop.neck_m * uniform(rng, 0.4, 1.5, count, 1)
    rachis = _trace(collars + neck, heading(single(np.linspace(0, 1, nodes + 1))), length)

    # Where grains are smaller than pixels, fewer and longer ones stand for them.
    full = round(crop.panicle_m * 0.45 / crop.grain_length_m) + 2
    beads = int(np.clip(0.02 / detail_m, 3, full))
    q = single(np.linspace(0, 1, beads))
    node = np.rint(np.linspace(0, 0.68 * nodes, branches)).astype(int)
    reach = uniform(rng, 0.27, 0.42, count, branches)
    s = single(node / nodes)[:, None] + reach[..., None] * q
    tangents = heading(s.reshape(count, branches * beads)).reshape(count, branches, beads, 3)
    spread = crop.branch_spread * np.exp(0.35 * normal(rng, count, 1, 1, 1))
    tangents += spread * normal(rng, count, branches, 1, 3)
    # Heavy branches hang from the arch like the teeth of a comb, and swing to one side.
    pull = direction(np.pi - 0.3 * crop.combing, crop.wind_azimuth) + 0.35 * normal(rng, count, 3)
    sag = crop.branch_sag * uniform(rng, 0.5, 1.3, count, branches, 1) * q
    tangents += sag[..., None] * pull[:, None, None]
    tangents = unit(tangents)
    start = rachis[:, node] + 0.002 * normal(rng, count, branches, 3)
    centres = _trace(start, tangents, reach * length[:, None])
    centres += 0.0016 * normal(rng, *centres.shape)
    axes = unit(tangents + 0.16 * beads / full * normal(rng, *centres.shape))

    unripe = crop.grain_variation * (
        uniform(rng, 0, 1, count, 1, 1) ** 2 + 0.7 * (1 - s) * uniform(rng, 0, 1, *s.shape)
    )
    colours = mix(linear(crop.grain_rgb), 1.4 * crop.leaf_colour, unripe.clip(0, 1)[..., None])
    colours *= np.exp(0.14 * normal(rng, count, 1, 1, 1) + 0.2 * normal(rng, *s.shape, 1))
    grains = Grains(
        centres.reshape(-1, 3),
        axes.reshape(-1, 3) * (crop.grain_length_m * 0.56 * full / beads),
        np.full(s.size, crop.grain_width_m * 0.54 * (full / beads) ** 0.15, np.float32),
        colours.reshape(-1, 3),
        np.repeat(np.arange(count), branches * beads),
    )
    if crop.awn_m:
        grains = join_grains([grains, _awns(rng, grains, crop.awn_m)])
    stalk = np.concatenate([collars[:, None], rachis[:, :9:2]], axis=1)
    stalks = _stalks(rng, stalk, 0.002, mix(crop.leaf_colour, linear(crop.grain_rgb), 0.45))
    return stalks, grains, centres.mean(axis=(1, 2))


def _awns(rng: Rng, grains: Grains, length_m: float) -> Grains:
    centres, axes, radii, colours, panicles = (column[::3] for column in vars(grains).values())
    half_axes = unit(unit(axes) + 0.25 * normal(rng, *axes.shape)) * (length_m / 2)
    return Grains(centres + half_axes, half_axes, radii * 0.15, colours, panicles)
