"""Reading a user's table, from a file of any supported format or from a Python object."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.corpus.delimited import read_delimited
from evenhand.corpus.documents import (
    DOCUMENTS,
    OTHER_DOCUMENTS,
    read_document,
    read_folder,
    table_of_documents,
)
from evenhand.corpus.files import STDIN, File, decode, filled_lines, read_bytes, without_fence
from evenhand.corpus.headers import has_header
from evenhand.corpus.jsons import read_json
from evenhand.corpus.markup import has_elements_across_lines, is_page
from evenhand.corpus.parquet import read_parquet
from evenhand.corpus.prose import is_program_or_data
from evenhand.corpus.records import table_of_object
from evenhand.corpus.table import Table
from evenhand.corpus.workbooks import read_workbook
from evenhand.corpus.wrapping import broken_lines

Source = str | os.PathLike[str] | Iterable[Any]
"""A path or a `File`, "-" for stdin, a list of texts or dicts, a data frame, or a Hugging Face data set."""

_ARCHIVES = (".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar")
_TABLES = (".csv", ".tsv", ".tab", ".psv", ".dat")
_FLAGS = {
    "a folder": {"encoding"},
    "a document": {"encoding"},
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
        return "a folder", read_folder(path, file)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _ARCHIVES:
        raise UsageError(
            f"Cannot read {suffix} files; unpack {path}, and give the file or folder that it holds."
        )
    if suffix in OTHER_DOCUMENTS:
        raise UsageError(f"Cannot read {suffix} files; save {path} as .docx or as plain text.")
    if suffix == ".numbers":
        raise UsageError(f"Cannot read {suffix} files; export {path} as xlsx or CSV.")
    data = read_bytes(path)
    if suffix in DOCUMENTS and suffix != ".txt" and not (file.delimiter or file.header_row is not None):
        text = read_document(data, suffix, file, name)
        return "a document", table_of_documents([path.name], [text], file, name)
    if data.startswith(b"PAR1") or suffix == ".parquet":
        return "Parquet", read_parquet(data, file.json_path, name)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or suffix == ".xlsx":
        return "a spreadsheet", read_workbook(data, file, name)
    text = decode(data, name, file.encoding)
    del data
    return _read_text(text, suffix, file, name)


def _read_text(text: str, suffix: str, file: File, name: str) -> tuple[str, Table]:
    is_stdin = Path(file) == STDIN
    is_unsaid = not (file.delimiter or file.header_row)
    text = without_fence(text)
    is_lines = (is_stdin or suffix == ".txt") and is_unsaid
    begins_as_json = is_lines and "".join(text[:200].split()).startswith(('{"', "[{", '["'))
    if suffix in (".json", ".jsonl", ".ndjson") or begins_as_json:
        return "JSON", read_json(text, file.json_path, name)
    may_be_no_table = is_unsaid and suffix not in _TABLES and not has_header(text, any_names=False)
    if file.unit != "lines" and (is_page(text) or (may_be_no_table and _is_one_document(text, file, name))):
        return "a document", table_of_documents([Path(name).name], [text], file, name)
    # Excel saves tables as .txt too, but that suffix is a reason to ask for more evidence.
    is_lines = is_lines and (file.header_row == 0 or not has_header(text, any_names=is_stdin))
    # A program's commas divide no columns. As lines, it is refused for what it is.
    if is_lines or (may_be_no_table and is_program_or_data(text)):
        return "delimited text", Table(["text"], [[line] for _, line in filled_lines(text)], name)
    return "delimited text", read_delimited(text, file, name)


def _is_one_document(text: str, file: File, name: str) -> bool:
    """Whether a file's lines are parts of one text. Wrapped prose is read only when it will be split."""
    if has_elements_across_lines(text):
        return True
    broken = broken_lines(text)
    if file.unit == "documents" or len(broken) < 2:
        return bool(broken)
    number = len(re.findall(r"\r\n?|\n", text[: broken[0].start])) + 1
    raise UsageError(
        f"The lines of {name} look wrapped: line {number} stops in the middle of a sentence, after "
        f"{' '.join(broken[0].text.split()[-4:])!r}. To join the lines and score each sentence, use "
        "`annotate --split sentences`. To take the whole file as one text, in any command, put it in a "
        "folder and give the folder. If each line really is a text, pass --as-is."
    )


def name_of(source: Source) -> str:
    if not isinstance(source, str | os.PathLike):
        return "texts"
    return "stdin" if Path(source) == STDIN else str(source)
