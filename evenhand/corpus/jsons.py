"""Reading tables from JSON and JSON Lines."""

import json
import re
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.corpus import label_studio
from evenhand.corpus.files import filled_lines
from evenhand.corpus.headers import has_text_column_name
from evenhand.corpus.limits import too_deep
from evenhand.corpus.records import JsonNumber, rows_at, table_of_columns, table_of_records, table_of_rows
from evenhand.corpus.table import Table, folded

_DECODER = json.JSONDecoder(parse_float=JsonNumber, strict=False)


def read_json(text: str, path: str | None, name: str) -> Table:
    """Read one JSON document or one value a line, whichever it is: the two suffixes are often mixed up."""
    text = text.rstrip()
    if not text:
        return Table([], [], name)
    lines = filled_lines(text)
    if len(lines) > 1 and _is_complete_json(lines[0][1]):
        document: Any = [_parse(line, name, number) for number, line in lines]
    else:
        document = _parse(text, name, 1)
    return (
        table_of_records(rows_at(document, path, name), name) if path else _table_of_document(document, name)
    )


def _is_complete_json(line: str) -> bool:
    try:
        _DECODER.raw_decode(line.strip())
    except (ValueError, RecursionError):
        return False
    return True


def _parse(text: str, name: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise too_deep(f"The value at line {line} of {name}") from None
    except ValueError as error:
        line += getattr(error, "lineno", 1) - 1
        # The library ends some of its messages with "at", and leaves out the place.
        problem = re.sub(r"( starting)? at$", "", getattr(error, "msg", "a number is too long"))
        raise UsageError(
            f"Line {line} of {name} is not JSON ({problem}): correct it, or export the file again. It should "
            'hold a list of objects such as {"text": "..."}, or one on each line, and nothing else.'
        ) from None


def _table_of_document(document: Any, name: str) -> Table:
    if label_studio.is_export(document):
        return label_studio.table_of_tasks(document, name)
    if not isinstance(document, dict):
        return table_of_records(document if isinstance(document, list) else [document], name)
    columns, rows = document.get("columns"), document.get("data")
    if (
        isinstance(columns, list)
        and isinstance(rows, list)
        and _all_are(list, rows)
        and all(len(row) == len(columns) for row in rows)
    ):
        return table_of_rows(columns, rows, name)
    lists = [value for value in document.values() if isinstance(value, list) and _all_are(dict, value)]
    if len(lists) == 1:  # Such as {"meta": ..., "data": [...]}.
        return table_of_records(lists[0], name)
    values = list(document.values())
    if (
        _all_are(dict, values) and not has_text_column_name(document) and has_text_column_name(values[0])
    ):  # Rows under ids.
        key = "index" if "id" in map(folded, values[0]) else "id"
        return table_of_records(({key: label} | row for label, row in document.items()), name)
    if _all_are(str, values) and all(map(str.isdigit, document)):  # One column, as pandas writes it.
        return table_of_records(values, name)
    named = [
        value for key, value in document.items() if isinstance(value, list) and has_text_column_name([key])
    ]
    # Such as {"source": ..., "sentences": [...]}, but not one row that has a text and its sentences.
    if len(named) == 1 == sum(has_text_column_name([key]) for key in document) and not _all_are(list, values):
        return table_of_records(named[0], name)
    if any(isinstance(value, str) for value in values):
        return table_of_records([document], name)
    return table_of_columns(document, name)


def _all_are(kind: type, values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)
