import json
from dataclasses import replace

import pytest
from pydantic import BaseModel

from evenhand import Call, Reply
from evenhand.models.local.jobs import grammar_for
from evenhand.models.local.tool_calling import with_tool_calls, without_tools


class Place(BaseModel):
    city: str


class Trip(BaseModel):
    to: Place


TOOLS = [{"type": "function", "function": {"name": "book", "parameters": Trip.model_json_schema()}}]
CALL = Call([{"role": "user", "content": "Go."}], tools=TOOLS)
BOOKING = '{"call_tool": "book", "arguments": {"to": {"city": "Lima"}}}'


def test_a_call_without_tools_is_left_alone():
    call = replace(CALL, tools=())
    assert without_tools(call) is call


def test_nested_types_make_a_grammar():
    assert "city" in grammar_for(without_tools(replace(CALL, answer_schema=Trip.model_json_schema())).schema)


@pytest.mark.parametrize(
    ("choice", "allowed"),
    [("auto", ["arguments", "answer"]), ("required", ["arguments"]), ("none", ["answer"])],
)
def test_tool_choice_narrows_the_schema(choice, allowed):
    schema = without_tools(replace(CALL, sampling={"tool_choice": choice})).schema
    assert [option["required"][1] for option in schema["anyOf"]] == allowed


def test_a_tool_call_goes_back_as_it_was_written():
    asked = {"role": "assistant", "tool_calls": with_tool_calls(CALL, Reply(BOOKING, "m")).tool_calls}
    result = {"role": "tool", "tool_call_id": asked["tool_calls"][0]["id"], "content": "Booked."}
    turns = without_tools(replace(CALL, messages=[*CALL.messages, asked, result])).messages
    assert turns[-2:] == [
        {"role": "assistant", "content": BOOKING},
        {"role": "user", "content": "The result of book: Booked."},
    ]


def test_an_answer_is_unwrapped():
    reply = Reply(json.dumps({"call_tool": None, "answer": "Done."}), "m")
    assert with_tool_calls(CALL, reply).text == "Done."
    assert with_tool_calls(replace(CALL, answer_schema={"type": "string"}), reply).text == '"Done."'
