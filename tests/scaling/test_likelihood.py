import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from evenhand.scaling import Judgements, design_tuples, fit_likelihood, score_items
from evenhand.scaling.ranks import spearman
from evenhand.scaling.top_up import Group, top_up
from evenhand.testing.simulation import simulate_votes, true_scores


def simulate(items=500, noise=0.5, size=4, **options):
    rng = np.random.default_rng(1)
    truth = rng.normal(size=items)
    return truth, simulate_votes(design_tuples(items, 2 * items, size=size), truth, noise, rng, **options)


def test_the_fit_is_the_maximum_of_the_stated_likelihood():
    _, votes = simulate(items=30)
    fit = fit_likelihood(votes)

    def loss(strengths):
        total = strengths @ strengths / (2 * fit.spread**2)
        for shown, best, worst in zip(votes.tuples, votes.best, votes.worst, strict=True):
            total += logsumexp(strengths[shown]) - strengths[best]
            total += logsumexp(-strengths[shown[shown != best]]) + strengths[worst]
        return total

    assert minimize(loss, fit.strengths, options={"maxiter": 3}).x == pytest.approx(fit.strengths, abs=0.01)


@pytest.mark.parametrize("size", [3, 4, 5])
def test_it_ranks_better_than_counts_on_the_same_scale(size):
    truth, votes = simulate(size=size)
    (counts, _), (scores, _) = score_items(votes, "count"), score_items(votes, "mle")
    assert spearman(scores, truth) > spearman(counts, truth)
    endless = true_scores(truth, 0.5, size)
    assert (
        np.abs(scores).max() < 1 and np.abs(scores - endless).mean() < 0.85 * np.abs(counts - endless).mean()
    )


@pytest.mark.parametrize("method", ["count", "mle"])
@pytest.mark.parametrize(("votes", "shared"), [(1, 0), (3, 0), (3, 0.6), (3, 1)])
def test_intervals_cover_the_truth(method, votes, shared):
    truth, judgements = simulate(votes=votes, shared=shared)
    scores, errors = score_items(judgements, method)
    assert 0.9 <= np.mean(abs(scores - true_scores(truth, 0.5)) < 1.96 * errors) <= 0.98


@pytest.mark.parametrize("method", ["count", "mle"])
def test_copies_of_a_vote_are_no_new_evidence(method):
    _, votes = simulate()
    once, thrice = score_items(votes, method), score_items(Judgements.join(votes, votes, votes), method)
    assert np.ravel(thrice) == pytest.approx(np.ravel(once), abs=0.02)


def test_reliability_follows_the_noise():
    assert fit_likelihood(simulate(noise=100)[1]).reliability < 0.2
    truth, votes = simulate(noise=1)
    fit = fit_likelihood(votes)
    assert fit.reliability == pytest.approx(np.corrcoef(fit.strengths, truth)[0, 1] ** 2, abs=0.06)


@pytest.mark.parametrize("method", ["count", "mle"])
@pytest.mark.parametrize("kept", [[], [0]])
def test_an_item_without_a_vote_has_no_score(method, kept):
    scores, _ = score_items(simulate(items=20)[1].select(kept), method)
    assert np.count_nonzero(~np.isnan(scores)) == 4 * len(kept)


def test_an_adaptive_round_shows_every_item_among_its_neighbours():
    truth, votes = simulate(items=202)
    groups, sent = [Group(np.arange(202), 2 * len(votes.tuples), 0)], votes.tuples
    tuples = top_up(groups, sent, sent[:0], np.ones(202, bool), level=None, fit=fit_likelihood(votes))
    assert set(tuples.ravel()) == set(range(202))
    assert all(len(set(row)) == 4 for row in tuples)
    assert truth[tuples].std(axis=1).mean() < 0.6 * truth[votes.tuples].std(axis=1).mean()
