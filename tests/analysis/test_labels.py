"""People's labels are read as they were meant, or refused."""

import json
from pathlib import Path
from random import Random

import pytest

from evenhand import UsageError, analyse_debates, annotate_sync, compare, export_for_coding, validate
from evenhand.analysis.diffs import diff_runs
from evenhand.corpus import Corpus, File, Table, write_table
from evenhand.corpus.labels import read_examples, read_labels, read_labels_or_ratings
from evenhand.evaluation.invariance import positive_label
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.workflows.fairness.training import Labelled, _tidied
from evenhand.workflows.training.targets import read_targets

PLANTED = PlantedOrder.normal(120, noise=0.3)
OUTLET = {text: ["Left", "Right"][n % 2] for n, text in enumerate(PLANTED.texts)}
LABEL = {text: int(bias > 0.2) for text, bias in PLANTED.truth.items()}
RATING = {text: min(max(round(3 + bias), 1), 5) for text, bias in PLANTED.truth.items()}


def annotated(folder, rows, **options):
    write_table(folder / "in.csv", ["text", "outlet"], rows)
    model = ScriptedModel(PLANTED)
    annotate_sync(folder / "in.csv", "political", model=model, out=folder / "run", progress=False, **options)
    return folder / "run"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """One text is repeated 200 times, and one outlet is spelt in two ways."""
    rows = [
        [text, outlet.lower() if n % 8 == 0 else outlet] for n, (text, outlet) in enumerate(OUTLET.items())
    ]
    return annotated(tmp_path_factory.mktemp("run"), rows + [rows[1]] * 200, expected_share=0.4)


@pytest.fixture(scope="module")
def within(tmp_path_factory):
    return annotated(tmp_path_factory.mktemp("within"), OUTLET.items(), within="outlet")


def gold(folder, **columns):
    rows = ([text, *(column[text] for column in columns.values())] for text in PLANTED.texts)
    write_table(folder / "gold.csv", ["text", *columns], rows)
    return folder / "gold.csv"


def table(cells):
    return Table(["label"], [[str(cell)] for cell in cells], "gold.csv")


def spoilt(random):
    """The columns of a clean file, and of one with a stray code, another coding or an extra column."""
    clean = dict(random.choice([LABEL, LABEL, RATING]))
    cells, name = dict(clean), random.choice(["label", "coder_1"])
    faults, extra = random.sample(["stray", "coding", "column"], random.choice([1, 1, 2, 3])), {}
    if "coding" in faults and clean == LABEL:
        coding = random.choice([(2, 1), (1, 2), (-1, 1), (5, 1), ("No", "YES "), ("0.0", "1.0"), ("N", "Y")])
        cells = {text: coding[label] for text, label in clean.items()}
    if "stray" in faults:
        for text in random.sample(PLANTED.texts, random.choice([1, 1, 3, 20])):
            clean[text], cells[text] = "", random.choice([9, 99, -99, -9, 999, 88, -1, 11, "NA", "?"])
    if "column" in faults:
        other = random.choice(["coder_minutes", "coder_sure", "coder_1_time", "bias", "minutes"])
        top = random.choice([1, 5, 40])
        extra = {other: {text: random.randint(0, top) for text in clean}}
    return {name: clean}, extra | {name: cells}


@pytest.mark.parametrize("seed", range(4))
def test_a_spoilt_file_gives_the_clean_finding_or_a_refusal_that_names_the_flag(run, tmp_path, seed):
    random, read = Random(seed), 0
    for _ in range(25):
        clean, columns = spoilt(random)
        try:
            found = compare(run, "outlet", gold=gold(tmp_path, **columns), out=tmp_path)
        except UsageError as error:
            assert "--labels" in str(error) or "--label-column" in str(error)
            continue
        assert found.groups == compare(run, "outlet", gold=gold(tmp_path, **clean), out=tmp_path).groups
        read += 1
    assert read >= 3


def test_a_stray_code_is_named_and_left_out(cli, run, tmp_path):
    path = gold(tmp_path, label=LABEL | {PLANTED.texts[0]: 9})
    said = cli("compare", run, "--by", "outlet", "--gold", path, "--out", "new/folder").stdout
    found = json.loads(Path("new/folder/comparison-outlet.json").read_text())
    assert "'label' as yes/no: '1' means yes" in said
    assert found["labels_read"]["left_out"] == {"9": 1}


def test_validate_and_debate_say_what_they_read(cli, run, tmp_path):
    flags = ["--gold", gold(tmp_path, label={t: 2 - n for t, n in LABEL.items()}), "--labels", "1=yes,2=no"]
    said = cli("validate", run, *flags, "--out", "report").stdout
    [[row]] = json.loads(Path("report/validation.json").read_text()).values()
    _, steps = json.loads(cli("audit", "debate", run, *flags, "--json").stdout).values()
    assert "'1' means yes, and '2' no" in said
    assert row["AUC"]["value"] > 0.9
    assert row["labels_read"]["no"] == ["2"]
    assert steps[0]["labels_read"] == row["labels_read"]


def test_training_and_examples_say_what_they_read(tmp_path, capsys):
    path = File(gold(tmp_path, label={t: 2 - n for t, n in LABEL.items()}), labels={"1": "yes", "2": "no"})
    assert read_targets(Corpus.load(path), None, None).labels_read.yes == ["1"]
    assert read_examples(path, "text")[0] == LABEL
    assert "'1' means yes" in capsys.readouterr().err


@pytest.mark.parametrize(
    "cells",
    [
        [1, 2] * 9,
        [0, 1, 2] * 9,
        [-1, 0, 1] * 9,
        [*range(1, 8), 9],
        [1, 2, 3, 4, 5, 55],
        [1] * 200 + [2],
        [0, 1, 8, 9] * 9,
    ],
)
def test_numbers_with_two_readings_are_refused(cells):
    with pytest.raises(UsageError, match=r"--labels 'VALUE=yes.*--ratings"):
        read_labels_or_ratings(table(cells), ["label"])


def test_one_no_in_another_coding_is_not_taken_for_a_slip():
    with pytest.raises(UsageError, match="'1', '2' mean"):
        read_labels(table([1] * 200 + [2]), "label")


@pytest.mark.parametrize(
    ("cells", "scale"),
    [
        ([1, 2, 3, 4, 5, 99], (1, 5)),
        (range(1, 10), (1, 9)),
        ([3, 40, 77, 90, 99], (3, 99)),
        (range(-3, 4), (-3, 3)),
    ],
)
def test_ratings_keep_their_own_nines(cells, scale):
    assert read_labels_or_ratings(table(cells), ["label"]).reading.scale == scale


def test_a_stated_scale_settles_it(cli, run, tmp_path):
    path = gold(tmp_path, label={text: min(rating, 3) for text, rating in RATING.items()})
    assert cli("validate", run, "--gold", path).exit_code == 2
    assert "ratings from 1 to 3" in cli("validate", run, "--gold", path, "--ratings", "1..3").stdout


def test_the_sample_is_not_the_pilots(tmp_path, rows):
    folder = annotated(tmp_path, OUTLET.items())
    pilot, _ = Corpus.load(tmp_path / "in.csv").sample(20, 0)
    drawn = {row["text"] for row in rows(export_for_coding(folder, sample=20))}
    assert len(drawn & set(pilot.texts)) < 10


def test_compare_and_validate_count_the_same_texts_in_the_same_groups(run, tmp_path):
    path = gold(tmp_path, label=LABEL)
    groups = compare(run, "outlet", gold=path).to_json()["groups"]
    _, *records = validate(run, path, by="outlet").table.records()
    assert [(row["outlet"], row["Texts"]) for row in records] == [("Left", 60), ("Right", 60)]
    assert [(group["group"], group["texts"]) for group in groups] == [("Left", 60), ("Right", 60)]
    assert records[1]["Signed error"]["value"] == pytest.approx(
        groups[1]["panel"]["estimate"] - groups[1]["labels"]["estimate"]
    )


def test_copies_of_a_row_are_not_coders_who_agree(run, tmp_path):
    texts = Corpus.load(run.parent / "in.csv").row_texts
    write_table(tmp_path / "gold.csv", ["text", "label"], ([text, LABEL[text]] for text in texts))
    assert "Among coders" not in validate(run, tmp_path / "gold.csv").table.columns


@pytest.mark.parametrize(
    "command",
    [lambda run, gold: compare(run, "outlet"), validate, lambda run, gold: analyse_debates(run, gold=gold)],
)
def test_scores_within_groups_are_not_one_scale(within, tmp_path, command):
    with pytest.raises(UsageError, match="within"):
        command(within, gold(tmp_path, label=LABEL))


def test_validate_works_inside_the_groups(within, tmp_path):
    records = validate(within, gold(tmp_path, label=LABEL), by="outlet").table.records()
    assert [row["outlet"] for row in records] == ["Left", "Right"]
    assert "Signed error" not in records[0]


def test_diff_finds_no_moves_where_only_the_other_texts_changed(run, tmp_path):
    top = annotated(tmp_path, [row for row in OUTLET.items() if PLANTED.truth[row[0]] > 0])
    moves = diff_runs(run, top).moves
    assert sum(abs(move.errors) > 1.96 for move in moves) <= 0.1 * len(moves)


def test_diff_compares_only_scores_that_share_a_scale(run, within):
    assert "share no scale" in str(diff_runs(run, within))
    assert "Spearman, within each value of outlet" in str(diff_runs(within, within))


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (["BIASED", "NEUTRAL"], "BIASED"),
        (["LABEL_0", "LABEL_1"], "LABEL_1"),
        (["toxic", "non-toxic"], "toxic"),
    ],
)
def test_a_classifiers_yes_is_found_by_name(labels, positive):
    assert positive_label(labels) == positive


def test_a_classifiers_yes_is_not_guessed():
    with pytest.raises(UsageError, match="--positive"):
        positive_label(["left", "right"])


def test_a_fair_classifier_learns_no_class_from_a_spelling_or_a_missing_code():
    rows = [
        Labelled("a", "1", "F"),
        Labelled("b", "0", "f"),
        Labelled("c", "9", "M"),
        Labelled("d", "0", "F"),
    ]
    assert _tidied(rows, "label", "gender") == [("a", "1", "F"), ("b", "0", "F"), ("d", "0", "F")]
