"""JSON, xlsx, Parquet, stdin and Python's own tables, in and out."""

import io
import json
import zipfile
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from evenhand import UsageError, annotate_sync
from evenhand.cli import app
from evenhand.corpus import Corpus, convert, limits, read_table, write_table
from evenhand.corpus.labels import read_examples
from evenhand.corpus.loading import load_corpus
from evenhand.testing import FakeProvider, PlantedOrder, ScriptedModel

COLUMNS, ROWS = ["id", "text"], [["007", "NA"], ["2", ""], ["3", "null, again"]]
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(ROWS, columns=COLUMNS)


def contents(source):
    table = read_table(source)
    return table.columns, table.rows


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
@pytest.mark.parametrize(
    "written",
    [
        json.dumps(RECORDS, indent=2),
        json.dumps({"version": 1, "rows": RECORDS}),
        "\n\n".join(map(json.dumps, RECORDS)),
        json.dumps(FRAME.to_dict("list")),
        *(FRAME.to_json(orient=orient) for orient in ("columns", "split")),
    ],
)
def test_json_in_its_usual_shapes(tmp_path, written, suffix):
    (path := tmp_path / f"in{suffix}").write_text(written)
    assert contents(path) == (COLUMNS, ROWS)


@pytest.mark.parametrize(
    "written", ["```csv\nid,text,label\n1,a,1E+00\n```\n", "About,,Codes\nid,text,label\n1,a,1.00"]
)
def test_a_fence_a_second_header_and_a_spreadsheets_numbers(tmp_path, written):
    (path := tmp_path / "in.csv").write_text(written)
    assert read_examples(path, "text")[0] == {"a": True} and len(read_table(path).rows) == 1


def test_json_values_keep_their_spelling(tmp_path):
    (path := tmp_path / "in.jsonl").write_text(
        '{"id": 1.10, "text": "a", "label": true, "tags": ["é"], "n": null}'
    )
    assert read_table(path).rows == [["1.10", "a", "true", '["é"]', ""]]


def test_a_workbook_with_a_title_typed_cells_and_notes_on_the_first_sheet(tmp_path):
    with xlsxwriter.Workbook(
        path := tmp_path / "misnamed.csv", {"default_date_format": "yyyy-mm-dd"}
    ) as book:
        book.add_worksheet().write_column("A1", ["A note"] * 9)
        sheet = book.add_worksheet()
        for place, row in {
            "B2": ["Survey"],
            "B4": ["id", "Text", "day"],
            "B5": [7, "007", datetime(2024, 2, 1)],
            "B7": [2.5],
        }.items():
            sheet.write_row(place, row)
    assert contents(path) == (["id", "Text", "day"], [["7", "007", "2024-02-01"], ["2.5", "", ""]])


def test_tables_from_python(tmp_path):
    import datasets
    import pyarrow

    FRAME.to_parquet(path := tmp_path / "in.parquet")
    data = datasets.Dataset.from_list(RECORDS)
    for source in (
        path,
        FRAME,
        FRAME.replace("", None).convert_dtypes(),
        RECORDS,
        FRAME.to_dict("list"),
        data,
        pyarrow.table(FRAME),
    ):
        assert contents(source) == (COLUMNS, ROWS)
    for source in (["a", None], pd.Series(["a", pd.NA]), iter(["a", float("nan")])):
        assert contents(source) == (["text"], [["a"], [""]])
    with pytest.raises(UsageError, match=r"data\['train'\]"):
        read_table(datasets.DatasetDict(train=data))


@pytest.mark.parametrize("shape", ["{}", "text\n{}", "n,body\n1,{}", '{{"text": "{}"}}'])
def test_stdin(tmp_path, monkeypatch, shape):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(shape.format("It is a fine day.").encode())))
    assert Corpus.load("-").texts == Corpus.load("-").texts == ["It is a fine day."]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.jsonl", b'{"text": "a"}\n{"text": "b"', "Line 2 .* not JSON"),
        ("in.json", b'{"a": [1], "b": [1, 2]}', "keys are a, b"),
        ("in.jsonl", b'{"text": "a"}\n{"text": ' + b"[" * 60 + b"]" * 60 + b"}", "Row 2 .* nested"),
        ("in.jsonl", b'{"text": "a"}\n' + b"[" * 100_000, "line 2 .* nested"),
        ("in.txt", b"fine\n" + b"a" * 1_000_001, "Row 2 .* 1,000,001 characters"),
        ("in.xlsx", b"text\nnot a workbook", "does not open as a spreadsheet"),
        ("in.parquet", b"PAR1 cut short", "not a whole Parquet"),
        ("in.csv", b"The first of two sentences.\nThe second one.", "no header"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=message):
        load_corpus(tmp_path / name, None)


def test_the_limit_on_size_holds_for_what_a_file_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    (tmp_path / "in.txt").write_text("a" * 10_001)
    with zipfile.ZipFile(tmp_path / "in.xlsx", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.write(tmp_path / "in.txt")
    for path in tmp_path.iterdir():
        with pytest.raises(UsageError, match="over 10,000 bytes"):
            read_table(path)


TEXTS = st.builds(
    str.__add__, st.sampled_from(["", "=", "+", "-", "@", "'", "{=", "http://"]), st.text(max_size=12)
)


@pytest.mark.parametrize("format", ["csv", "jsonl", "xlsx", "parquet"])
@settings(derandomize=True, max_examples=40, deadline=None)
@given(texts=st.lists(TEXTS, min_size=1, max_size=5))
def test_our_files_read_back_to_the_original_text(tmp_path_factory, format, texts):
    rows = [[f"0{number}", text] for number, text in enumerate(texts)]
    write_table(path := tmp_path_factory.getbasetemp() / "round.csv", COLUMNS, rows)
    assert contents([path, *convert([path], format)][-1]) == (COLUMNS, rows)


def test_results_in_other_formats(tmp_path):
    planted = PlantedOrder({text: len(text) for text in ["=1+1", "@SUM(A1)", "-2+3 is it", "+ one more"]})
    frame = pd.DataFrame({"text": [*planted.texts, None], "end": ["007"] * 5})
    for format in ("xlsx", "parquet"):
        annotation = annotate_sync(
            frame, "political", model=ScriptedModel(planted), out=tmp_path, format=format, progress=False
        )
    with zipfile.ZipFile(tmp_path / "scores.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml") and b"=1+1" in book.read(
            "xl/sharedStrings.xml"
        )
    written = pd.read_parquet(annotation.files[-1])
    assert (
        written["bias_score"].dtype == float
        and written["is_biased"].isna().sum() == 1
        and written["end"][0] == "007"
    )
    annotate_sync(frame[:4], "political", model=ScriptedModel(planted), out=tmp_path, progress=False)
    assert not (tmp_path / "scores.xlsx").exists() and list(tmp_path.glob("earlier/*/scores.xlsx"))


def test_a_text_too_long_for_xlsx_is_not_cut(tmp_path):
    write_table(path := tmp_path / "out.csv", ["text"], [["a"], ["b" * 40_000]])
    with pytest.raises(UsageError, match="Row 2 does not fit"):
        convert([path], "xlsx")
    assert list(tmp_path.iterdir()) == [path]


def test_from_stdin_to_jsonl_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with FakeProvider(planted := PlantedOrder.normal(6)) as provider:
        command = f"annotate - --bias race --format jsonl --model m --base-url {provider.url}"
        assert CliRunner().invoke(app, command, input="\n".join(planted.texts)).exit_code == 0
    records = list(map(json.loads, Path("runs/stdin/scores.jsonl").read_text().splitlines()))
    assert [record["text"] for record in records] == planted.texts and isinstance(
        records[0]["is_biased"], bool
    )
