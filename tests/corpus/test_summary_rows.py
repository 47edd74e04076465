import pytest
import xlsxwriter

from evenhand import UsageError
from evenhand.corpus import Corpus

TEXTS = ["The ferry sails at noon today.", "Taxes rose again this year.", "Nobody came to the meeting."]
ROWS = [f"{text},{number}" for number, text in enumerate(TEXTS, 1)]


def load(tmp_path, lines):
    (path := tmp_path / "in.csv").write_text("\n".join(["text,minutes", *lines]))
    return Corpus.load(path)


@pytest.mark.parametrize("total", ["Total,6", "TOTAL:,6", "Grand total,", "Average,2.0", "Total (n=3),6"])
def test_a_row_of_totals_is_no_text(tmp_path, total):
    assert load(tmp_path, [*ROWS, total]).row_texts == TEXTS


@pytest.mark.parametrize("units", ["(free text),min", "[text],[min]", ",min", "-,%", "words,(0-60)"])
def test_a_row_of_units_is_no_text(tmp_path, units):
    assert load(tmp_path, [units, *ROWS]).row_texts == TEXTS


@pytest.mark.parametrize("first", ["Awful.,unsure", "[deleted],NA", "(laughs),4", "Total nonsense,4"])
def test_a_short_text_is_kept(tmp_path, first):
    assert load(tmp_path, [first, *ROWS]).row_texts == [first.split(",")[0], *TEXTS]


def test_in_a_list_of_words_a_total_must_add_up(tmp_path):
    words = ["kind,1", "cruel,4", "fair,2"]
    assert load(tmp_path, [*words, "mean,3"]).texts == ["kind", "cruel", "fair", "mean"]
    assert load(tmp_path, [*words, "Total,7"]).texts == ["kind", "cruel", "fair"]


def test_texts_on_two_sheets_are_not_half_read(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "in.xlsx") as book:
        for name in ("Wave 1", "Wave 2"):
            book.add_worksheet(name).write_column("A1", ["text", *TEXTS])
    with pytest.raises(UsageError, match="--sheet one of 'Wave 1', 'Wave 2'"):
        Corpus.load(path)
