"""Parsing a model's raw text into a typed reply."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from evenhand.core.text import well_formed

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
