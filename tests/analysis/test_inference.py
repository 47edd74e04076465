import numpy as np
import pytest
from scipy.stats import binomtest

from evenhand.analysis.comparison.inference import difference, estimate_mean
from evenhand.testing.simulation import leaning_panel


def gaps(cluster_size, *, corrected=True):
    draws = (leaning_panel(np.random.default_rng([1, seed]), cluster_size) for seed in range(500))
    return np.array(
        [
            difference(
                *(estimate_mean(y, ids, f if corrected else None, is_share=True) for y, f, ids in groups)
            )
            for groups in draws
        ]
    ).T


@pytest.mark.parametrize("cluster_size", [1, 10])
def test_corrected_intervals_cover_the_truth_though_the_panel_leans(cluster_size):
    _, low, high = gaps(cluster_size)
    assert 0.93 <= np.mean((low <= 0) & (high >= 0)) <= 0.97


def test_a_good_panel_narrows_the_interval():
    corrected, alone = (np.mean(high - low) for _, low, high in (gaps(1), gaps(1, corrected=False)))
    assert corrected <= 0.85 * alone


@pytest.mark.parametrize("panel", [lambda y, noise: noise, lambda y, noise: -y, lambda y, noise: 0 * y])
def test_a_useless_panel_does_little_harm(panel):
    rng, rows = np.random.default_rng(0), np.arange(1000)
    y = rng.normal(size=1000)
    known = np.where(rows < 100, y, np.nan)
    corrected = estimate_mean(known, rows, panel(y, rng.normal(size=1000)), is_share=False)
    assert corrected.variance <= 1.05 * estimate_mean(known, rows, is_share=False).variance


@pytest.mark.slow
def test_it_agrees_with_the_authors_library():
    from ppi_py import ppi_mean_ci

    rng, rows = np.random.default_rng(0), np.arange(5000)
    y = rng.normal(size=5000)
    f = y + 0.5 + rng.normal(0, 0.6, 5000)
    ours = estimate_mean(np.where(rows < 800, y, np.nan), rows, f, is_share=False).interval()
    assert ours[1:] == pytest.approx(np.ravel(ppi_mean_ci(y[:800], f[:800], f[800:], alpha=0.05)), abs=0.004)


@pytest.mark.parametrize("positives", [0, 12, 200])
def test_a_share_has_wilsons_interval_even_when_all_labels_agree(positives):
    ours = estimate_mean((np.arange(200) < positives).astype(float), np.arange(200), is_share=True).interval()
    assert ours[1:] == pytest.approx(binomtest(positives, 200).proportion_ci(method="wilson"), abs=0.001)


def test_what_clusters_share_across_groups_cancels_in_a_difference():
    rng, rows = np.random.default_rng(0), np.arange(50)
    shared = rng.normal(size=50)
    first, second = (estimate_mean(shared + rng.normal(0, 0.1, 50), rows, is_share=False) for _ in range(2))
    gap = difference(first, second)
    assert gap.high - gap.low < 0.1
