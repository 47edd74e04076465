"""Reading a user's table, from a file of any supported format or from a Python object."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.corpus.binary import read_parquet, read_workbook
from evenhand.corpus.delimited import read_delimited
from evenhand.corpus.files import STDIN, decode, filled_lines, read_bytes
from evenhand.corpus.jsons import read_json
from evenhand.corpus.layout import has_usual_header, may_have_header
from evenhand.corpus.records import table_of_object
from evenhand.corpus.table import Table

Source = str | os.PathLike[str] | Iterable[Any]
"""The path of a file, "-" for stdin, a list of texts or dicts, a data frame, or a Hugging Face data set."""

_FENCED = re.compile(r"```\w*\r?\n(.*\n)```\s*", re.DOTALL)
"""As a chat model hands a file over."""
_UNSUPPORTED = frozenset({".gz", ".zip", ".bz2", ".xz", ".zst", ".pdf", ".doc", ".docx", ".rtf", ".numbers"})


def read_table(source: Source) -> Table:
    """Read a table. A file's format is told by its first bytes, then its suffix; by default, CSV or TSV."""
    if not isinstance(source, str | os.PathLike):
        return table_of_object(source)
    path = Path(source)
    if (suffix := path.suffix.lower()) in _UNSUPPORTED:
        raise UsageError(
            f"Cannot read {suffix} files: save {path} as CSV, JSONL, xlsx, Parquet or plain text."
        )
    data, name = read_bytes(path), name_of(source)
    if data.startswith(b"PAR1") or suffix == ".parquet":
        table = read_parquet(data, name)
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or suffix == ".xlsx":
        table = read_workbook(data, name)
    else:
        text = decode(data, name)
        text = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
        table = _reader(text, path)(text, name)
    if not table.columns:
        raise UsageError(f"{name} is empty: give a file with one text a row.")
    return table


def name_of(source: Source) -> str:
    if not isinstance(source, str | os.PathLike):
        return "texts"
    return "stdin" if Path(source) == STDIN else str(source)


def _reader(text: str, path: Path) -> Callable[[str, str], Table]:
    suffix = path.suffix.lower()
    if path != STDIN and suffix != ".txt":
        return read_json if suffix in (".json", ".jsonl", ".ndjson") else read_delimited
    if "".join(text[:200].split()).startswith(('{"', "[{", '["')):
        return read_json
    # Excel saves tables as .txt too, but that suffix is a reason to ask for more evidence.
    is_table = may_have_header if path == STDIN else has_usual_header
    return read_delimited if is_table(text) else _read_plain


def _read_plain(text: str, name: str) -> Table:
    return Table(["text"], [[line] for _, line in filled_lines(text)], name)
