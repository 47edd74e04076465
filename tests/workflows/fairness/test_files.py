import json
import shutil

import pytest
from biographies import TEXT, interpret, marker

from evenhand import Audit, Instruction, RuleBook, UsageError, predict_fair_sync, train_fair_sync
from evenhand.testing import FakeProvider
from evenhand.workflows.fairness.measures import balancing_weights, tpr_gap

COLUMNS = {"label_column": "profession", "protected_column": "gender", "progress": False}


def test_rules_apply_to_a_whole_file_and_stay_in_their_folder(cli, rows, classifier, biographies):
    def predict(out):
        result = cli(
            "fair", "predict", biographies.with_name("toy_test.csv"), "--classifier", classifier, "--out", out
        )
        assert result.exit_code == 0
        return result.stdout, rows(f"{out}/predictions.csv")

    assert cli("fair", "rules", "add", "piano", "Scalpel", "<pronouns>", "--out", "mine").exit_code == 0
    assert cli("fair", "rules", "delete", 1, "--out", "mine").exit_code == 0
    assert cli("fair", "rules", "list", "--out", "mine").stdout == "2  ignore Scalpel\n3  ignore <pronouns>\n"
    (said, mine), (_, theirs) = predict("mine"), predict("theirs")
    assert f"Rule 3 (ignore <pronouns>) fired on {len({row['text'] for row in mine})}" in said
    assert "Gap in true-positive rate between groups" in said and said.count("before the rules") == 2
    for row, other in zip(mine, theirs, strict=True):
        assert (
            row["rules_fired"] == ("2 3" if "scalpel" in row["text"] else "3") and other["rules_fired"] == ""
        )
        assert "scalpel" not in row["rationale"] and row["prediction_before_rules"] == other["prediction"]
    with Audit("mine") as audit:
        assert audit.replay().files == {"predictions.csv": "matches"}


def test_a_rule_about_names_finds_each_texts_own(classifier, tmp_path):
    RuleBook(tmp_path).add([Instruction(target="<name>", mark="High")])
    texts = ["Scalpel Grafts likes town.", "", "she knows the scalpel"]
    found = predict_fair_sync(texts, classifier, out=tmp_path, marker=marker(), progress=False)
    assert list(found.fired.values()) == [1] and found.after is None
    assert {"Scalpel", "Grafts"}.isdisjoint(found.results[texts[0]].rationale)


def test_a_rule_replaces_its_opposite_and_is_not_kept_twice(tmp_path):
    book = RuleBook(tmp_path)
    for target, mark in [("Ms", "High"), ("ms", "High"), ("MS.", "Low")]:
        book.add([Instruction(target=target, mark=mark)])
    assert [(rule.id, rule.mark) for rule in book] == [(2, "Low")]
    for mistake in (lambda: book.delete(1), lambda: book.add([Instruction(target="<nmae>", mark="High")])):
        with pytest.raises(UsageError):
            mistake()
    book.path.write_text('{"format": 2}')
    with pytest.raises(UsageError, match="later release"):
        book.add([Instruction(target="x", mark="High")])
    assert book.path.read_text() == '{"format": 2}'


def test_training_again_costs_nothing_and_the_folder_stands_alone(
    classifier, biographies, embeddings, tmp_path
):
    written = (classifier / "classifier.safetensors").stat().st_mtime_ns
    train_fair_sync(biographies, out=classifier, embeddings=embeddings, epochs=8, **COLUMNS)
    assert (classifier / "classifier.safetensors").stat().st_mtime_ns == written
    moved = shutil.copytree(classifier, tmp_path / "moved")
    assert predict_fair_sync([TEXT], moved, out=tmp_path, progress=False).results[TEXT].label == "surgeon"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected_column": "profession"}, "three different columns"),
        ({"label_column": "text", "text_column": "profession"}, "different values"),
        ({"keep": 0}, "--keep"),
    ],
)
def test_mistakes_in_training(biographies, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        train_fair_sync(biographies, out=tmp_path, **COLUMNS | options)


def test_a_folder_with_no_classifier(cli, biographies):
    result = cli("fair", "predict", biographies, "--classifier", ".")
    assert result.exit_code == 2 and "fair train" in result.stderr


def test_parse_prints_words_and_labels(cli):
    with FakeProvider(interpret) as provider:
        options = [
            "--feedback",
            "no pronouns",
            "--attribute",
            "gender",
            "--model",
            "m",
            "--base-url",
            provider.url,
        ]
        printed = json.loads(cli("fair", "parse", "--text", "She nurses.", *options).stdout)
    assert (printed["words"], printed["labels"]) == (["She", "nurses"], ["High", "NA"])


def test_measures():
    labels, groups = list("aaaabb"), list("fffmfm")
    assert balancing_weights(labels, groups).tolist() == pytest.approx([2 / 3] * 3 + [2, 1, 1])
    assert tpr_gap([1, 1, 1, 0, 1, 1], labels, groups) == pytest.approx(0.5**0.5)


def test_labels_that_the_classifier_never_saw_are_pointed_out(cli, classifier, tmp_path):
    (tmp_path / "new.csv").write_text(f'text,profession\n"{TEXT}",Surgeon\nShe likes wards,nurse\nHe too,\n')
    assert "'Surgeon'" in cli("fair", "predict", "new.csv", "--classifier", classifier).stderr
