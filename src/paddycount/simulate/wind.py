"""Wind, downwash and lodging: smooth bending of a whole canopy."""

from collections.abc import Callable

import numpy as np

from paddycount.simulate.arrays import Array, Rng, normal, single, uniform


def gusts(
    rng: Rng, height_m: float, sway_m: float, lean_m: tuple[float, float] = (0, 0)
) -> Callable[[Array], Array]:
    """A mover of points: at `height_m`, by `lean_m` plus waves of `sway_m` RMS on each axis."""
    waves = 4 * normal(rng, 2, 4)
    phases = uniform(rng, 0, 2 * np.pi, 4)
    pushes = single(sway_m * normal(rng, 4, 2) / np.sqrt(2))

    def move(points: Array) -> Array:
        flat = points.reshape(-1, 3)
        share = flat[:, 2] / height_m
        push = np.sin(flat[:, :2] @ waves + phases) @ pushes + single(lean_m)
        east, north = push.T * share**2
        # A stem that bends keeps its length, so its top sinks.
        up = flat[:, 2] / np.sqrt(1 + (east**2 + north**2) / (flat[:, 2] ** 2 + 0.01))
        return np.column_stack([flat[:, 0] + east, flat[:, 1] + north, up]).reshape(points.shape)

    return move
