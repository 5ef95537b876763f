"""A simulated field trial: the same plants for every photo and mosaic that is made of it.

Positions are metres east and north of the trial's middle, and up from the soil.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from paddycount.files import replacing
from paddycount.simulate.arrays import Array, Rng, mix, single
from paddycount.simulate.crop import Crop
from paddycount.simulate.light import Light
from paddycount.simulate.pinhole import Pinhole, camera_axes
from paddycount.simulate.plants import Grains, Plants, grow, hills_in_rows, join_blades, join_grains
from paddycount.simulate.render import Rendering, render
from paddycount.simulate.sensor import Sensor
from paddycount.simulate.soil import Soil, random_soil
from paddycount.simulate.truth import Sighting, sight
from paddycount.simulate.wind import gusts

LONGITUDE, LATITUDE = 117.0, 31.5  # on the central meridian of UTM zone 50
_WGS84_RADIUS_M, _WGS84_ECCENTRICITY2 = 6_378_137.0, 0.00669437999014
_PATCH_M = 0.6  # plants are kept in patches, so that a view handles only those near it
_REACH_M = 0.4  # how far a plant spreads from its hill
_EXPOSURE = 0.58


@dataclass(frozen=True)
class TrialPlot:
    id: str
    corners_m: Array  # (4, 2), anticlockwise
    tillers_per_m2: float

    def holds(self, points_m: Array) -> Array:
        origin, first, _, last = self.corners_m
        shares = (points_m[:, :2] - origin) @ np.linalg.inv([first - origin, last - origin])
        return np.asarray(((shares >= 0) & (shares < 1)).all(axis=1))


@dataclass(frozen=True)
class _Patch:
    middle_m: Array
    plants: Plants
    first_panicle: int


@dataclass(frozen=True)
class Trial:
    plots: tuple[TrialPlot, ...]
    panicles_m: Array  # (n, 3): the middle of each panicle in still air; its row is its ID
    heading_deg: float  # of the rows, clockwise from north
    soil: Soil
    patches: tuple[_Patch, ...]

    @property
    def canopy_height_m(self) -> float:
        """The median height of the panicles."""
        return float(np.median(self.panicles_m[:, 2]))

    @property
    def corners_m(self) -> Array:
        return np.concatenate([plot.corners_m for plot in self.plots])

    def look(self, rng: Rng, camera: Pinhole, sway_m: float = 0.0) -> tuple[Array, Sighting]:
        """The RGB image that a downward camera takes, and the panicles visible in it."""
        pixels, rendering, ids = self.photograph(rng, camera, sway_m)
        seen = sight(rendering, pixels)
        return pixels, replace(seen, panicles=ids[seen.panicles])

    def photograph(
        self, rng: Rng, camera: Pinhole, sway_m: float = 0.0
    ) -> tuple[Array, Rendering, Array]:
        """The RGB image, its rendering, and the ID of each of the rendering's panicles."""
        near = self._patches_near(camera)
        counts = [len(patch.plants.panicle_centres) for patch in near]
        grains = [
            replace(patch.plants.grains, panicles=patch.plants.grains.panicles + before)
            for patch, before in zip(near, np.cumsum(counts) - counts, strict=True)
        ]
        ids = np.concatenate(
            [patch.first_panicle + np.arange(n) for patch, n in zip(near, counts, strict=True)]
        )
        blades = join_blades([patch.plants.blades for patch in near])
        plants = Plants(blades, join_grains(grains), self.panicles_m[ids])
        if sway_m:
            plants = plants.bent(gusts(rng, self.canopy_height_m, sway_m))
        rendering = render(plants, self.soil, Light(), camera)
        return Sensor().develop(rng, rendering.radiance * _EXPOSURE), rendering, ids

    def before_heading(self) -> "Trial":
        """The same plants with no panicle out."""

        def bare(plants: Plants) -> Plants:
            return replace(plants, grains=Grains(*(v[:0] for v in vars(plants.grains).values())))

        return replace(self, patches=tuple(replace(p, plants=bare(p.plants)) for p in self.patches))

    def _patches_near(self, camera: Pinhole) -> list[_Patch]:
        middles = np.array([(*patch.middle_m, 0.0) for patch in self.patches])
        x, y, depth = camera.project(single(middles))
        half_x, half_y = np.array(camera.size) / 2
        outside_px = np.maximum(np.abs(x - half_x) - half_x, np.abs(y - half_y) - half_y)
        outside_m = outside_px * depth / camera.focal_px
        # Over bare ground the nearest patch is kept, out of sight, so that there are plants.
        near = outside_m <= max(_PATCH_M / 2 + _REACH_M, outside_m.min())
        return [self.patches[index] for index in np.flatnonzero(near)]


def plant_trial(
    seed: int,
    *,
    ranges: int = 2,
    columns: int = 3,
    plot_m: tuple[float, float] = (1.0, 1.28),
    alley_m: float = 0.4,
    heading_deg: float = 0.0,
    tillers_per_m2: tuple[float, float] = (110, 260),
    crop: Crop | None = None,
    detail_mm: float = 2.0,
    lines: Sequence[Crop] | None = None,
) -> Trial:
    """Plots of `plot_m` (width, length), whose densities span `tillers_per_m2` in random order.

    Plants get no more detail than pixels of `detail_mm` can show, which saves time. `lines` gives
    each plot its own crop instead, range by range.
    """
    rng = np.random.default_rng(seed)
    crop = crop or Crop()
    right, back, _ = camera_axes(math.radians(heading_deg))[:, :2]
    to_field = np.stack([right, -back])
    outline = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * plot_m / 2
    densities = rng.permutation(np.linspace(*tillers_per_m2, ranges * columns))

    plots: list[TrialPlot] = []
    patches, panicles = [], 0
    for (row, column), density in zip(np.ndindex(ranges, columns), densities, strict=True):
        place = np.array([column - (columns - 1) / 2, row - (ranges - 1) / 2])
        middle = place * np.add(plot_m, alley_m)
        name = f"{row + 1}{column + 1:02}"
        line = lines[len(plots)] if lines else breeding_line(rng, crop, float(density))
        plots.append(TrialPlot(name, (middle + outline) @ to_field, line.tillers_per_m2))
        hills = single((middle + hills_in_rows(rng, line, *plot_m)) @ to_field)
        cells, cell_of_hill = np.unique(hills // _PATCH_M, axis=0, return_inverse=True)
        for index, cell in enumerate(cells):
            plants = grow(rng, line, hills[cell_of_hill.ravel() == index], detail_mm / 1000)
            patches.append(_Patch((cell + 0.5) * _PATCH_M, plants, panicles))
            panicles += len(plants.panicle_centres)

    centres = np.concatenate([patch.plants.panicle_centres for patch in patches])
    soil = random_soil(rng, cell_m=0.008, cells=768, flooded_share=0)
    return Trial(tuple(plots), centres, heading_deg, soil, tuple(patches))


def breeding_line(rng: Rng, crop: Crop, tillers_per_m2: float) -> Crop:
    return replace(
        crop,
        tillers_per_m2=tillers_per_m2,
        droop=crop.droop * rng.uniform(0.6, 1.3),
        leaf_rgb=tuple(np.add(crop.leaf_rgb, rng.normal(0, (7, 4, 4)))),
        grain_rgb=tuple(mix(single(crop.grain_rgb), single((200, 205, 110)), 0.7 * rng.random())),
    )


def degrees(east_m: float, north_m: float) -> tuple[float, float]:
    """WGS 84 longitude and latitude; right to a millimetre within 100 m of the middle."""
    latitude = math.radians(LATITUDE)
    squash = 1 - _WGS84_ECCENTRICITY2 * math.sin(latitude) ** 2
    parallel_m = _WGS84_RADIUS_M / squash**0.5 * math.cos(latitude)
    meridian_m = _WGS84_RADIUS_M * (1 - _WGS84_ECCENTRICITY2) / squash**1.5
    east, north = math.degrees(east_m / parallel_m), math.degrees(north_m / meridian_m)
    return LONGITUDE + east, LATITUDE + north


def write_plot_file(
    trial: Trial, path: Path, columns: Mapping[str, Mapping[str, str]] | None = None
) -> None:
    """GeoJSON with the IDs in the column `plot`, and further `columns` by plot ID."""
    features = [
        {
            "type": "Feature",
            "properties": {"plot": plot.id, **(columns[plot.id] if columns else {})},
            "geometry": {
                "type": "Polygon",
                "coordinates": [[degrees(*plot.corners_m[n % 4]) for n in range(5)]],
            },
        }
        for plot in trial.plots
    ]
    with replacing(path) as partial:
        partial.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
