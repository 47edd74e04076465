"""How a model's reply is asked for and read: its schema, its form, and the parsing of what was written."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, PydanticUserError, ValidationError, create_model

from evenhand.core.errors import UsageError
from evenhand.core.text import well_formed


def object_of(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def list_of(entry: Mapping[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": entry, "maxItems": most}


ModelT = TypeVar("ModelT", bound=BaseModel)
_DECODER = json.JSONDecoder(strict=False)  # Models put raw line breaks in strings.


class Complaint(Exception):
    """What is wrong with a reply, in words that the model can act on."""


def parse_reply(text: str, kind: type[ModelT]) -> ModelT:
    """The last JSON object in `text` that fits `kind`. Thoughts, fences and prose are passed over."""
    problem = None
    for candidate in reversed(_objects(text)):
        try:
            return kind.model_validate_json(well_formed(json.dumps(candidate, ensure_ascii=False)))
        except ValidationError as error:
            problem = problem or "; ".join(
                f"{'.'.join(map(str, detail['loc'])) or 'reply'}: {detail['msg']}"
                for detail in error.errors()
            )
    raise Complaint(problem or "it holds no complete JSON object")


def prose_of(text: str) -> list[str]:
    """The strings of a reply's last JSON object or, if it has none, all that follows any thinking."""
    if objects := _objects(text):
        return [value for value in objects[-1].values() if isinstance(value, str)]
    return [said] if (said := after_thinking(text)) else []


def after_thinking(text: str) -> str:
    """What follows a reply's `<think>` block. Nothing, if the block never ends."""
    is_unfinished = text.lstrip().startswith("<think>") and "</think>" not in text
    return "" if is_unfinished else text.rpartition("</think>")[2].strip()


def _objects(text: str) -> list[dict[str, Any]]:
    """The top-level JSON objects that come after any thinking. Tags inside their strings are just text."""
    found: list[dict[str, Any]] = []
    position, thinking = 0, text.lstrip().startswith("<think>")
    while True:
        brace = text.find("{", position)
        if "</think>" in text[position : brace if brace >= 0 else None]:  # The opening tag may be missing.
            found, thinking = [], False
        if brace < 0:
            return [] if thinking else found
        try:
            value, position = _DECODER.raw_decode(text, brace)
            found.append(value)
        except (ValueError, RecursionError):
            position = brace + 1


class ReplyFormat:
    """How a type of reply is asked for and read. Any but a pydantic model goes in an object, as `value`."""

    def __init__(self, kind: Any) -> None:
        self.is_text = kind is str
        self._is_wrapped = not (isinstance(kind, type) and issubclass(kind, BaseModel))
        try:
            self._model = create_model("Reply", value=(kind, ...)) if self._is_wrapped else kind
            self.schema: dict[str, Any] = {} if self.is_text else self._model.model_json_schema()
        except PydanticUserError as error:
            raise UsageError(
                f"A model cannot write a {kind}; use str or a type that pydantic knows."
            ) from error
        self._shape = json.dumps(_without_titles(self.schema), separators=(",", ":"), ensure_ascii=False)

    def request(self, *, with_schema: bool) -> str:
        """The end of a system prompt, which says how to reply."""
        if self.is_text:
            return ""
        if not with_schema:
            return " Reply with one JSON object."
        return f"\n\nReply with one JSON object that fits this schema: {self._shape}"

    def read(self, written: str) -> Any:
        if not self.is_text:
            reply: Any = parse_reply(written, self._model)
            return reply.value if self._is_wrapped else reply
        if text := after_thinking(written):
            return text
        raise Complaint("it is empty")

    def write(self, reply: Any) -> str:
        """A reply as a model should write it."""
        return str(
            reply
            if self.is_text
            else (self._model(value=reply) if self._is_wrapped else reply).model_dump_json()
        )


def _without_titles(schema: Any) -> Any:
    """Pydantic's titles repeat the field names, and would be paid for in every call."""
    if isinstance(schema, list):
        return [_without_titles(part) for part in schema]
    if isinstance(schema, dict):
        kept = {key: part for key, part in schema.items() if not (key == "title" and isinstance(part, str))}
        return {key: _without_titles(part) for key, part in kept.items()}
    return schema
