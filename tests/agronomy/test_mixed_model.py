import numpy as np
import pytest
from scipy import stats

from paddycount.agronomy.mixed_model import fit_trial


def simulated(seed, genotypes=12, replicates=3, block_size=None, missing=0):
    """Values, genotypes, replicates and blocks. RandomState's numbers never change."""
    random = np.random.RandomState(seed)
    genotype = np.concatenate([random.permutation(genotypes) for _ in range(replicates)])
    replicate = np.arange(len(genotype)) // genotypes
    block = np.arange(len(genotype)) % genotypes // (block_size or genotypes)
    values = 6 + random.normal(0, 0.8, genotypes)[genotype] + 0.4 * replicate
    values += random.normal(0, 0.6, (replicates, genotypes))[replicate, block]
    values += random.normal(0, 0.4, len(values))
    kept = np.sort(random.permutation(len(values))[missing:])
    return [column[kept].tolist() for column in (values, genotype, replicate, block)]


def test_complete_blocks_give_the_textbook_analysis_of_variance():
    values, genotypes, replicates, blocks = simulated(0)
    table = np.zeros((12, 3))
    table[genotypes, replicates] = values
    residuals = table - table.mean(axis=0) - table.mean(axis=1)[:, None] + table.mean()
    error_square, genotype_square = (residuals**2).sum() / 22, 3 * table.mean(axis=1).var(ddof=1)
    fit = fit_trial(values, genotypes, replicates, blocks)
    assert fit.means == pytest.approx(table.mean(axis=1)[genotypes[:12]])
    assert fit.standard_errors == pytest.approx([(error_square / 3) ** 0.5] * 12)
    assert fit.lsd == pytest.approx(stats.t.ppf(0.975, 22) * (2 * error_square / 3) ** 0.5)
    assert fit.heritability == pytest.approx(1 - error_square / genotype_square, abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_missing_plots_give_least_squares_means(seed):
    values, genotypes, replicates, blocks = simulated(seed, missing=6)
    order = list(dict.fromkeys(genotypes))
    design = np.hstack([np.equal.outer(genotypes, order), np.equal.outer(replicates, [1, 2])]) * 1.0
    effects, (squares,), *_ = np.linalg.lstsq(design, values)
    averaging = np.hstack([np.eye(len(order)), np.full((len(order), 2), 1 / 3)])
    covariance = np.linalg.inv(design.T @ design) * squares / (len(values) - design.shape[1])
    fit = fit_trial(values, genotypes, replicates, blocks)
    assert fit.means == pytest.approx(averaging @ effects)
    assert fit.standard_errors == pytest.approx(
        np.diag(averaging @ covariance @ averaging.T) ** 0.5
    )


def test_incomplete_blocks_agree_with_lme4():
    """The figures are R's for this simulated trial, by benchmarks/genotype_means.py's program."""
    fit = fit_trial(*simulated(1, block_size=4, missing=3))
    assert fit.means[:3] == pytest.approx([6.75527, 6.77608, 6.47372], abs=1e-4)
    assert fit.standard_errors[:3] == pytest.approx([0.35448, 0.39643, 0.35448], abs=1e-4)
    assert (fit.lsd, fit.heritability) == pytest.approx([0.79037, 0.83381], abs=1e-4)


def test_without_replication_there_are_means_and_no_errors():
    fit = fit_trial([5, 6, 7, 8], "abcd", [1, 1, 2, 2], [0] * 4)
    assert (fit.means, fit.standard_errors, fit.lsd) == (pytest.approx([5, 6, 7, 8]), None, None)


def test_one_check_in_each_block_adjusts_the_others():
    fit = fit_trial([5, 6, 7, 8], "cacb", [1, 1, 2, 2], [0] * 4)
    assert (fit.means, fit.lsd) == (pytest.approx([6, 7, 7]), None)


def test_replicates_that_share_no_genotype():
    fit = fit_trial([5, 5.2, 6, 6.2, 7, 7.2, 8, 8.2], "aabbccdd", [1] * 4 + [2] * 4, [0] * 8)
    assert fit.means == pytest.approx([5.1, 6.1, 7.1, 8.1])


def test_a_trait_with_no_error_or_no_variation():
    fit = fit_trial([80, 84, 81, 85], "abab", [1, 1, 2, 2], [0] * 4)
    assert (*fit.means, fit.lsd, fit.heritability) == pytest.approx((80.5, 84.5, 0, 1), abs=1e-3)
    assert fit_trial([80] * 4, "abab", [1, 1, 2, 2], [0] * 4).heritability is None


def test_genotypes_that_do_not_differ_have_no_heritability():
    fit = fit_trial([5, 6, 6, 5, 5.5, 5.6], "ababab", [1, 1, 2, 2, 3, 3], [0] * 6)
    assert fit.heritability == pytest.approx(0, abs=1e-3)
