"""Input that could pass for something else."""

import io
import json

import pandas as pd
import pytest

from evenhand import UsageError
from evenhand.corpus import Corpus, convert, read_table, write_table
from evenhand.corpus.labels import read_examples

TEXTS = ["Taxes rose by 1,000 dollars.", "They paid 2,000 more for it."]
FRAME = pd.DataFrame({"id": ["a", "b"], "text": TEXTS})
LINES = "\n".join(TEXTS)


@pytest.mark.parametrize("index", ["id", "text", ["id", "text"]])
def test_a_named_index_is_a_column(index):
    corpus = Corpus.load(FRAME.set_index(index), id_column="id")
    assert (corpus.texts, corpus.ids) == (TEXTS, ["a", "b"])


def test_pandas_blanks_and_columns_outside_a_frame():
    frame = FRAME.assign(day=pd.to_datetime(["2024-02-01", None]), n=pd.array([1, None], dtype="Int64"))
    for source in (frame, frame.to_dict("records"), frame.to_dict("series")):
        assert [row[2:] for row in read_table(source).rows] == [["2024-02-01", "1"], ["", ""]]
    assert Corpus.load(["a", pd.NA]).items == [0, None]


def test_a_class_label_is_read_as_its_name(tmp_path):
    import datasets

    data = datasets.Dataset.from_dict({"text": ["a", "b", "c"], "label": [0, 1, -1]})
    data = data.cast_column("label", datasets.ClassLabel(names=["Biased", "Non-biased"]))
    data.to_parquet(path := tmp_path / "in.parquet")
    for source in (data, data.with_format("pandas"), path):
        assert read_examples(source, "text")[0] == {"a": True, "b": False}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.txt", FRAME.to_csv(sep="\t", index=False)),
        ("in.txt", FRAME.to_json(orient="records", lines=True)),
        ("in.txt", f"text\n{LINES}"),
        ("in.txt", LINES),
        ("in.csv", f"headline\n{LINES}"),
        ("in.csv", f"My export\ntext\n{LINES}"),
        ("in.csv", "My export, March 2024\n" + FRAME.to_csv(index=False)),
        ("in.csv", "My export, March 2024\nFrom the archive\n\n" + FRAME.to_csv(index=False)),
        ("in.csv", f"My export, March 2024\ntext\n{LINES}"),
        ("in.csv", f"My export\nFrom the archive\ntext\n{LINES}"),
        ("in.csv", f'"My export"\n"text"\n{LINES}'),
        ("in.csv", "Exported,2024-03-01\n" + FRAME.to_csv(index=False)),
        ("in.csv", "My export, March 2024\n" + FRAME.to_csv()),
        ("in.json", FRAME.to_json(orient="index")),
        ("in.json", FRAME["text"].to_json()),
        ("in.json", json.dumps({"source": "news", "sentences": TEXTS})),
    ],
)
def test_the_texts_are_found(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert Corpus.load(tmp_path / name).texts == TEXTS


@pytest.mark.parametrize("first", ["The mayor, a rash man, lied again.", "The mayor, a rash man, lies again"])
def test_a_sentence_with_commas_is_not_taken_for_a_header(tmp_path, first):
    (path := tmp_path / "in.csv").write_text(f"{first}\nPrices rose by a third in May.\nWell, so they said.")
    with pytest.raises(UsageError, match="no header"):
        Corpus.load(path)


@pytest.mark.parametrize("content", ["word\nchair\ncomment\n", "word,kind\nchair,noun\ncomment,verb\n"])
def test_a_value_that_is_a_usual_name_is_not_taken_for_the_header(tmp_path, content):
    (path := tmp_path / "in.csv").write_text(content)
    assert Corpus.load(path, text_column="word").texts == ["chair", "comment"]


def test_a_title_above_a_sheets_only_column(tmp_path):
    pd.DataFrame({"My export": ["text", *TEXTS]}).to_excel(path := tmp_path / "in.xlsx", index=False)
    assert Corpus.load(path).texts == TEXTS


@pytest.mark.parametrize(
    ("content", "column", "texts"),
    [
        ("My export\nid,text\n1,a", None, ["a"]),
        ("id,What did you think of it?\n1,a", "What did you think of it?", ["a"]),
        ("It costs 1,000\nToo much", None, ["It costs 1,000", "Too much"]),
    ],
)
def test_tables_and_lines_on_stdin(monkeypatch, content, column, texts):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert Corpus.load("-", text_column=column).texts == texts


def test_a_yes_or_no_response_is_not_taken_for_the_text():
    with pytest.raises(UsageError, match="'response', 'claim'"):
        Corpus.load({"response": ["yes", "no"], "claim": TEXTS})


def test_examples_have_the_text_column_in_another_case():
    examples = {"Claim": TEXTS, "comment": ["A note of five words."] * 2, "label": [1, 0]}
    assert list(read_examples(examples, "claim")[0]) == TEXTS


def test_columns_that_begin_like_ours_stay_text(tmp_path):
    write_table(path := tmp_path / "out.csv", ["start_year", "bias_type", "bias_score_a"], [[2020, 1, 0.5]])
    assert list(json.loads(convert([path], "jsonl")[0].read_text()).values()) == ["2020", "1", 0.5]
