"""The JSON that the transcript stores, and the digests made from it."""

import hashlib
import json
import math
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(serialize_as_any=True)  # Or a nested subclass would lose its own fields.
    if isinstance(value, set | frozenset):
        return sorted(value, key=encode)  # A set's own order changes from process to process.
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return value.tolist()
    return to_jsonable_python(value)


_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain, check_circular=False)


def encode(value: Any) -> str:
    """ASCII-only JSON, in which NULs and lone surrogates survive SQLite."""
    try:
        return _ENCODER.encode(value)
    except (TypeError, ValueError):  # NaN, or keys that are not strings
        return _ENCODER.encode(_json_safe(value))


def _json_safe(value: Any) -> Any:
    match value:
        case float() if not math.isfinite(value):
            return str(value)
        case None | str() | int() | float():
            return value
        case dict():
            return {
                key if isinstance(key, str) else encode(key).strip('"'): _json_safe(part)
                for key, part in value.items()
            }
        case list() | tuple():
            return list(map(_json_safe, value))
    return _json_safe(_plain(value))


def digest(*parts: str | int) -> str:
    """A short name for some content. 96 bits do not collide in any transcript that fits on a disk."""
    joined = "\0".join(map(str, parts))
    return hashlib.sha256(joined.encode(errors="surrogatepass")).hexdigest()[:24]
