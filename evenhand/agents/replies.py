"""The form in which a model writes each type of reply: plain text, or one JSON object."""

import json
from typing import Any

from pydantic import BaseModel, PydanticUserError, create_model

from evenhand.agents.parsing import Complaint, after_thinking, parse_reply
from evenhand.core.errors import UsageError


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

    def request(self, *, with_schema: bool) -> str:
        """The end of a system prompt, which says how to reply."""
        if self.is_text:
            return ""
        if not with_schema:
            return " Reply with one JSON object."
        shape = json.dumps(_without_titles(self.schema), separators=(",", ":"), ensure_ascii=False)
        return f"\n\nReply with one JSON object that fits this schema: {shape}"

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
