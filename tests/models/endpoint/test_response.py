import pytest

from evenhand.core.calls import Usage
from evenhand.models.endpoint.response import Response, read_reply


def read(choice, **fields):
    return read_reply(Response(200, {"choices": [choice], **fields}), b"a request", "m")


def test_a_reply_is_kept_as_it_came():
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}
    reply = read({"message": {"content": " ```{"}, "finish_reason": "length"}, usage=usage, model="m-1")
    assert (reply.text, reply.model, reply.usage, reply.cut_off) == (" ```{", "m-1", Usage(9, 2, 4), True)


def test_tool_calls_come_with_null_content():
    reply = read({"message": {"content": None, "tool_calls": [{"id": "1"}]}})
    assert (reply.text, reply.tool_calls) == ("", [{"id": "1"}])


def test_thoughts_that_were_cut_off_are_not_an_answer():
    assert (
        read({"message": {"content": None, "reasoning_content": "{}"}, "finish_reason": "length"}).text == ""
    )


def test_content_in_parts_is_joined():
    assert read({"message": {"content": [{"text": "a"}, {"thinking": "x"}, {"text": "b"}]}}).text == "ab"


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_missing_usage_is_estimated(usage):
    estimate = read({"message": {"content": "Hi"}}, usage=usage).usage
    assert estimate.estimated
    assert min(estimate.input, estimate.output) > 0


def test_refusals_and_filters_are_marked():
    assert read({"message": {"refusal": "No."}}).refusal == "No."
    assert read({"finish_reason": "content_filter: PROHIBITED_CONTENT"}).refusal


@pytest.mark.parametrize("choice", [None, {}, {"message": {"content": "H"}, "error": {"code": 502}}])
def test_a_200_can_hold_no_reply(choice):
    assert read(choice) is None


def test_thoughts_counted_only_in_the_total_are_output():
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 111}
    assert read({"message": {"content": "Hi"}}, usage=usage).usage == Usage(9, 102)
