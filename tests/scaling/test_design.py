from collections import Counter
from itertools import combinations
from math import comb

import numpy as np
import pytest

from evenhand.core.errors import UsageError
from evenhand.scaling import design_tuples

SHAPES = [(2, 2), (3, 2), (4, 4), (5, 4), (6, 4), (7, 4), (7, 6), (11, 3), (23, 5), (101, 4)]


def pair_counts(tuples):
    return Counter(pair for row in tuples.tolist() for pair in combinations(sorted(row), 2))


@pytest.mark.parametrize(("n", "size"), SHAPES)
def test_every_prefix_is_even_and_no_tuple_repeats_an_item(n, size):
    tuples = design_tuples(n, 2 * n, size=size)
    assert tuples.shape == (2 * n, size)
    shown = np.zeros(n, int)
    for row in tuples:
        assert len(set(row)) == size
        shown[row] += 1
        assert np.ptp(shown) <= 1


@pytest.mark.parametrize(("n", "size"), SHAPES)
def test_a_longer_design_extends_a_shorter_one(n, size):
    longer = design_tuples(n, n + 3, size=size, seed=5)
    for count in (0, 1, n):
        assert np.array_equal(design_tuples(n, count, size=size, seed=5), longer[:count])


def test_the_seed_changes_the_design():
    assert not np.array_equal(design_tuples(50, 10, seed=0), design_tuples(50, 10, seed=1))


@pytest.mark.parametrize("n", [100, 101, 102, 103, 5000])
def test_no_pair_repeats_when_there_is_room(n):
    assert max(pair_counts(design_tuples(n, 2 * n)).values()) == 1


@pytest.mark.parametrize("n", [6, 10, 15, 25, 40])
def test_few_items_meet_nearly_as_many_others_as_they_can(n):
    assert len(pair_counts(design_tuples(n, 2 * n))) >= 0.85 * min(comb(n, 2), 12 * n)


@pytest.mark.parametrize("change", [{"n_items": 3}, {"size": 1}, {"count": -1}, {"seed": -1}])
def test_an_impossible_design_is_refused(change):
    with pytest.raises(UsageError):
        design_tuples(**{"n_items": 10, "count": 5} | change)
