"""From a call to the bytes that are sent."""

import json

from evenhand.core.calls import CAP_SETTINGS, Call
from evenhand.core.text import well_formed
from evenhand.models.endpoint.adapting import Dialect
from evenhand.models.endpoint.schema import Schema, response_format
from evenhand.models.system_role import without_system_role

_MOST_FORMATS = 256
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=dict).encode


class RequestEncoder:
    """Writes the request bodies for one model."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._formats: dict[int, tuple[Schema, str]] = {}

    def encode(self, call: Call, dialect: Dialect) -> bytes:
        messages = call.messages if dialect.system_role else without_system_role(call.messages)
        body = {**call.sampling, "model": self._model, "messages": messages}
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
