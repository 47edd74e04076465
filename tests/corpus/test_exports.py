"""Files as other tools export them, and the options that say how to read one."""

import gzip
import json
from pathlib import Path

import pyarrow
import pytest
import xlsxwriter
from pyarrow import parquet
from structlog.testing import capture_logs

from evenhand import File, UsageError
from evenhand.corpus import Corpus, limits, read_table
from evenhand.corpus.labels import read_labels

A, B = TEXTS = ["The ferry sails at noon today.", "Nobody trusts that dreadful timetable."]
NESTED = [{"id": 1, "lines": [{"id": "a", "said": A, "gold": "x"}, {"id": "b", "said": B, "gold": "y"}]}]


@pytest.fixture
def load(tmp_path):
    def load(content, name="in.csv", text_column=None, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Corpus.load(File(tmp_path / name, **options), text_column=text_column)

    return load


@pytest.mark.parametrize(
    "content",
    [
        f'ResponseId,Q2\nResponse ID,Tell us more about it\n"{{""ImportId"":""_id""}}",x\nR1,{A}\nR2,{B}',
        f'Q1,Q2\nYour age,Tell us more about it\n"{{""ImportId"":""QID1""}}",x\n30,{A}\n40,{B}',
        f"StartDate,Q2\nStart Date,Tell us more about it\n2024-01-01,{A}\n2024-01-02,{B}",
        f"Respondent ID,Pick,,Why\n,Bus,Ferry,Open-Ended Response\n7,Bus,,{A}\n8,,Ferry,{B}",
        f"Source,,Content\nid,desk,text\n1,x,{A}\n2,x,{B}",
        f"id,text\n1,{A}\n\ufeffid,text\n2,{B}",
    ],
)
def test_rows_that_are_not_data_are_skipped_with_a_warning(load, content):
    with capture_logs() as logs:
        assert load(content).row_texts == TEXTS
    assert [entry["log_level"] for entry in logs] == ["warning"]


@pytest.mark.parametrize("place", range(3))
def test_a_row_that_looks_like_a_header_is_data(load, place):
    rows = [f"{A},en,post", f"{B},en,post"]
    rows.insert(place, "Terima kasih,id,comment")
    assert len(load("\n".join(["body,lang,kind", *rows]), text_column="body").texts) == 3


def test_tsv_may_have_bare_quotation_marks(load):
    assert load(f'n\ttext\n1\t{A}\n2\t"Late" is kind.', "in.tsv").texts == [A, '"Late" is kind.']


@pytest.mark.parametrize(
    ("content", "options", "fix"),
    [
        (f"1\t{A}\t{A}\n2\t{B}\t{B}", {}, "no header.*--header-row none"),
        (f"Meta,Body\nn,text\n1,{A}\n2,{B}", {}, "may be the header itself.*--header-row"),
        (f"text\n{A}\nBad \x9d byte".encode("latin-1"), {}, "Line 3 .*--encoding"),
        ("text\nCaf\xe9\n".encode() + b"Caf\xe9", {}, "Line 3 .*--encoding"),
        ("text\na", {"encoding": "klingon"}, "no encoding 'klingon'"),
        ("text\na", {"sheet": "1"}, "no use for --sheet"),
        ("text\na", {"header_row": 9}, "check --header-row"),
        (gzip.compress(b"text\na")[:-6], {}, "not a whole gzip"),
        (json.dumps(NESTED), {"name": "in.json"}, "'lines' .* is nested.*--json-path"),
        (json.dumps({"title": "x", "body": [[A], [B]]}), {"name": "in.json"}, "'body' .* is nested"),
        (json.dumps(NESTED), {"name": "in.json", "json_path": "lines.text"}, "keys there are 'id', 'said'"),
    ],
)
def test_a_refusal_names_the_flag(load, content, options, fix):
    with pytest.raises(UsageError, match=fix):
        load(content, **options)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (f"1\t{A}\n2\t{B}", {"header_row": 0}),
        (f"{A}\n{B}", {"header_row": 0}),
        (f"Meta,Body\n\nn,said\n1,{A}\n2,{B}", {"header_row": 3}),
        (f"n~text\n1~{A}\n2~{B}", {"delimiter": "~"}),
        (f"text,\u0431\n{A},\u0431\n{B},\u0431".encode("cp1251"), {"encoding": "cp1251"}),
        (gzip.compress(f"n,text\n1,{A}\n2,{B}".encode()), {"name": "in.csv.gz"}),
        (gzip.compress("\n".join(map(json.dumps, TEXTS)).encode()), {"name": "in.jsonl.gz"}),
        (json.dumps(NESTED), {"name": "in.json", "json_path": "lines"}),
        (json.dumps(NESTED), {"name": "in.json", "json_path": "lines.said"}),
        (json.dumps({"title": "x", "body": [[A], [B]]}), {"name": "in.json", "json_path": "body"}),
    ],
)
def test_an_option_settles_it(load, content, options):
    assert load(content, **options).row_texts == TEXTS


def test_a_folder_has_a_row_for_each_text_file(tmp_path):
    (tmp_path / "b").mkdir()
    for name, text in {"a.txt": f"{A}\r\n", "b/c.md": B, ".hidden.txt": "x", "d.png": "x"}.items():
        (tmp_path / name).write_text(text)
    assert read_table(tmp_path).rows == [["a.txt", A], ["b/c.md", B]]


def test_a_sheet_is_chosen_and_a_stray_cell_is_no_row(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "in.xlsx") as book:
        book.add_worksheet("Old").write_column("A1", ["text", "x", "y", "z"])
        (sheet := book.add_worksheet("New")).write_column("A3", ["Notes", "said", *TEXTS])
        sheet.write("XFD1048576", " ")
    for name in ("new", 2):
        assert read_table(File(path, sheet=name, header_row=4)).rows == [[A], [B]]
    with pytest.raises(UsageError, match="its sheets are 'Old', 'New'"):
        read_table(File(path, sheet="Other"))


def test_small_files_that_unpack_to_too_much_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 5_000_000)
    parquet.write_table(pyarrow.table({"text": ["a" * 10_000] * 1000}), tmp_path / "flat.parquet")
    parquet.write_table(pyarrow.table({"text": [["a" * 10_000]] * 1000}), tmp_path / "nested.parquet")
    (tmp_path / "in.txt.gz").write_bytes(gzip.compress(b"a\n" * 3_000_000))
    for path in tmp_path.iterdir():
        with pytest.raises(UsageError, match="over 5,000,000 bytes"):
            read_table(path)


def test_labels_with_their_own_names(tmp_path):
    (path := tmp_path / "gold.csv").write_text("text,label\na,Slanted\nb,Fair\nc,No agreement")
    with pytest.raises(UsageError, match="'Slanted', 'Fair' mean with --labels"):
        read_labels(read_table(path), "label")
    table = read_table(File(path, labels={"slanted": "yes", "Fair": "no"}))
    assert read_labels(table, "label") == [True, False, None]


def test_a_command_takes_the_flags_and_says_what_it_read(cli, unchecked_swaps):
    Path("in.csv").write_text(f"7;{A}\n8;{B}")
    said = cli("augment", "in.csv", "--header-row", "none", "--delimiter", ";").stderr
    assert f"Read 2 rows from the column '2' of in.csv. The first text is \"{A}\"." in said
