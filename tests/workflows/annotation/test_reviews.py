"""People's votes in the measurement model."""

import numpy as np
import pytest
from panels import comparers, readers

from evenhand import Audit, annotate_sync
from evenhand.testing import PlantedOrder
from evenhand.workflows.annotation.reviews import Review, add_review, score_with_reviews
from evenhand.workflows.annotation.study import Study

PLANTED = PlantedOrder.normal(100)
RANKED = sorted(PLANTED.truth, key=PLANTED.truth.get)


def annotated(folder, panel, **options):
    annotate_sync(PLANTED.texts, "political", panel=panel, out=folder, progress=False, **options)
    with Audit(folder) as audit:
        return Study.published(audit.transcript)[0]


def test_each_person_is_one_more_referee_with_a_weight(tmp_path):
    study = annotated(tmp_path, comparers(PLANTED.truth, 0.5, 0.5), expected_share=0.5)
    rng = np.random.default_rng(0)
    for number in range(60):
        texts = [RANKED[place] for place in sorted(rng.choice(100, 4, replace=False))]
        add_review(tmp_path, study, Review("careful", str(number), texts, 3, 0))
        add_review(tmp_path, study, Review("guessing", str(number), texts, *rng.permutation(4)[:2].tolist()))

    *panel, careful, guessing = score_with_reviews(tmp_path, study).measured.fit.vote_weights

    assert len(panel) == len(study.pool.referees)
    assert careful > 3 * guessing


@pytest.mark.parametrize("noises", [(0.5,), (0.5, 0.5, 0.5), (1, 1.5, 2)])
def test_one_vote_on_a_run_of_readers_moves_few_other_flags(tmp_path, noises):
    study = annotated(tmp_path, readers(PLANTED.truth, *noises))
    before = study.scores.values
    items = np.argsort(before)[[45, 48, 52, 55]]
    add_review(tmp_path, study, Review("one", "0", [study.corpus.texts[item] for item in items], 0, 3))

    after = score_with_reviews(tmp_path, study).measured.values

    assert after[items[0]] > before[items[0]]
    assert after[items[3]] < before[items[3]]
    assert np.delete((before > study.cut) != (after > study.cut), items).sum() <= 2
