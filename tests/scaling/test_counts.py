import numpy as np
import pytest

from evenhand.scaling import Judgements, count_scores

VOTES = Judgements(5, np.array([[0, 1, 2], [0, 1, 3]]), np.array([0, 0]), np.array([1, 3]), np.array([0, 1]))


def test_scores_are_net_wins_per_appearance():
    np.testing.assert_array_equal(count_scores(VOTES), [1, -0.5, 0, -1, np.nan])


@pytest.mark.parametrize("selection", [[1], VOTES.referees == 1])
def test_a_selection_keeps_the_items(selection):
    np.testing.assert_array_equal(count_scores(VOTES.select(selection)), [1, 0, np.nan, -1, np.nan])


def test_no_votes_give_no_scores():
    nothing = VOTES.select([])
    assert len(nothing) == 0
    assert np.isnan(count_scores(nothing)).all()
