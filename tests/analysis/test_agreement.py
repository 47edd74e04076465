import numpy as np
import pytest
from scipy.stats import binomtest, norm

from evenhand.analysis import agreement, metrics
from evenhand.analysis.validation.api import measures_for
from evenhand.scaling.ranks import spearman


def draw(rng, size, share, separation):
    """Scores, and two coders' labels, of which the second's are mistaken now and then."""
    truth = rng.random(size) < share
    second = truth ^ (rng.random(size) < share / 5)
    return rng.normal(separation * truth), np.c_[truth, second].astype(float)


def coverage(share, separation, draws):
    """For each interval that `validate` prints or plots, the share of those given that hold the truth."""
    rng, cut = np.random.default_rng(1), separation / 2 + norm.isf(share) / 2
    measures = measures_for(cut, binary=True, coders=2)
    scores, labels = draw(rng, 400_000, share, separation)

    def sample(name, scores, labels):
        return agreement.Sample.of(scores, labels if name == "Among coders" else labels[:, :1])

    everyone = np.ones((1, len(scores)))
    truth = {name: measure(sample(name, scores, labels), everyone)[0] for name, measure in measures.items()}
    truth["Signed error"] = np.mean((scores > cut) - labels[:, 0])
    all_scores, all_labels = scores, labels[:, 0]
    held = {name: [] for name in [*truth, "Top bin"]}
    for _ in range(draws):
        scores, labels = draw(rng, 100, share, separation)
        figures = {n: agreement.estimate(m, sample(n, scores, labels), (0, 1)) for n, m in measures.items()}
        figures["Signed error"] = agreement.bounded_mean((scores > cut) - labels[:, 0], (-1, 1))
        truth["Top bin"] = all_labels[all_scores > np.sort(scores)[-11]].mean()  # Over the bin's own range.
        figures["Top bin"] = agreement.bounded_mean(labels[np.argsort(scores)[-10:], 0], (0, 1))
        for name, figure in figures.items():
            if figure:
                held[name].append(figure.low <= truth[name] <= figure.high)
    return {name: float(np.mean(each)) for name, each in held.items()}


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.03, 0.1, 0.5])
def test_every_interval_holds_the_truth_however_rare_the_positives(share):
    found = coverage(share, 1.5, 500)
    assert min(found.values()) >= 0.92, found


def test_three_positives_that_rank_first_leave_the_auc_in_doubt():
    sample = agreement.Sample.of(np.arange(100.0), (np.arange(100.0) >= 97)[:, None].astype(float))
    figure = agreement.estimate(agreement.auc, sample, (0, 1))
    assert figure.value == pytest.approx(1)
    assert figure.low < 0.7


def test_many_labels_give_the_plain_bootstraps_interval():
    scores, labels = draw(np.random.default_rng(0), 1000, 0.5, 1.5)
    ours = agreement.estimate(agreement.auc, agreement.Sample.of(scores, labels[:, :1]), (0, 1))
    assert ours == pytest.approx(metrics.bootstrap(metrics.auc, labels[:, 0], scores), abs=0.006)


@pytest.mark.parametrize("positives", [0, 3, 50])
def test_a_share_has_clopper_and_pearsons_interval(positives):
    ours = agreement.bounded_mean((np.arange(100) < positives).astype(float), (0, 1))
    assert ours[1:] == pytest.approx(binomtest(positives, 100).proportion_ci(), abs=0.012)


def plain_alpha(ratings):
    """Krippendorff's interval alpha with no weights, for rows that have no blank."""
    return 1 - ratings.var(axis=1, ddof=1).mean() / ratings.var(ddof=1)


def test_a_weight_counts_as_that_many_copies():
    rng = np.random.default_rng(0)
    scores, labels = draw(rng, 60, 0.4, 1)
    counts = rng.integers(1, 4, 60)
    sample = agreement.Sample.of(scores.round(1), labels)
    scores, means, labels = (np.repeat(column, counts, axis=0) for column in sample)
    biased, decided = means[means != 0.5] > 0.5, scores[means != 0.5]
    expected = [
        metrics.auc(biased, decided),
        metrics.f1(biased, decided > 0.5),
        plain_alpha(np.c_[biased, decided > 0.5].astype(float)),
        spearman(scores, means),
        plain_alpha(labels),
    ]
    measures = measures_for(0.5, binary=True, coders=2).values()
    assert [measure(sample, counts[None] * 1.0)[0] for measure in measures] == pytest.approx(expected)
