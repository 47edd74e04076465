"""The explainer, classifier, rules, reviews and dialogue that a release saved are still usable."""

import csv
import json
from pathlib import Path

import pytest
from release import programs
from release.fake_models import TEXTS
from release.reading import fetch, outputs, query

from evenhand import Audit, Instruction, Move, RuleBook, Viewer

VOTES = "SELECT reviewer, conversation, texts, most, least FROM votes ORDER BY id"


def saliencies(folder):
    rows = map(json.loads, Path(folder, "explanations.jsonl").read_text().splitlines())
    return [number for row in rows for number in (row["probability"], *(w["saliency"] for w in row["words"]))]


def column(folder, name):
    with Path(folder, "predictions.csv").open(encoding="utf-8-sig", newline="") as stream:
        return [row[name] for row in csv.DictReader(stream)]


def test_the_explainer_gives_the_same_saliency_in_a_new_run(copy, released):
    programs.explain("new")

    assert saliencies("new") == pytest.approx(saliencies(released / "explain"), abs=0.01)


@pytest.mark.parametrize("name", ["prediction", "prediction_before_rules", "rationale", "rules_fired"])
def test_the_classifier_and_rules_give_the_same_predictions_in_a_new_run(name, copy, released):
    (copy("fair_predict") / "transcript.sqlite").unlink()
    Path("fair_predict", "predictions.csv").unlink()

    programs.predict("fair_predict")

    assert column("fair_predict", name) == column(released / "fair_predict", name)


@pytest.mark.parametrize(
    ("name", "train"), [("explainer", programs.train_explainer), ("classifier", programs.train_classifier)]
)
def test_a_saved_model_is_not_trained_again(name, train, copy):
    before = {path: path.stat().st_mtime_ns for path in Path(name).iterdir()}

    train(name)

    assert {path: path.stat().st_mtime_ns for path in before} == before


def test_rules_keep_their_ids_and_a_deleted_id_is_not_reused(copy):
    rules = RuleBook(copy("fair_predict"))

    rules.add([Instruction(target="wards", mark="Low")])

    found = [(rule.id, rule.target, rule.mark) for rule in rules]
    assert found == [(1, "<name>", "High"), (2, "scalpel", "High"), (4, "wards", "Low")]


def test_reviews_are_shown_and_give_the_same_scores(copy, released):
    folder, before = copy("annotate_quorum"), released / "annotate_quorum"
    (folder / "reviewed_scores.csv").unlink()

    with Viewer(folder) as viewer:
        pages = "".join(fetch(viewer, f"/texts/{item}") for item in range(len(TEXTS)))

    assert "Reviewer One" in pages
    assert "Reviewer Two" in pages
    assert outputs(folder) == outputs(before)


def test_a_new_review_is_added_to_the_old_ones(copy):
    folder = copy("annotate_quorum")
    before = query(folder, VOTES, "reviews.sqlite")

    with Viewer(folder) as viewer:
        fetch(viewer, "/review", {"tuple": before[0][1], "name": "Third", "most": "A", "least": "B"})

    assert query(folder, VOTES, "reviews.sqlite") == [*before, ("Third", *before[0][1:])]


def test_a_waiting_dialogue_goes_on_from_its_last_move(copy):
    folder = copy("fair_chat")
    [waiting] = programs.chat(folder)

    [undone] = programs.chat(folder, Move(action="undo"))

    assert undone.reasons == waiting.before


@pytest.mark.parametrize(
    ("release", "name"),
    [(release, name) for release, names in programs.FINISHED.items() for name in names if "annotate" in name],
)
def test_an_annotation_has_a_methods_text(name, copy):
    with Audit(copy(name)) as audit:
        assert "Evenhand" in audit.methods()
