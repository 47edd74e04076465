import pytest
from structlog.testing import capture_logs

from evenhand.core.errors import UsageError
from evenhand.corpus import Table, joined_columns
from evenhand.corpus.columns import find_text_column

PROSE = "This one is a whole sentence."


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"query": PROSE, "Response": PROSE}, "Response"),
        ({"n": "1", "said": PROSE}, "said"),
        ({"w": "a"}, "w"),
    ],
)
def test_an_obvious_text_column_is_found(row, expected):
    assert find_text_column(Table(list(row), [list(row.values())], "t")) == expected


def test_doubt_lists_the_candidates():
    with pytest.raises(UsageError, match="--text-column with one of 'a', 'b'"):
        find_text_column(Table(["n", "a", "b"], [["1", PROSE, PROSE]], "t"))


def test_a_clashing_input_column_is_kept():
    with capture_logs() as logs:
        header = joined_columns(["Score", "score_input"], ["score"])
    assert header == ["Score_input_2", "score_input", "score"]
    assert len(logs) == 1
