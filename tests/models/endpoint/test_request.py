import json

from evenhand.core.calls import Call
from evenhand.models.endpoint.request import Encoder


def test_settings_and_tools_pass_through_and_lone_surrogates_do_not():
    tools = [{"type": "function"}]
    call = Call([{"content": "é\ud800"}], sampling={"max_tokens": 5, "seed": 1}, tools=tools)
    assert json.loads(Encoder("m", "max_completion_tokens").encode(call)) == {
        "model": "m",
        "messages": [{"content": "é\ufffd"}],
        "max_completion_tokens": 5,
        "seed": 1,
        "tools": tools,
    }


def test_short_lived_schemas_are_never_mixed_up():
    encoder = Encoder("m", "max_tokens")
    for number in range(600):
        body = json.loads(encoder.encode(Call([], {"title": f"S{number}"})))
        assert body["response_format"]["json_schema"]["name"] == f"S{number}"
