import io

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from evenhand.corpus import read_table, write_csv, write_table
from evenhand.corpus.headers import has_text_column_name

AWKWARD = st.text("'\"=+-@\t\r\n\0,;|# 1.ea") | st.text(st.characters(codec="utf-8"))


def test_formulas_are_defused_and_numbers_are_not():
    stream = io.StringIO()
    write_csv(stream, ["a", "b", "c"], [["=1+1", -0.5, None], ["-2+3", "'@x", "'tis"]])
    assert stream.getvalue() == "a,b,c\n'=1+1,-0.5,\n'-2+3,''@x,'tis\n"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    texts=st.lists(AWKWARD, max_size=20),
    header=st.sampled_from(["text", "quote"]),
    extra=st.sampled_from([[], ["x"]]),
)
@example(texts=["TEXT", "a"], header="text", extra=[])
@example(texts=["TEXT", "a"], header="quote", extra=["x"])
def test_every_string_comes_back(tmp_path_factory, texts, header, extra):
    # In a lone column, "quote" above "text" cannot be told from a title above the header.
    assume(extra or header == "text" or not has_text_column_name(texts))
    assume(extra or header not in texts)  # Nor can "text" below "text" from a copy of the header.
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    rows = [[text, *extra] for text in texts]
    write_table(path, [header, *extra], rows)
    assert read_table(path).rows == rows


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_table(path, ["n"], ([1 / n] for n in (1, 0)))
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_permissions_are_those_of_any_new_file(tmp_path):
    (tmp_path / "plain").touch()
    write_table(tmp_path / "out.csv", ["n"], [])
    assert (tmp_path / "out.csv").stat().st_mode == (tmp_path / "plain").stat().st_mode
