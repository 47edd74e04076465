"""Reading a user's table, from a file of any supported format or from a Python object."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.corpus.delimited import read_delimited
from evenhand.corpus.files import STDIN, File, decode, filled_lines, read_bytes
from evenhand.corpus.headers import has_header
from evenhand.corpus.jsons import read_json
from evenhand.corpus.limits import check_size
from evenhand.corpus.parquet import read_parquet
from evenhand.corpus.records import table_of_object
from evenhand.corpus.table import Table
from evenhand.corpus.workbooks import read_workbook

Source = str | os.PathLike[str] | Iterable[Any]
"""A path or a `File`, "-" for stdin, a list of texts or dicts, a data frame, or a Hugging Face data set."""

_FENCED = re.compile(r"```\w*\r?\n(.*\n)```\s*", re.DOTALL)
"""A Markdown code fence around the whole file, as chat models write it."""
_UNSUPPORTED = frozenset({".zip", ".tar", ".bz2", ".xz", ".zst", ".pdf", ".doc", ".docx", ".rtf", ".numbers"})
_FLAGS = {
    "a folder": {"encoding"},
    "Parquet": {"json_path"},
    "a spreadsheet": {"sheet", "header_row"},
    "JSON": {"encoding", "json_path"},
    "delimited text": {"encoding", "delimiter", "header_row"},
}
"""The options that each kind of file has a use for."""


def read_table(source: Source) -> Table:
    """Read a table. A file's format is told by its first bytes, then its suffix; by default, CSV or TSV."""
    if not isinstance(source, str | os.PathLike):
        return table_of_object(source)
    file, name = source if isinstance(source, File) else File(source), name_of(source)
    try:
        kind, table = _read_file(file, name)
    except MemoryError:
        raise UsageError(f"{name} does not fit in the free memory; split it into smaller files.") from None
    for option in sorted(set().union(*_FLAGS.values()) - _FLAGS[kind]):
        if getattr(file, option) is not None:
            raise UsageError(
                f"{name} is {kind}, which has no use for --{option.replace('_', '-')}; leave it out."
            )
    if not table.columns:
        raise UsageError(f"{name} is empty: give a file with one text a row.")
    return replace(table, labels=file.labels)


def _read_file(file: File, name: str) -> tuple[str, Table]:
    path = Path(file)
    if path != STDIN and path.is_dir():
        return "a folder", _read_folder(path, file.encoding)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _UNSUPPORTED:
        raise UsageError(
            f"Cannot read {suffix} files: save {path} as CSV, JSONL, xlsx, Parquet or plain text."
        )
    data = read_bytes(path)
    if data.startswith(b"PAR1") or suffix == ".parquet":
        return "Parquet", read_parquet(data, file.json_path, name)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or suffix == ".xlsx":
        return "a spreadsheet", read_workbook(data, file, name)
    text = decode(data, name, file.encoding)
    del data
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    is_lines = (path == STDIN or suffix == ".txt") and not (file.delimiter or file.header_row)
    begins_as_json = is_lines and "".join(text[:200].split()).startswith(('{"', "[{", '["'))
    if suffix in (".json", ".jsonl", ".ndjson") or begins_as_json:
        return "JSON", read_json(text, file.json_path, name)
    # Excel saves tables as .txt too, but that suffix is a reason to ask for more evidence.
    if is_lines and (file.header_row == 0 or not has_header(text, any_names=path == STDIN)):
        return "delimited text", Table(["text"], [[line] for _, line in filled_lines(text)], name)
    return "delimited text", read_delimited(text, file, name)


def _read_folder(folder: Path, encoding: str | None) -> Table:
    """A row for each .txt or .md file in a folder or below it, hidden ones aside."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in (".txt", ".md"))
    names = sorted(path for path in found if (folder / path).is_file() and "/." not in f"/{path.as_posix()}")
    if not names:
        raise UsageError(f"The folder {folder} holds no .txt or .md file: give one that does, or a file.")
    check_size(sum((folder / path).stat().st_size for path in names), str(folder))
    texts = (decode(read_bytes(folder / path), str(folder / path), encoding) for path in names)
    rows = [
        [path.as_posix(), re.sub(r"\r\n?", "\n", text).strip()]
        for path, text in zip(names, texts, strict=True)
    ]
    return Table(["file", "text"], rows, str(folder))


def name_of(source: Source) -> str:
    if not isinstance(source, str | os.PathLike):
        return "texts"
    return "stdin" if Path(source) == STDIN else str(source)
