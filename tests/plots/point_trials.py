"""Simulated trials as points alone: panicles in clumps on hills, and hills in rows."""

from dataclasses import dataclass

import numpy as np
import shapely


@dataclass
class PointTrial:
    seed: int = 0
    shape: tuple = (6, 4)  # columns and ranges
    plot_m: tuple = (1.2, 2.0)
    alley_m: tuple = (0.4, 0.5)
    per_m2: float = 200
    row_m: float = 0.2
    droop_m: float = 0.05  # how far a panicle strays from its hill: 1 SD
    failed: object = lambda column, range_, rng: False
    guard: int = 0  # rings of plots round the trial that have no outline
    margin_m: float = 1.0  # of imagery round the crop
    false_per_m2: float = 1.0
    degrees: float = 20

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        self.pitch = np.add(self.plot_m, self.alley_m)
        counts = np.maximum(np.round(np.divide(self.plot_m, (self.row_m, 0.16))), 1).astype(int)
        hills = (np.array(list(np.ndindex(*counts))) + 0.5) / counts - 0.5
        points = []
        for cell in np.ndindex(*np.add(self.shape, 2 * self.guard)):
            cell = np.subtract(cell, self.guard)
            if (cell >= 0).all() and (cell < self.shape).all() and self.failed(*cell, rng):
                continue
            mean = self.per_m2 * rng.uniform(0.55, 1.45) * np.prod(self.plot_m) / len(hills)
            own = np.repeat(hills, rng.poisson(mean * rng.gamma(8, 1 / 8, len(hills))), axis=0)
            points.append(self._middle(cell) + rng.normal(own * self.plot_m, self.droop_m))
        self.half = (np.add(self.shape, 2 * self.guard) * self.pitch - self.alley_m) / 2
        reach = self.half + self.margin_m
        false = rng.poisson(self.false_per_m2 * 4 * reach.prod())
        points = np.concatenate([*points, rng.uniform(-reach, reach, (false, 2))])
        self.panicles = self.turned(points[(abs(points) < reach).all(axis=1)])
        self.covered = shapely.transform(shapely.box(*-reach, *reach), self.turned)

    def outlines(self, shift_m=(0, 0), size_m=None, degrees=0):
        """The grid, off by `shift_m` along its own axes and by `degrees` about its middle."""
        middles = self._middle(np.array(list(np.ndindex(*self.shape)))) + shift_m
        half = np.divide(self.plot_m if size_m is None else size_m, 2)
        boxes = shapely.box(*(middles - half).T, *(middles + half).T)
        return shapely.transform(boxes, lambda points: self.turned(points, degrees))

    def turned(self, points, more_degrees=0):
        turned = points @ (1, 1j) * np.exp(1j * np.radians(self.degrees + more_degrees))
        return np.column_stack([turned.real, turned.imag])

    def _middle(self, cell):
        return (cell - (np.array(self.shape) - 1) / 2) * self.pitch
