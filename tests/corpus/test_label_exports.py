import json

import pytest

from evenhand import UsageError
from evenhand.corpus import Corpus, Table, read_table
from evenhand.corpus.labels import find_label_column, read_examples, read_labels, read_labels_or_ratings
from evenhand.workflows.training.targets import read_targets


def column(*cells, **others):
    rows = zip(cells, *others.values(), strict=True)
    return Table(["label", *others], [list(row) for row in rows], "labels.csv")


def answer(who, value, kind="choices", question="verdict", **rest):
    result = {"from_name": question, "type": kind, "value": {kind: value}}
    return {"completed_by": who, "result": [result], **rest}


def export(tmp_path, tasks):
    (path := tmp_path / "export.json").write_text(json.dumps(tasks))
    return path


@pytest.mark.parametrize(
    "cell",
    ["1,1,0", "1, 1, 0", "1;1;0", "1|1|0", "[1, 1, 0]", "[1 1 0]", "['yes' 'yes' 'no']", "[true,true,false]"],
)
def test_a_cell_holds_several_votes(cell):
    assert read_labels_or_ratings(column(cell, "0"), ["label"]).values == [[1, 0], [1, None], [0, None]]


def test_a_blank_vote_keeps_the_others_in_their_places():
    assert read_labels_or_ratings(column("1,,0", "[null, 1, 0]"), ["label"]).values == [
        [1, None],
        [None, 1],
        [0, 0],
    ]


@pytest.mark.parametrize(
    "cells", [("3,5", "4", "1,5"), ("1,0", "0,0"), ("0,1", "0,5"), ("1,000,000", "2,000")]
)
def test_a_decimal_comma_is_not_two_votes(cells):
    with pytest.raises(UsageError, match="one number or several votes"):
        read_labels_or_ratings(column(*cells), ["label"])


def test_two_votes_are_read_where_the_file_shows_that_they_are_two():
    named = column("3,5", "1,2", annotators=["A,B", "A,C"])
    assert read_labels_or_ratings(named, ["label"], (1, 5)).values == [[3, 1], [5, 2]]
    assert read_labels(column("1,1", "0,1", "0,0"), "label") == [True, None, False]


def test_only_submitted_annotations_are_labels(tmp_path):
    yes, no = answer(1, ["Biased"]), answer(2, ["Non-biased"])
    path = export(
        tmp_path,
        [
            {"data": {"text": "a", "label": "no"}, "annotations": [yes, no, answer(3, ["Biased"])]},
            {"data": {"text": "b"}, "annotations": [yes | {"was_cancelled": True}, no]},
            {"data": {"text": "c"}, "annotations": [], "predictions": [yes], "drafts": [yes]},
            {"data": {"text": "d"}, "annotations": [yes, no]},
            {"data": {"text": "e"}, "annotations": [yes, answer(1, ["Non-biased"])]},
        ],
    )
    assert read_examples(path, "text")[0] == {"a": True, "b": False, "e": False}
    targets = read_targets(Corpus.load(path), None, None).examples
    assert dict(targets) == pytest.approx({"a": 2 / 3, "b": 0, "d": 0.5, "e": 0})


def test_of_two_questions_the_user_chooses(tmp_path):
    both = answer(1, ["Slanted"])
    both["result"] += answer(1, 4, "rating", "confidence")["result"]
    table = read_table(export(tmp_path, [{"data": {"text": "a"}, "annotations": [both]}]))
    with pytest.raises(UsageError, match="'verdict', 'confidence'"):
        find_label_column(table)
    assert read_labels_or_ratings(table, ["confidence"], (1, 5)).values == [[4]]


def test_a_flat_export_has_its_ratings_in_lists(tmp_path):
    rows = [
        {"id": n, "text": f"t{n}", "year": 2020, "annotator": 1, "annotation_id": n, "stars": [{"rating": n}]}
        for n in (2, 3, 4)
    ]
    table = read_table(export(tmp_path, [*rows, rows[0] | {"id": 5, "was_cancelled": True}]))
    assert read_labels_or_ratings(table, [find_label_column(table)]).values == [[2, 3, 4, None]]
