"""Files that refer to a corpus, as they come back from an editor, a spreadsheet or a chat."""

import unicodedata

import pytest

from evenhand.analysis.validation.gold import read_gold
from evenhand.core.errors import UsageError
from evenhand.corpus import Corpus, read_table, write_table
from evenhand.corpus.files import decode, read_toml
from evenhand.corpus.tuples import index_tuples
from evenhand.workflows.scoring import read_judgements

CORPUS = Corpus.load(["Café", "It's so", 'Say "no"', "Say \u201cno\u201d"])
RETYPED = [unicodedata.normalize("NFD", "Café"), "It\u2019s so", 'Say "no"', "Say \u201cno\u201d"]


def test_labels_find_their_texts_whatever_an_editor_did_and_an_exact_match_wins(tmp_path):
    table = read_table([{"text": text, "Coder 1": n % 2, "Coder 2": 1} for n, text in enumerate(RETYPED)])
    gold = read_gold(table, CORPUS, [], None, None, folder=tmp_path)
    assert gold.items == [0, 1, 2, 3]
    assert gold.reading.columns == ["Coder 1", "Coder 2"]


def test_tuples_find_their_texts_likewise(tmp_path):
    write_table(tmp_path / "a.csv", ["Item 2", "Item 1", "item_3", "Item4"], [RETYPED])
    assert index_tuples(CORPUS, tmp_path / "a.csv") == [(1, 0, 2, 3)]


def test_the_columns_of_judgements_may_be_written_as_words(tmp_path):
    (tmp_path / "a.csv").write_text("Item 1,Item 2,Item 3,Best Item,worst_item\nx,y,z,z,x\n")
    names, votes = read_judgements(tmp_path / "a.csv")
    assert (names[votes.best[0]], names[votes.worst[0]]) == ("z", "x")


def test_a_row_of_group_names_above_texts_and_labels_is_a_title(tmp_path):
    (tmp_path / "a.csv").write_text("Details,Values\ntext,label\nThe ferry sails at noon.,0\n")
    assert read_table(tmp_path / "a.csv").columns == ["text", "label"]


def test_settings_may_come_in_a_code_fence(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"```toml\r\na = 1\r\n```\r\n")
    assert read_toml(tmp_path / "a.toml") == {"a": 1}


def test_a_no_break_space_in_settings_is_named(tmp_path):
    (tmp_path / "a.toml").write_text("a\xa0= 1", "utf-8")
    with pytest.raises(UsageError, match=r"at line 1, column 2\); correct it. It has no-break spaces"):
        read_toml(tmp_path / "a.toml")


def test_an_encoding_is_called_what_the_user_called_it():
    with pytest.raises(UsageError, match=r"Line 2 of a\.csv is not valid cp1252 text"):
        decode(b"text\n\x81", "a.csv", "cp1252")
