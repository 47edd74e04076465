"""Rendering a model's chat template, such that no text can pass for one of its control tokens."""

import json
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evenhand.core.errors import UsageError
from evenhand.models.system_role import without_system_role

_FENCE = uuid.uuid4().hex
"""Marks what is text in a rendered chat. It never reaches the model."""
_STAND_IN = re.compile(rf"{_FENCE}(\d+){_FENCE}")
_TAG = re.compile(r"</?\w+>")
_TODAY = datetime(2026, 1, 1)
"""Some templates insert the date. A fixed one lets a call be repeated."""
_TRAINING_TAG = re.compile(r"(\{%-?\s*(?:end)?)generation(\s*-?%\})")
"""Marks the assistant's part for training. Jinja's `with` renders the same."""

Encode = Callable[[str], list[int]]


class ChatTemplate:
    """A chat template, with thinking off and the date fixed. `tokens` has `bos_token` and the like."""

    def __init__(self, source: str, tokens: Mapping[str, str]) -> None:
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.filters["tojson"] = lambda value, **how: json.dumps(value, **{"ensure_ascii": False} | how)
        # Thinking would come where the answer is read or constrained.
        settings = {"add_generation_prompt": True, "enable_thinking": False, **tokens}
        functions = {"strftime_now": _TODAY.strftime, "raise_exception": _raise}
        self._template = jinja.from_string(_TRAINING_TAG.sub(r"\1with\2", source), settings | functions)
        self._tags = set(_TAG.findall(source))

    def encode(self, turns: Sequence[dict[str, str]], lead: str, text: Encode, markup: Encode) -> list[int]:
        """A chat, up to the point where the assistant has said `lead`. Only `markup` knows control tokens."""

        def split(tag: re.Match[str]) -> str:
            # A tokenizer finds a tag such as <think> even in plain text, unless it comes in two pieces.
            is_control = tag[0] in self._tags and len(text(tag[0])) == 1
            return f"<{_FENCE}{_FENCE}{tag[0][1:]}" if is_control else tag[0]

        def fenced(content: str) -> str:
            safe = _TAG.sub(split, content)
            return (
                content if safe == content and text(content) == markup(content) else f"{_FENCE}{safe}{_FENCE}"
            )

        # The template sees a stand-in for each text, so it cannot obey a switch in one, such as /think.
        cores = [turn["content"].strip() for turn in turns]
        hidden = [
            turn | {"content": turn["content"].replace(core, f"{_FENCE}{at}{_FENCE}", 1)} if core else turn
            for at, (turn, core) in enumerate(zip(turns, cores, strict=True))
        ]
        chat = _STAND_IN.sub(lambda found: fenced(cores[int(found[1])]), self._render(hidden)) + fenced(lead)
        pieces = enumerate(chat.split(_FENCE))
        return [token for index, piece in pieces for token in (text if index % 2 else markup)(piece)]

    def _render(self, turns: list[dict[str, str]]) -> str:
        try:
            return self._template.render(messages=turns)
        except TemplateError:
            try:
                return self._template.render(messages=without_system_role(turns))
            except TemplateError as error:
                raise UsageError(
                    f"The chat template rejects this call ({error}). Use another model."
                ) from error


def _raise(message: str) -> NoReturn:
    raise TemplateError(message)
