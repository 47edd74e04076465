import csv

import pytest

from evenhand.core.errors import UsageError
from evenhand.corpus import read_table

PLAIN = "id,text\n007,The café\u2019s owner said “no” today\n2,NA\n"
ROWS = [["007", "The café\u2019s owner said “no” today"], ["2", "NA"]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return read_table(tmp_path / name)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(read, encoding):
    table = read(PLAIN, encoding=encoding)
    assert (table.columns, table.rows) == (["id", "text"], ROWS)


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.replace(",", delimiter) for delimiter in [";", "\t", "|", ", "]),
        *(PLAIN.replace("\n", ending) for ending in ["\r\n", "\r", "\n\n", "\n,\n", ",,\n"]),
        *(title + PLAIN for title in ["Survey\n", "Survey,\n,\n", "# one, two\n", "\n"]),
        "Survey, wave 2\n" + PLAIN.replace(",", ";"),
    ],
)
def test_layouts(read, content):
    table = read(content)
    assert (table.columns, table.rows) == (["id", "text"], ROWS)


def test_a_title_above_short_rows(read):
    assert read("Survey\nid,text,note\n1,a\n2,b\n").column("text") == ["a", "b"]


def test_line_breaks_long_fields_and_short_rows(read):
    long = "word " * 50_000
    assert read(f'text,n\n"a\r\nb",1\n{long},2\nc\n').rows == [["a\r\nb", "1"], [long, "2"], ["c", ""]]


@pytest.mark.parametrize("header", ["text", "headline"])
def test_a_single_column_keeps_its_commas(read, header):
    table = read(f'{header}\nWell, no\nYes, it is; truly\n"Fine," she said\n"One,\n""two"""\n')
    assert table.column(header) == ["Well, no", "Yes, it is; truly", '"Fine," she said', 'One,\n"two"']


def test_plain_text_and_json_lines(read):
    assert read('a, "b\r\n\r\nc\u2028d\n', "in.txt").column("text") == ['a, "b', "c\u2028d"]
    table = read('{"text": "a\\ud800", "n": 1}\n\n{"text": null, "tags": ["é"]}\n', "in.jsonl")
    assert table.columns == ["text", "n", "tags"]
    assert table.rows == [["a\ufffd", "1", ""], ["", "", '["é"]']]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", 'id,text\n1,a\n2,"b\n3,c\n', "Line 3 .* quote"),
        ("in.csv", 'id,text\n1,"a\n2,"b"\n', "Line 2 .* quote"),
        ("in.csv", 'text\n"a\nb"\n"c\nd\n', "Line 4 .* quote"),
        ("in.csv", "id,text\n1,a,b\n2,c,d\n3,e,f\n", "Line 2 .* 3 fields"),
        ("in.csv", "\n", "empty"),
        ("in.jsonl", '{"text": "a"}\n[1]\n', "Row 2 .* neither a text nor an object"),
        ("in.xlsx", "", "as CSV"),
    ],
)
def test_a_broken_file_is_never_misread(read, name, content, message):
    with pytest.raises(UsageError, match=message):
        read(content, name)


def test_a_missing_file(tmp_path):
    with pytest.raises(UsageError, match="check the path"):
        read_table(tmp_path / "absent.csv")


def test_columns_match_whatever_the_case_or_padding(read):
    table = read(" ID ,Text\n1,a\n")
    assert table.index("id") == 0
    with pytest.raises(UsageError, match="'ID', 'Text'"):
        table.index("label")


@pytest.mark.parametrize(("folder", "delimiter"), [("babe", ";"), ("fsb", ","), ("toxicbias", ",")])
def test_public_data(public_data, folder, delimiter):
    for path in (public_data / folder).glob("*.csv"):
        table = read_table(path)
        with path.open(encoding="utf-8-sig", newline="") as stream:
            used = "," if path.name.startswith("verdicts") else delimiter
            assert [table.columns, *table.rows] == list(csv.reader(stream, delimiter=used))
