"""Tables in, by the file's suffix."""

import io
import json
import os
from collections.abc import Callable
from pathlib import Path

from evenhand.core.errors import UsageError
from evenhand.core.text import well_formed
from evenhand.corpus.delimited import read_delimited
from evenhand.corpus.files import read_text
from evenhand.corpus.table import Table

_UNSUPPORTED = frozenset({".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".zip", ".pdf", ".docx"})


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read JSON Lines, plain text with one text a line, or, under any other suffix, CSV or TSV."""
    file = Path(path)
    suffix = file.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise UsageError(f"Cannot read {suffix} files: save {file} as CSV, TSV, JSONL or plain text.")
    table = _READERS.get(suffix, read_delimited)(file)
    if not table.columns:
        raise UsageError(f"{file} is empty: give a file with one text a row.")
    return table


def _read_plain(path: Path) -> Table:
    return Table(["text"], [[line] for _, line in _filled_lines(path)], str(path))


def _read_jsonl(path: Path) -> Table:
    records = [_record(line, number, path) for number, line in _filled_lines(path)]
    keys = list(dict.fromkeys(key for record in records for key in record))
    rows = [[_cell(record.get(key)) for key in keys] for record in records]
    return Table([well_formed(key) for key in keys], rows, str(path))


def _filled_lines(path: Path) -> list[tuple[int, str]]:
    # `str.splitlines` would also break at form feeds and Unicode separators, inside a text.
    lines = io.StringIO(read_text(path), newline=None)
    return [(number, line.removesuffix("\n")) for number, line in enumerate(lines, 1) if line.strip()]


def _record(line: str, number: int, path: Path) -> dict[str, object]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise UsageError(
            f'Line {number} of {path} is not a JSON object: write one a line, such as {{"text": "..."}}.'
        )
    return record


def _cell(value: object) -> str:
    if value is None:
        return ""
    return well_formed(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


_READERS: dict[str, Callable[[Path], Table]] = {
    ".txt": _read_plain,
    ".jsonl": _read_jsonl,
    ".ndjson": _read_jsonl,
}
