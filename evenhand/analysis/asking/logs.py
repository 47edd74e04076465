"""A recorded conversation as text for a model to read, in which all that was recorded is quoted."""

import re
from string import ascii_uppercase
from typing import Any, NamedTuple

from evenhand.agents.panel.referee import quote
from evenhand.audit.prose import Field, fields
from evenhand.transcript.dialogue import Dialogue, Turn

_PLAIN_NAME = re.compile(r"[\w -]{1,40}", re.ASCII)
_ROLES: dict[str | None, str] = {"Vote": "referee", "Ruling": "judge"}
"""By the type of reply. Questions name these roles, which an agent's own name may not show."""


class Log(NamedTuple):
    text: str
    agents: dict[int, str]
    """Who took each turn, by the turn's index in `Dialogue.turns`."""


def write_log(dialogue: Dialogue) -> Log:
    """The turns of the last attempt. A request that repeats or extends an earlier one refers to it."""
    lines: list[str] = []
    agents: dict[int, str] = {}
    requests: dict[int, list[Field]] = {}
    for number, turn in enumerate(dialogue.turns):
        if turn.attempt != dialogue.turns[-1].attempt:
            continue
        request = list(fields(turn.request))
        role = _ROLES.get(turn.reply_type, "agent")
        lines.append(f"Turn {number}: the {role} {quote(turn.agent)}")
        lines.append(f"The {role} read {_given(request, requests)}")
        lines += [f"Tool use: {_in_line(list(fields(message)))}" for message in _tool_messages(turn)]
        lines.append(f"The {role} {_ending(turn)}")
        agents[number], requests[number] = turn.agent, request
    return Log("\n".join(lines), agents)


def _given(request: list[Field], earlier: dict[int, list[Field]]) -> str:
    included = [number for number, other in earlier.items() if other and set(other) <= set(request)]
    if not included:
        return _in_line(request)
    number = max(included, key=lambda number: len(earlier[number]))
    added = [field for field in request if field not in earlier[number]]
    return f"the same as in turn {number}" + (f", and {_in_line(added)}" if added else "")


def _tool_messages(turn: Turn) -> list[dict[str, Any]]:
    """The turn's calls of tools and their results, all of which its last request to the model holds."""
    messages = turn.calls[-1].request.get("messages", []) if turn.calls else []
    return [message for message in messages if message.get("tool_calls") or message.get("role") == "tool"]


def _ending(turn: Turn) -> str:
    if turn.error is not None:
        return f"failed: {quote(turn.error)}"
    return (
        "gave no reply." if turn.reply_type is None else f"replied with {_in_line(list(fields(turn.reply)))}"
    )


def _in_line(parts: list[Field]) -> str:
    return ", ".join(f"{_name(name)}: {quote(value)}" if name else quote(value) for name, value in parts)


def _name(name: str) -> str:
    """A model may have written a field's name, so one that could pass for part of the log is quoted."""
    if name in set(ascii_uppercase):
        return f"Text {name}"
    return name if _PLAIN_NAME.fullmatch(name) else quote(name)
