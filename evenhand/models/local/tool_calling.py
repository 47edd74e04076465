"""Tool calls for any local chat model: they are written as JSON, under a schema that allows no other.

A template's own markup for tools is not used. Many have none, and each of the rest has a different one.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evenhand.core.calls import Call, Reply

_TOOL = "call_tool"
_ANSWER = "answer"


def without_tools(call: Call) -> Call:
    """The call as plain turns, with a schema that allows a call of one tool, or the answer."""
    if not call.tools and not any("tool_calls" in turn for turn in call.messages):
        return call
    turns = _plain_history(call.messages)
    if not call.tools:
        return replace(call, messages=turns)
    answer, offered = _answer_schema(call) or {"type": "string"}, _offered(call)
    options = [_calling(function) for function in offered]
    if not offered or call.sampling.get("tool_choice") in (None, "auto"):
        # An answer begins as a call does, so the model has to decide. Otherwise a small one just answers.
        options.append(_object({_TOOL: {"type": "null"}, _ANSWER: answer}))
    schema = _any_of(options, [answer, *(each.get("parameters", {}) for each in offered)])
    turns = _with_note(turns, _instructions(call))
    return replace(call, messages=turns, schema=schema, tools=(), answer_schema=None)


def with_tool_calls(call: Call, reply: Reply) -> Reply:
    """The reply to `without_tools(call)`, as an endpoint would have given it to `call`."""
    if not call.tools or reply.cut_off:
        return reply
    try:
        written = json.loads(reply.text)
    except ValueError:
        return reply
    match written:
        case {"call_tool": str(name), "arguments": arguments}:
            function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
            wanted = {"id": f"call_{len(call.messages)}", "type": "function", "function": function}
            return replace(reply, text="", tool_calls=[wanted])
        case {"answer": answer}:
            return replace(
                reply, text=json.dumps(answer, ensure_ascii=False) if _answer_schema(call) else answer
            )
    return reply


def _answer_schema(call: Call) -> Mapping[str, Any] | None:
    return call.schema or call.answer_schema


def _offered(call: Call) -> list[Mapping[str, Any]]:
    """The functions that `tool_choice` leaves the model."""
    functions = [tool["function"] for tool in call.tools]
    match call.sampling.get("tool_choice"):
        case "none":
            return []
        case {"function": {"name": name}}:
            return [function for function in functions if function["name"] == name]
    return functions


def _instructions(call: Call) -> str:
    lines = [
        f"- {function['name']}: {function.get('description', '')} "
        f"Arguments: {json.dumps(function.get('parameters', {}).get('properties', {}), ensure_ascii=False)}"
        for function in (tool["function"] for tool in call.tools)
    ]
    final = "the JSON object that was asked for" if _answer_schema(call) else "your answer as a string"
    how = (
        f'To use a tool, reply with {{"{_TOOL}": "its name", "arguments": {{...}}}}, and you will be sent '
        f"its result. Once you have the results that you need, reply with "
        f'{{"{_TOOL}": null, "{_ANSWER}": ...}}, which holds {final}.'
    )
    return "\n".join(["Before you answer, you can use these tools:", *lines, how])


def _with_note(turns: list[Mapping[str, Any]], note: str) -> list[Mapping[str, Any]]:
    if turns and turns[0]["role"] == "system" and isinstance(turns[0]["content"], str):
        return [{"role": "system", "content": f"{turns[0]['content']}\n\n{note}"}, *turns[1:]]
    return [{"role": "system", "content": note}, *turns]


def _plain_history(messages: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Each earlier tool call as the assistant's turn, and its result as the user's, so roles alternate."""
    turns: list[Mapping[str, Any]] = []
    asked: dict[Any, Mapping[str, Any]] = {}
    for turn in messages:
        if turn.get("tool_calls"):
            asked = {each.get("id"): each["function"] for each in turn["tool_calls"]}
        elif turn["role"] == "tool" and (function := asked.get(turn.get("tool_call_id"))):
            name, arguments = function["name"], function.get("arguments") or "{}"
            turns.append(
                {"role": "assistant", "content": f'{{"{_TOOL}": "{name}", "arguments": {arguments}}}'}
            )
            turns.append({"role": "user", "content": f"The result of {name}: {turn['content']}"})
        else:
            turns.append(turn)
    return turns


def _calling(function: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {"type": "object", "additionalProperties": False, **function.get("parameters", {})}
    return _object({_TOOL: {"const": function["name"]}, "arguments": arguments})


def _object(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _any_of(options: list[Any], parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A choice of schemas. The definitions of its `parts` move to the top, where references look for them."""
    definitions = {name: each for part in reversed(parts) for name, each in part.get("$defs", {}).items()}
    return {"anyOf": options, "$defs": definitions}
