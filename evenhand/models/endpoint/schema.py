"""Turning pydantic's JSON Schema into the subset that strict mode takes, on OpenAI and on Azure."""

import re
from collections.abc import Mapping
from typing import Any

Schema = Mapping[str, Any]


class _OpenEnded(Exception):
    """The schema allows what strict mode cannot express, such as a dict with any keys."""


def response_format(schema: Schema) -> dict[str, Any]:
    """Ask for a reply that follows the schema: strictly where that is possible, else as a hint."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", schema.get("title") or "reply")[:64]
    try:
        wanted = {"strict": True, "schema": _strict_root(schema)}
    except _OpenEnded:
        wanted = {"strict": False, "schema": dict(schema)}
    return {"type": "json_schema", "json_schema": {"name": name, **wanted}}


def _strict_root(schema: Schema) -> dict[str, Any]:
    definitions = schema.get("$defs", {})
    # A recursive model's root is a reference to its own definition.
    root = definitions.get(schema.get("$ref", "").removeprefix("#/$defs/"), schema)
    if root.get("type") != "object":
        raise _OpenEnded
    return _strict(root) | ({"$defs": _each_strict(definitions)} if definitions else {})


def _strict(schema: Schema) -> dict[str, Any]:
    """Keep the shape, and drop the bounds, patterns and defaults, which the agent checks anyway."""
    if not isinstance(schema, Mapping):
        raise _OpenEnded
    kept = {key: schema[key] for key in ("type", "description", "enum") if key in schema}
    if "$ref" in schema:
        reference = {"$ref": schema["$ref"]}  # may have no siblings
        return kept | {"anyOf": [reference]} if kept else reference
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return kept | {"anyOf": [_strict(option) for option in options]}
    if "const" in schema:
        return kept | {"enum": [schema["const"]]}
    if "properties" in schema:
        properties = _each_strict(schema["properties"])
        return kept | {"properties": properties, "required": list(properties), "additionalProperties": False}
    if "items" in schema:
        return kept | {"items": _strict(schema["items"])}
    if "enum" not in schema and schema.get("type") in (None, "object", "array"):
        raise _OpenEnded
    return kept


def _each_strict(schemas: Mapping[str, Schema]) -> dict[str, Any]:
    return {name: _strict(schema) for name, schema in schemas.items()}
