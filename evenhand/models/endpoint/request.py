"""From a call to the bytes that are sent."""

import json

from evenhand.core.calls import Call
from evenhand.core.text import well_formed
from evenhand.models.endpoint.schema import Schema, response_format

_MOST_FORMATS = 256
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=dict).encode


class Encoder:
    """Writes the request bodies for one model."""

    def __init__(self, model: str, cap_field: str) -> None:
        self._model = model
        self._cap_field = cap_field
        self._formats: dict[int, tuple[Schema, str]] = {}

    def encode(self, call: Call) -> bytes:
        body = {**call.sampling, "model": self._model, "messages": call.messages}
        body.pop("max_tokens", None)
        body[self._cap_field] = call.max_tokens
        if call.tools:
            body["tools"] = call.tools
        text = _to_json(body)
        if call.schema is not None:
            text = f'{text[:-1]},"response_format":{self._format(call.schema)}}}'
        return well_formed(text).encode()

    def _format(self, schema: Schema) -> str:
        """An agent sends the same schema object with every call, so it is converted and encoded once."""
        if id(schema) not in self._formats:
            if len(self._formats) >= _MOST_FORMATS:
                self._formats.clear()
            # Holding the schema keeps its id from passing to another object.
            self._formats[id(schema)] = schema, _to_json(response_format(schema))
        return self._formats[id(schema)][1]
