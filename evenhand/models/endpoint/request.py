"""From a call to the bytes that are sent, changed to suit a server that rejects part of them.

A reply's JSON Schema is turned into the subset that strict mode takes, on OpenAI and on Azure.
"""

import json
import re
from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any

from evenhand.core.calls import CAP_SETTINGS, Call
from evenhand.core.text import well_formed
from evenhand.models.endpoint import providers
from evenhand.models.endpoint.response import parse_body
from evenhand.models.system_role import without_system_role

_FORMATS = ("json_schema", "json_object", None)
_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_MOST_FORMATS = 256
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=dict).encode
Schema = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Dialect:
    """The form of request that a server takes, as far as is known."""

    cap_field: str
    cap_swapped: bool = False
    reply_format: str | None = _FORMATS[0]
    dropped: frozenset[str] = frozenset()
    system_role: bool = True
    reasons_with_tools: bool = True
    dropped_from_turns: frozenset[str] = frozenset()

    def rules_out_tools(self, call: Call, complaint: str) -> bool:
        """Whether the complaint leaves no way to offer this model tools through chat completions."""
        if not call.tools:
            return False
        complaint = complaint.lower()
        if not self.reasons_with_tools and providers.ABOUT_EFFORT.search(complaint):
            return True
        return bool(providers.RESPONSES_API.search(complaint)) and not providers.ABOUT_EFFORT.search(
            complaint
        )

    def adapted(self, call: Call, complaint: str) -> "tuple[Dialect, str] | None":
        """A dialect that avoids the server's complaint, and a description of the change; or None."""
        complaint = complaint.lower()
        if self.system_role and providers.NO_SYSTEM_ROLE.search(complaint):
            return replace(self, system_role=False), "putting the instructions in the first user turn"
        if call.tools and providers.TOOLS_WITH_REASONING.search(complaint):
            # Leaving the setting out would not help, since the model reasons by default.
            change = "setting reasoning_effort to none in calls with tools"
            return (replace(self, reasons_with_tools=False), change) if self.reasons_with_tools else None
        if providers.UNWANTED.search(complaint):
            if not self.cap_swapped and _letters(self.cap_field) in _letters(complaint):
                other = _OTHER_CAP[self.cap_field]
                change = f"sending {other} instead of {self.cap_field}"
                return replace(self, cap_field=other, cap_swapped=True), change
            if setting := self._setting_named(call, complaint):
                return replace(self, dropped=self.dropped | {setting}), f"leaving out {setting}"
            if name := _first_named(_added_fields(call) - self.dropped_from_turns, complaint):
                dropped = self.dropped_from_turns | {name}
                return replace(self, dropped_from_turns=dropped), f"leaving {name} out of earlier turns"
        if call.schema is not None and self.reply_format and providers.ABOUT_FORMAT.search(complaint):
            simpler = _FORMATS[_FORMATS.index(self.reply_format) + 1]
            change = f"asking for {simpler or 'plain text'} instead of {self.reply_format}"
            return replace(self, reply_format=simpler), change
        return None

    def _setting_named(self, call: Call, complaint: str) -> str | None:
        return _first_named(call.sampling.keys() - self.dropped - set(CAP_SETTINGS), complaint)


def _first_named(names: Set[str], complaint: str) -> str | None:
    """The first name in the complaint, in any spelling, since it may go on to mention others."""
    by_letters = {_letters(name): name for name in names}
    words = re.findall(r"[\w-]+", complaint)
    aliases = [providers.SETTING_ALIASES.get(word, "") for word in words]
    return next(filter(None, (by_letters.get(_letters(word)) for word in (*words, *aliases))), None)


def _letters(name: str) -> str:
    """What `top_p`, `topP` and `top-p` have in common."""
    return name.lower().replace("_", "").replace("-", "")


def _added_fields(call: Call) -> set[str]:
    """The fields that a server put in its turns that called tools, which it may not take back."""
    fields = {name for turn in call.messages if turn.get("tool_calls") for name in turn}
    return fields - {"role", "content", "tool_calls"}


def _sendable(turn: Mapping[str, Any], dialect: Dialect) -> Mapping[str, Any]:
    """A turn whose tool calls have a JSON object for arguments, since some servers parse them again."""
    if not turn.get("tool_calls"):
        return turn
    kept = {name: value for name, value in turn.items() if name not in dialect.dropped_from_turns}
    return kept | {"tool_calls": [_with_valid_arguments(each) for each in turn["tool_calls"]]}


def _with_valid_arguments(tool_call: Mapping[str, Any]) -> Mapping[str, Any]:
    function = tool_call.get("function")
    if not isinstance(function, Mapping):
        return tool_call
    arguments = function.get("arguments")
    if isinstance(arguments, str) and isinstance(parse_body(arguments.encode(errors="replace")), dict):
        return tool_call
    valid = _to_json(arguments) if isinstance(arguments, Mapping) else "{}"
    return {**tool_call, "function": {**function, "arguments": valid}}


class RequestEncoder:
    """Writes the request bodies for one model."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._formats: dict[int, tuple[Schema, str]] = {}

    def encode(self, call: Call, dialect: Dialect) -> bytes:
        messages = call.messages if dialect.system_role else without_system_role(call.messages)
        body = {
            **call.sampling,
            "model": self._model,
            "messages": [_sendable(turn, dialect) for turn in messages],
        }
        for setting in (*CAP_SETTINGS, *dialect.dropped):
            body.pop(setting, None)
        body[dialect.cap_field] = call.max_tokens
        if call.schema is not None and dialect.reply_format == "json_object":
            body["response_format"] = {"type": "json_object"}
        if call.tools:
            body["tools"] = call.tools
            if not dialect.reasons_with_tools:
                body["reasoning_effort"] = "none"
        text = _to_json(body)
        if call.schema is not None and dialect.reply_format == "json_schema":
            text = f'{text[:-1]},"response_format":{self._format(call.schema)}}}'
        return well_formed(text).encode()

    def _format(self, schema: Schema) -> str:
        """The encoded response format, cached because an agent sends the same schema with every call."""
        if id(schema) not in self._formats:
            if len(self._formats) >= _MOST_FORMATS:
                self._formats.clear()
            # Holding the schema keeps its id from passing to another object.
            self._formats[id(schema)] = schema, _to_json(response_format(schema))
        return self._formats[id(schema)][1]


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
