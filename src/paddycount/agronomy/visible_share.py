"""The share of panicles that the camera sees, fitted to counts made on the ground."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from paddycount.errors import InputError

MIN_PLOTS = 3
_PLAUSIBLE_SHARES = (0.05, 2.0)  # beyond these, a unit or an area is wrong
_MAX_SHARE = 1.1  # a little over 1 is a few false boxes, which the fit makes up for
_MIN_R2 = 0.25
_GOOD_R2 = 0.5


@dataclass(frozen=True)
class ShareFit:
    """visible = share × true, through the origin. Errors are half-widths of 95% intervals."""

    plots: list[str]
    true_per_m2: list[float]
    visible_per_m2: list[float]
    share: float
    share_error: float
    plot_error: float  # of one plot's true density, as a share of it
    r2: float | None  # of the quadrats' densities; None if they are all equal

    @property
    def doubt(self) -> str | None:
        """Why no yield that rests on this fit can be trusted."""
        if self.share > _MAX_SHARE:
            return f"the camera counts {self.share:.2f} times the panicles in the quadrats"
        if self.r2 is not None and self.r2 < _MIN_R2:
            return f"the quadrats do not follow the camera's counts (R² = {self.r2:.2f})"
        return None

    @property
    def is_weak(self) -> bool:
        return self.r2 is None or self.r2 < _GOOD_R2


def fit_visible_share(
    true_per_m2: Mapping[str, float], visible_per_m2: Mapping[str, float]
) -> ShareFit:
    """share = Σ visible / Σ true, which noisy quadrats do not bias as they would a slope."""
    plots = [plot for plot in true_per_m2 if plot in visible_per_m2]
    if (n := len(plots)) < MIN_PLOTS:
        raise InputError(
            f"the visible share needs quadrats in {MIN_PLOTS} or more plots with a density, not {n}"
        )
    true = np.array([true_per_m2[plot] for plot in plots])
    visible = np.array([visible_per_m2[plot] for plot in plots])
    if not _PLAUSIBLE_SHARES[0] * true.sum() < visible.sum() < _PLAUSIBLE_SHARES[1] * true.sum():
        raise InputError(
            f"the quadrats hold {true.mean():.0f} panicles/m² where the camera sees "
            f"{visible.mean():.0f}; check the quadrats' area and the run's scale"
        )
    share = float(visible.sum() / true.sum())
    predicted = visible / share
    missed, spread = ((true - predicted) ** 2).sum(), ((true - true.mean()) ** 2).sum()
    scatter = float(stdtrit(n - 1, 0.975) * np.sqrt(missed / (predicted**2).sum() * n / (n - 1)))
    return ShareFit(
        plots,
        true.tolist(),
        visible.tolist(),
        share,
        share_error=share * scatter / n**0.5,
        plot_error=scatter * (1 + 1 / n) ** 0.5,
        r2=float(1 - missed / spread) if np.ptp(true) else None,
    )
