"""People's votes in the measurement model."""

import numpy as np
import pytest
from panels import comparers, readers
from structlog.testing import capture_logs

from evenhand import Audit, annotate_sync
from evenhand.testing import PlantedOrder
from evenhand.workflows.annotation import reviews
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


def voted_on(folder):
    study = annotated(folder, comparers(PLANTED.truth, 0.5), expected_share=0.5, max_calls=20)
    add_review(folder, study, Review("one", "0", RANKED[:4], 0, 3))
    return study


def test_reviewed_scores_that_cannot_be_written_do_not_cost_a_run_its_results(tmp_path):
    voted_on(tmp_path)
    (tmp_path / "reviewed_scores.csv").mkdir()

    with capture_logs() as logs:
        study = annotated(tmp_path, comparers(PLANTED.truth, 0.5), expected_share=0.5)

    assert study.summary.stopped is None
    assert any("were not brought up to date" in line["event"] for line in logs)


def test_scores_that_went_out_of_date_while_they_were_worked_out_are_not_written(tmp_path, monkeypatch):
    study = voted_on(tmp_path)

    def score_while_another_votes(*arguments):
        reviewed = score_with_reviews(*arguments)
        add_review(tmp_path, study, Review("another", "0", RANKED[:4], 3, 0))
        return reviewed

    monkeypatch.setattr(reviews, "score_with_reviews", score_while_another_votes)
    reviews.update_reviewed_scores(tmp_path)

    assert not (tmp_path / "reviewed_scores.csv").exists()


def test_votes_are_not_said_to_count_where_ratings_are_only_averaged(tmp_path):
    voted_on(tmp_path)

    study = annotated(
        tmp_path, comparers(PLANTED.truth, 0.5), protocol="direct", method="mle", expected_share=0.5
    )

    assert score_with_reviews(tmp_path, study) is None
