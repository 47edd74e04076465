import numpy as np
import pytest

from evenhand.scaling import Judgements, fit_model
from evenhand.scaling.readings import Readings


@pytest.mark.parametrize("seed", range(4))
def test_extreme_verdicts_near_the_cut_do_not_make_readers_look_flawless(seed):
    rng, count, none = np.random.default_rng(seed), 500, np.zeros(0, np.int64)
    seen, unseen = rng.normal(size=(2, count))
    readings = Readings.of(seen + 0.3 * rng.normal(size=(3, count)))
    levels = np.where(seen + 0.7 * unseen > 0, 5.0, 1.0)
    is_asked = (np.arange(count) < 60) | (abs(readings.consensus) < 0.6)
    votes = Judgements(count, none.reshape(0, 4), none, none, none)
    fit = fit_model(votes, readings, np.where(is_asked, levels, np.nan)[None])
    assert np.median(fit.errors[~is_asked]) / fit.spread > 0.3
