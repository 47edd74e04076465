import numpy as np
import pytest

from evenhand.scaling import Judgements, design_tuples, fit_likelihood, fit_model
from evenhand.scaling.cuts import ErrorRates, corrected_share
from evenhand.scaling.ranks import spearman
from evenhand.scaling.readings import Readings
from evenhand.testing.simulation import simulate_votes, true_scores

ITEMS = 600
RNG = np.random.default_rng(0)
TRUTH, OTHER = RNG.normal(size=(2, ITEMS))
TUPLES = design_tuples(ITEMS, 2 * ITEMS)


def panel(*referees):
    """Every referee votes on every tuple. Each is its values, its noise, and its lean to each position."""
    rng, rows, parts = np.random.default_rng(1), np.arange(len(TUPLES)), []
    for number, (values, noise, lean) in enumerate(referees):
        seen = values[TUPLES] + noise * rng.normal(size=TUPLES.shape) + lean
        best, worst = TUPLES[rows, seen.argmax(axis=1)], TUPLES[rows, seen.argmin(axis=1)]
        parts.append(Judgements(ITEMS, TUPLES, best, worst, np.full(len(rows), number)))
    return Judgements.join(*parts)


def quality(fit):
    return spearman(fit.strengths, TRUTH)


def readings(values, *noises):
    rng = np.random.default_rng(2)
    return Readings.of(
        np.array([10 * n + (n + 1) * rng.normal(values, noise) for n, noise in enumerate(noises)])
    )


def test_a_referee_that_guesses_or_leans_counts_for_less():
    votes = panel((TRUTH, 0.5, 0), (TRUTH, 0.5, np.array([1.5, 0, 0, -1.5])), (TRUTH, 1000, 0))
    fit = fit_model(votes)
    good, leaning, guessing = fit.vote_weights
    assert good > leaning > 20 * guessing
    assert quality(fit) > 0.95
    assert quality(fit_likelihood(votes)) < 0.91


def test_good_referees_lose_nothing_by_being_weighed():
    votes = panel(*[(TRUTH, 0.5, 0)] * 3)
    assert quality(fit_model(votes)) > quality(fit_likelihood(votes)) - 0.001


def test_a_referee_that_is_consistent_and_wrong_does_not_outweigh_noisy_ones():
    fit = fit_model(panel((TRUTH, 1, 0), (TRUTH, 1, 0), (OTHER, 0, 0)))
    assert fit.vote_weights[2] < 0.05 * fit.vote_weights[0]
    assert quality(fit) > 0.9


@pytest.mark.parametrize(("votes", "shared"), [(1, 0), (3, 0), (3, 0.6), (3, 1)])
def test_the_intervals_of_scores_hold_the_truth(votes, shared):
    judgements = simulate_votes(TUPLES, TRUTH, 0.5, np.random.default_rng(3), votes=votes, shared=shared)
    scores, errors = fit_model(judgements).scores()
    assert 0.92 <= np.mean(abs(scores - true_scores(TRUTH, 0.5)) < 1.96 * errors) <= 0.98


def test_readings_make_up_for_few_votes():
    votes = panel((TRUTH, 0.5, 0)).select(np.arange(ITEMS // 4))
    read = readings(TRUTH, 1, 1)
    both = quality(fit_model(votes, read))
    assert both > quality(fit_model(votes)) + 0.1
    assert both > spearman(read.consensus, TRUTH) + 0.03


def test_votes_overrule_readers_who_agree_on_something_else():
    votes = panel((TRUTH, 0.5, 0))
    assert quality(fit_model(votes, readings(OTHER, 0.2, 0.2, 0.2))) > quality(fit_model(votes)) - 0.003


def test_a_reader_of_noise_gets_no_say():
    weights = readings(TRUTH, 0.5, 0.5, 1000).weights
    assert weights[2] < 0.05 * weights[0]


@pytest.mark.parametrize("levels", [(1, 2, 3, 4, 5), (1, 1, 1, 5, 5), (2, 2, 2, 4, 4)])
def test_verdicts_give_the_cut_whichever_levels_are_used(levels):
    turn = 0.6 if 3 in levels else 0.9
    seen = np.random.default_rng(4).normal(TRUTH, 0.5)
    verdicts = np.take(levels, np.digitize(seen, [-0.3, 0.3, 0.9, 1.5]))[None].astype(float)
    verdicts[0, 200:] = np.nan
    fit = fit_model(panel((TRUTH, 0.5, 0)), verdicts=verdicts)
    assert abs(fit.cut.value / fit.spread - turn) < 2.5 * fit.cut.error / fit.spread < 0.3


def test_an_item_that_nothing_observes_has_no_score():
    votes = panel((TRUTH, 0.5, 0)).select([0])
    assert np.count_nonzero(~np.isnan(fit_model(votes).scores()[0])) == 4


@pytest.mark.parametrize("share", [0.0, 0.1, 0.9])
def test_the_biased_share_allows_for_error_rates(share):
    estimate, low, high = corrected_share(
        0.7 * share + 0.2 * (1 - share), 1000, [ErrorRates(0.7, 0.2, 900, "")]
    )
    assert estimate == pytest.approx(share)
    assert low <= share < high < low + 0.25
