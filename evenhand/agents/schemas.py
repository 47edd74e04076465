"""Pieces of JSON Schema, in the strict form that providers can hold a reply to."""

from collections.abc import Mapping
from typing import Any


def object_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def list_of(entry: Mapping[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": entry, "maxItems": most}
