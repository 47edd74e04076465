import pytest

from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus


def test_identical_texts_are_one_item():
    corpus = Corpus.load(iter(["a", " ", "b\ud800", "a"]))
    assert (corpus.texts, corpus.items, corpus.ids) == (["a", "b\ufffd"], [0, None, 1, 0], ["1", "3"])


@pytest.mark.parametrize("source", [["a", 7], {"text": "a"}, 7])
def test_only_strings_are_texts(source):
    with pytest.raises(UsageError):
        Corpus.load(source)


def test_a_text_takes_the_id_of_its_first_row(tmp_path):
    (tmp_path / "in.csv").write_text("uid,Said\n007,a\n8,a\n9,b\n")
    corpus = Corpus.load(str(tmp_path / "in.csv"), text_column="said", id_column="UID")
    assert (corpus.text_column, corpus.ids) == ("Said", ["007", "9"])


@pytest.mark.parametrize(("row", "message"), [(",b", "Row 2 .* blank"), ("1,b", "Row 2 .* second text")])
def test_ids_must_tell_texts_apart(tmp_path, row, message):
    (tmp_path / "in.csv").write_text(f"id,text\n1,a\n{row}\n")
    with pytest.raises(UsageError, match=message):
        Corpus.load(tmp_path / "in.csv", id_column="id")
