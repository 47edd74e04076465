"""Tables from values that have types: JSON, flat or nested, spreadsheets, data frames and lists."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt, well_formed
from evenhand.corpus.limits import check_depth
from evenhand.corpus.table import Table, listed


class JsonNumber(float):
    """A number in JSON, which keeps its spelling: 1.10 may be an id."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


def _is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or pandas' NA or NaT, known by name to avoid importing pandas."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def cell(value: Any) -> str:
    match value:
        case str():
            return well_formed(value)
        case JsonNumber():
            return value.spelling
        case _ if _is_missing(value):
            return ""
        case float():
            return str(int(value) if value.is_integer() and abs(value) < 1e16 else value)
        case bool() | list() | tuple() | dict():
            return well_formed(json.dumps(value, ensure_ascii=False, default=cell))
        case datetime() if value.time() == time() and value.tzinfo is None:
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case bytes():
            return value.decode(errors="backslashreplace")
    return cell(value.tolist()) if hasattr(value, "tolist") else well_formed(str(value))


def table_of_rows(columns: Iterable[object], rows: Iterable[Sequence[object]], name: str) -> Table:
    names, cells, nested = list(map(cell, columns)), [], set()
    for number, row in enumerate(rows, 1):
        inside = {place for place, value in enumerate(row) if _is_nested(value)}
        if inside:
            check_depth(list(row), f"Row {number} of {name}")
            nested |= inside
        cells.append(list(map(cell, row)))
    return Table(names, cells, name, frozenset(names[place] for place in nested))


def _is_nested(value: object) -> bool:
    return isinstance(value, dict | list | tuple) or bool(getattr(value, "ndim", 0))


def table_of_records(entries: Iterable[object], name: str) -> Table:
    """Make a table from rows, each a mapping from column to value, or just a text."""
    records: list[Mapping[Any, object]] = []
    for number, entry in enumerate(entries, 1):
        is_blank = _is_missing(entry)
        if not (is_blank or isinstance(entry, str | Mapping)):
            raise UsageError(
                f"Row {number} of {name} is {excerpt(repr(entry))}, which is neither a text nor an object "
                'such as {"text": "..."}; make every row one of those.'
            )
        records.append(entry if isinstance(entry, Mapping) else {} if is_blank else {"text": entry})
    keys = list(dict.fromkeys(key for record in records for key in record)) or ["text"]
    return table_of_rows(keys, ([record.get(key) for key in keys] for record in records), name)


def table_of_columns(columns: Mapping[Any, Any], name: str) -> Table:
    """Make a table from columns, each a list or, as pandas writes JSON, a mapping from row to value."""
    values = [each.tolist() if hasattr(each, "tolist") else each for each in columns.values()]
    if values and all(isinstance(each, dict) for each in values):
        labels = dict.fromkeys(label for each in values for label in each)
        values = [[each.get(label) for label in labels] for each in values]
    if not all(isinstance(each, list | tuple) and len(each) == len(values[0]) for each in values):
        keys = excerpt(", ".join(map(str, columns)))
        raise UsageError(
            f"Cannot find the rows of {name}, whose keys are {keys}. Give a list of rows or lists of one "
            "length, or use --json-path to say which keys lead to the rows."
        )
    return table_of_rows(columns, zip(*values, strict=True), name)


def with_class_names(table: Table, names: Mapping[str, Sequence[str] | None]) -> Table:
    """Replace Hugging Face's class numbers by their names, since 0 may mean "Biased". -1 means no class."""
    for place, column in enumerate(table.columns):
        if classes := names.get(column):
            meanings = {"-1": ""} | {str(number): name for number, name in enumerate(classes)}
            for row in table.rows:
                row[place] = meanings.get(row[place], row[place])
    return table


def _table_of_frame(frame: Any) -> Table:
    """Make a table from a data frame. A named index, such as the ids, becomes a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(named)
    return table_of_rows(frame.columns, frame.itertuples(index=False, name=None), "the data frame")


def table_of_object(source: Any) -> Table:
    """Make a table from a data frame, a data set, an Arrow table, a mapping of columns, or any rows."""
    if hasattr(source, "itertuples"):
        return _table_of_frame(source)
    if hasattr(source, "notna"):  # A column of one.
        return table_of_records(source, "the column")
    if hasattr(source, "features") and hasattr(source, "with_format"):
        names = {name: getattr(kind, "names", None) for name, kind in (source.features or {}).items()}
        return with_class_names(table_of_records(source.with_format(None), "the data set"), names)
    if isinstance(source, Mapping):
        splits = [name for name, part in source.items() if hasattr(part, "features")]
        if splits:
            raise UsageError(f"The data set has splits: pass one of them, such as data[{splits[0]!r}].")
        return table_of_columns(source, "the mapping")
    for method in ("to_pylist", "to_dicts"):  # Arrow's and Polars' tables are not iterables of rows.
        if hasattr(source, method):
            return table_of_records(getattr(source, method)(), "the table")
    if isinstance(source, bytes) or not hasattr(source, "__iter__"):
        raise UsageError(
            f"Cannot read texts from an object of type {type(source).__name__}; give a path, a list of texts "
            "or a data frame."
        )
    return table_of_records(source, "the list of texts")


def rows_at(document: Any, path: str, name: str) -> list[dict[str, Any]]:
    """A row for each value at the path, through any lists, with the plain fields of what holds it."""
    check_depth(document, name)
    keys = [key for key in path.replace("[]", "").replace("[*]", "").split(".") if key not in ("", "$")]
    absent: dict[str, list[str]] = {}
    rows = list(_walk(document, keys, {}, absent))
    if not rows and absent:
        key, known = next(reversed(absent.items()))
        there = f"the keys there are {listed(known)}" if known else "there are only plain values there"
        raise UsageError(f"{name} has no {key!r} at that --json-path; {there}.")
    return rows


def _walk(
    value: Any, keys: Sequence[str], outer: dict[str, Any], absent: dict[str, list[str]]
) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for part in value:
            yield from _walk(part, keys, outer, absent)
    elif not keys:
        yield _merge_fields(outer, value if isinstance(value, dict) else {"text": value})
    elif isinstance(value, dict) and keys[0] in value:
        plain = {
            key: part for key, part in value.items() if key != keys[0] and not isinstance(part, dict | list)
        }
        yield from _walk(value[keys[0]], keys[1:], _merge_fields(outer, plain), absent)
    else:
        absent[keys[0]] = list(value) if isinstance(value, dict) else []


def _merge_fields(outer: dict[str, Any], inner: dict[str, Any]) -> dict[str, Any]:
    """Both sets of fields. An outer one that the inner also has is renamed."""
    return {f"outer_{key}" if key in inner else key: value for key, value in outer.items()} | inner
