"""What a rice crop is like: variety, stage and spacing. Angles are in radians."""

from dataclasses import dataclass

import numpy as np

from paddycount.simulate.arrays import Array, Rng, linear, mix, normal, single

_LEAF_GREENS = [(62, 112, 68), (80, 132, 90), (92, 135, 62), (128, 168, 76), (112, 168, 104)]
_RIPENING = [(172, 196, 104), (198, 204, 104), (212, 204, 118), (222, 190, 108), (205, 165, 112)]
_ODD_HUSKS = [(105, 62, 66), (140, 92, 62), (80, 60, 62), (218, 220, 180), (180, 130, 90)]
_ODD_HUSKS += [(228, 205, 185), (225, 215, 165), (215, 185, 150)]


@dataclass(frozen=True)
class Crop:
    """The defaults are a semi-erect variety in the dough stage."""

    row_spacing_m: float = 0.25
    hill_spacing_m: float = 0.16
    tillers_per_m2: float = 240
    stem_m: float = 0.72
    unevenness: float = 0.05
    splay: float = 0.11
    leaves_per_tiller: int = 4
    leaf_length_m: float = 0.27
    leaf_width_m: float = 0.013
    leaf_angle: float = 0.35
    leaf_curve: float = 0.5
    leaf_rgb: tuple[float, ...] = (86, 132, 62)
    pale_tips: float = 0.15
    senescence: float = 0.1
    headed: float = 1.0  # share of tillers
    neck_m: float = 0.09  # from the flag leaf's collar up to the panicle
    panicle_m: float = 0.16
    panicle_tilt: float = 0.3
    droop: float = 0.9
    branches: int = 10
    branch_spread: float = 0.09
    branch_sag: float = 0.2
    grain_length_m: float = 0.0075
    grain_width_m: float = 0.0035
    awn_m: float = 0.0
    grain_rgb: tuple[float, ...] = (214, 188, 104)
    grain_variation: float = 0.25
    wind_azimuth: float = 0.0
    clumping: float = 0.0  # how far the panicles of a hill fall the same way
    combing: float = 0.3  # how far organs turn to follow the wind

    @property
    def height_m(self) -> float:
        """About where the visible panicles are."""
        rise = max(0.0, float(np.cos(self.panicle_tilt + 0.3 * self.droop)))
        return self.stem_m + self.neck_m + 0.5 * self.panicle_m * rise

    @property
    def leaf_colour(self) -> Array:
        return linear(self.leaf_rgb)


def random_crop(rng: Rng, *, headed: bool = True, erect: bool = False) -> Crop:
    between = rng.uniform
    indica = between(0, 0.35) if erect or rng.random() < 0.4 else between(0.35, 1)
    ripeness = between(0, 1) if headed else 0.0
    # Many japonicas stand so stiffly that, from above, leaves are dashes and panicles are dots.
    stiff = indica < 0.35 and rng.random() < (0.45 if headed else 0.8)
    slack = between(0.35, 0.7) if stiff else 1.0
    ripeness *= slack if rng.random() < 0.6 else 1
    weight = slack * min(1.0, 0.08 + 1.7 * ripeness) * (between(0.1, 0.7) if erect else 1)
    leaf = _along(_LEAF_GREENS, np.clip(0.35 * indica + between(-0.1, 0.8), 0, 1))
    leaf = mix(leaf, single((140, 150, 55)), ripeness**2 * between(0, 0.8)) + 5 * normal(rng, 3)
    grain = _along(_RIPENING, ripeness) + 5 * normal(rng, 3)
    oddity = rng.random()
    if oddity < 0.14:
        grain = mix(grain, single(_ODD_HUSKS[rng.integers(len(_ODD_HUSKS))]), between(0.6, 1))
    elif oddity < 0.3:
        grain = mix(grain, leaf * 1.3, between(0.3, 0.65))
    openness = rng.random() ** 3
    crowd = (0.62 if erect else slack**-0.3) if headed else 1.6
    just_heading = ripeness < 0.15
    # Large panicles come on fewer tillers, whatever the size of the leaves.
    size = between(0.8, 1.45)
    crowd /= size if headed else 1
    emerging = just_heading and rng.random() < 0.5
    return Crop(
        row_spacing_m=between(0.2, 0.33),
        hill_spacing_m=between(0.12, 0.2),
        tillers_per_m2=between(140, 330) * mix(1, 0.72, indica) * crowd,
        stem_m=mix(0.62, 0.85, indica)
        * between(0.88, 1.12)
        * (1 if headed else between(0.65, 1.1)),
        unevenness=between(0.045, 0.1),
        splay=slack * between(0.05, 0.13) + 0.05 * indica,
        leaves_per_tiller=4 if indica < 0.6 else 5,
        leaf_length_m=mix(0.24, 0.42, indica) * between(0.85, 1.2) * (1 if headed else slack**0.3),
        leaf_width_m=mix(0.0135, 0.0175, indica) * between(0.7, 1.3),
        leaf_angle=slack * between(0.2, 0.45) + indica * between(0, 0.3),
        leaf_curve=slack * (between(0.1, 0.7) + 1.2 * rng.random() ** 5),
        leaf_rgb=tuple(leaf),
        pale_tips=0.7 * rng.random() ** 2 if headed else rng.random(),
        senescence=ripeness**2 * between(0, 1.1) + between(0, 0.5) ** 2,
        headed=(between(0.25, 1) if just_heading else between(0.85, 1)) if headed else 0.0,
        neck_m=between(-0.09, 0)
        if emerging
        else between(0.01, 0.1) + 0.08 * indica * weight + (0.04 if erect else 0),
        panicle_m=mix(0.135, 0.23, indica) * size**0.7,
        panicle_tilt=slack * between(0.05, 0.2) + weight * between(0, 0.55),
        droop=weight * (between(0.1, 1.3) + 2.1 * indica),
        branches=int((rng.integers(9, 13) + 7 * indica * rng.random()) * size**0.6),
        branch_spread=slack * (between(0.04, 0.09) + between(0, 0.17) * max(indica, openness)),
        branch_sag=weight * indica * between(0.5, 3.2),
        grain_length_m=mix(0.007, 0.0095, indica) * size**0.3,
        grain_width_m=mix(0.0037, 0.003, indica) * between(0.95, 1.3),
        awn_m=between(0.008, 0.035) if rng.random() < 0.12 else 0.0,
        grain_rgb=tuple(grain),
        grain_variation=between(0.05, 0.5),
        wind_azimuth=between(0, 2 * np.pi),
        clumping=2.5 * rng.random() ** 3,
        combing=between(0, 1.4) ** 2,
    )


def _along(palette: list[tuple[int, int, int]], share: float) -> Array:
    stops = np.linspace(0, 1, len(palette))
    return single([np.interp(share, stops, channel) for channel in zip(*palette, strict=True)])
