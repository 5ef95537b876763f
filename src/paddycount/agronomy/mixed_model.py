"""The model of a replicated trial: trait = genotype + replicate + block + error, fitted by REML.

Replicates are fixed, and incomplete blocks random. Genotypes are fixed for their means, and
random for their variance. They are absorbed, so the only matrix that is solved is as large as
the replicates and blocks, however many genotypes there are.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import stdtrit

Vector = NDArray[np.float64]
Labels = Sequence[Hashable]

_LOG_RATIOS = (-14.0, 14.0)  # of a variance to the error's; the ends stand for none, and no error
_NO_ERROR = 1e-12  # of the trait's variance


@dataclass(frozen=True)
class TrialFit:
    """Genotypes are in the order of their first plots. Errors need replicated genotypes."""

    means: list[float]
    standard_errors: list[float] | None = None
    lsd: float | None = None  # at 5%, from the mean variance of a difference
    heritability: float | None = None  # Vg / (Vg + half that variance)


def fit_trial(
    values: Sequence[float], genotypes: Labels, replicates: Labels, blocks: Labels
) -> TrialFit:
    """Give every plot the same replicate, or block, where the trial has none."""
    equations = _Equations(
        values, genotypes, replicates, list(zip(replicates, blocks, strict=True))
    )
    if equations.blocks and equations.error_df < 1:
        return fit_trial(values, genotypes, replicates, [None] * len(values))
    if not np.ptp(values) or (equations.error_df < 1 and not equations.is_connected):
        return TrialFit(equations.plain_means.tolist())
    if not equations.is_connected:
        # Replicates that share no genotype can be compared only as random effects.
        nested = list(zip(replicates, blocks, strict=True))
        return fit_trial(values, genotypes, [None] * len(values), nested)

    means, variances, difference_variance = equations.genotype_means()
    if equations.error_df < 1:
        return TrialFit(means.tolist())
    if len(means) < 2:
        return TrialFit(means.tolist(), np.sqrt(variances).tolist())
    genetic = equations.genetic_variance()
    return TrialFit(
        means.tolist(),
        np.sqrt(variances).tolist(),
        float(stdtrit(equations.error_df, 0.975) * np.sqrt(difference_variance)),
        genetic / (genetic + difference_variance / 2),
    )


class _Equations:
    """Henderson's mixed model equations. Their columns are replicates, blocks, then the trait."""

    def __init__(
        self, values: Sequence[float], genotypes: Labels, replicates: Labels, blocks: Labels
    ) -> None:
        self.plots, self.centre = len(values), float(np.mean(values))
        self.spread = float(np.std(values)) or 1.0
        trait = (np.array(values, float)[:, None] - self.centre) / self.spread
        by_genotype, by_replicate, by_block = map(_indicators, (genotypes, replicates, blocks))
        self.replicates = by_replicate.shape[1]
        self.blocks = by_block.shape[1] if by_block.shape[1] > self.replicates else 0
        columns = sparse.hstack([by_replicate, by_block[:, : self.blocks], trait], format="csr")
        self.products = (columns.T @ columns).toarray()
        self.totals = (by_genotype.T @ columns).toarray()  # (genotypes, columns)
        self.sizes = by_genotype.sum(axis=0)
        self.plain_means = self.totals[:, -1] / self.sizes * self.spread + self.centre
        # Genotypes with equally many plots are shrunk alike, so their products are summed once.
        self.by_size = [
            (size, alike.T @ alike)
            for size in np.unique(self.sizes)
            for alike in [self.totals[self.sizes == size]]
        ]
        within = self._absorbed(0.0, 0.0)[:-1, :-1]
        self.error_df = self.plots - len(self.sizes) - _rank(within)
        self.is_connected = (
            _rank(within[: self.replicates, : self.replicates]) == self.replicates - 1
        )

    def genotype_means(self) -> tuple[Vector, Vector, float]:
        """The means over all replicates, their variances, and the mean variance of a difference."""
        df = max(self.plots - len(self.sizes) - (self.replicates - 1), 1)

        def system(log_ratios: Vector) -> NDArray[np.float64]:
            # The genotypes hold the general mean, so the first replicate is their baseline.
            return self._absorbed(0.0, np.exp(-log_ratios.sum()))[1:, 1:]

        log_ratios = _best(
            lambda x: _deviance(system(x), df) + self.blocks * x.sum(), int(self.blocks > 0)
        )
        best = system(log_ratios)
        inverse = np.linalg.inv(best[:-1, :-1])
        effects = inverse @ best[:-1, -1]
        error = (best[-1, -1] - best[-1, :-1] @ effects) / df * self.spread**2
        average = np.repeat([1 / self.replicates, 0], [self.replicates - 1, self.blocks])
        offsets = average - self.totals[:, 1:-1] / self.sizes[:, None]
        variances = error * (1 / self.sizes + ((offsets @ inverse) * offsets).sum(axis=1))
        count, total = len(self.sizes), offsets.sum(axis=0)
        variance_of_sum = error * ((1 / self.sizes).sum() + total @ inverse @ total)
        of_difference = 2 * (variances.sum() - variance_of_sum / count) / max(count - 1, 1)
        return self.plain_means + offsets @ effects * self.spread, variances, float(of_difference)

    def genetic_variance(self) -> float:
        df = self.plots - self.replicates

        def system(log_ratios: Vector) -> NDArray[np.float64]:
            return self._absorbed(np.exp(-log_ratios[0]), np.exp(-log_ratios[1:].sum()))

        def deviance(log_ratios: Vector) -> float:
            of_genotypes = np.log1p(self.sizes * np.exp(log_ratios[0])).sum()
            of_blocks = self.blocks * log_ratios[1:].sum()
            return float(_deviance(system(log_ratios), df) + of_genotypes + of_blocks)

        log_ratios = _best(deviance, 1 + (self.blocks > 0))
        error = np.linalg.cholesky(system(log_ratios))[-1, -1] ** 2 / df * self.spread**2
        return float(np.exp(log_ratios[0]) * error)

    def _absorbed(self, genotype_shrinkage: float, block_shrinkage: float) -> NDArray[np.float64]:
        """A shrinkage is the error's variance over the effect's, and 0 for a fixed effect."""
        absorbed = sum(products / (size + genotype_shrinkage) for size, products in self.by_size)
        added = [0, block_shrinkage, _NO_ERROR * self.plots]
        diagonal = np.diag(np.repeat(added, [self.replicates, self.blocks, 1]))
        return np.asarray(self.products - absorbed + diagonal)


def _indicators(labels: Labels) -> Any:
    """(plots, levels), with 1 where a plot has that level."""
    levels: dict[Hashable, int] = {}
    columns = [levels.setdefault(label, len(levels)) for label in labels]
    return sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), columns)))


def _rank(products: NDArray[np.float64]) -> int:
    return int(np.linalg.matrix_rank(products, tol=1e-7, hermitian=True))


def _deviance(system: NDArray[np.float64], df: int) -> float:
    """The equations' part of −2 log REML. Cholesky's last pivot is the residual sum of squares."""
    *of_effects, of_residual = 2 * np.log(np.linalg.cholesky(system).diagonal())
    return float(sum(of_effects) + df * of_residual)


def _best(deviance: Callable[[Vector], float], unknowns: int) -> Vector:
    if not unknowns:
        return np.zeros(0)
    simplex = np.vstack([np.zeros(unknowns), np.eye(unknowns)])
    options = {"initial_simplex": simplex, "xatol": 1e-4, "fatol": 1e-7}
    bounds = [_LOG_RATIOS] * unknowns
    found = minimize(deviance, simplex[0], method="Nelder-Mead", bounds=bounds, options=options)
    return np.asarray(found.x)
