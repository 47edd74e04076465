"""Rows from nested data, by a path of keys."""

from collections.abc import Iterator, Sequence
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.corpus.limits import check_depth
from evenhand.corpus.table import listed


def rows_at(document: Any, path: str, name: str) -> list[dict[str, Any]]:
    """A row for each value at the path, through any lists, with the plain fields of what holds it."""
    check_depth(document, name)
    keys = [key for key in path.replace("[]", "").replace("[*]", "").split(".") if key not in ("", "$")]
    absent: dict[str, list[str]] = {}
    if not (rows := list(_walk(document, keys, {}, absent))) and absent:
        key, known = next(reversed(absent.items()))
        raise UsageError(
            f"{name} has no {key!r} at that --json-path; the keys there are {listed(known) or 'none'}."
        )
    return rows


def _walk(
    value: Any, keys: Sequence[str], outer: dict[str, Any], absent: dict[str, list[str]]
) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for part in value:
            yield from _walk(part, keys, outer, absent)
    elif not keys:
        yield _joined(outer, value if isinstance(value, dict) else {"text": value})
    elif isinstance(value, dict) and keys[0] in value:
        plain = {
            key: part for key, part in value.items() if key != keys[0] and not isinstance(part, dict | list)
        }
        yield from _walk(value[keys[0]], keys[1:], _joined(outer, plain), absent)
    else:
        absent[keys[0]] = list(value) if isinstance(value, dict) else []


def _joined(outer: dict[str, Any], inner: dict[str, Any]) -> dict[str, Any]:
    """Both sets of fields. An outer one that the inner also has is renamed."""
    return {f"outer_{key}" if key in inner else key: value for key, value in outer.items()} | inner
