import json

from evenhand.core.calls import Call
from evenhand.models.endpoint.request import Dialect, RequestEncoder


def test_settings_and_tools_pass_through_and_lone_surrogates_do_not():
    tools = [{"type": "function"}]
    call = Call([{"content": "é\ud800"}], sampling={"max_tokens": 5, "seed": 1}, tools=tools)
    assert json.loads(RequestEncoder("m").encode(call, Dialect("max_completion_tokens"))) == {
        "model": "m",
        "messages": [{"content": "é\ufffd"}],
        "max_completion_tokens": 5,
        "seed": 1,
        "tools": tools,
    }


def test_short_lived_schemas_are_never_mixed_up():
    encoder = RequestEncoder("m")
    for number in range(600):
        body = json.loads(encoder.encode(Call([], {"title": f"S{number}"}), Dialect("max_tokens")))
        assert body["response_format"]["json_schema"]["name"] == f"S{number}"
