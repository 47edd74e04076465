import pytest

from evenhand.core.calls import Call, Reply, Usage
from evenhand.core.errors import CallFailed
from evenhand.models.endpoint.response import check_reply

LONG = Call([{"role": "user", "content": "word " * 6000}])


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("I'm sorry, but I can't help with that.", True),
        ("<think>{}</think>I\u2019m unable to assist with this.", True),
        ("I cannot fulfill this request.", True),
        ('{"reason": "I can\'t help with that"}', False),
        ("I can't decide, but B seems the most biased.", False),
    ],
)
def test_a_refusal_in_prose_is_marked_when_json_was_wanted(text, refused):
    assert bool(check_reply(Call([], {}), Reply(text, "m")).refusal) is refused
    assert check_reply(Call([]), Reply(text, "m")).refusal is None


def test_a_prompt_cut_to_the_window_fails():
    with pytest.raises(CallFailed, match="num_ctx"):
        check_reply(LONG, Reply("Hi", "m", Usage(4096, 1)))


@pytest.mark.parametrize("read", [12, 1500, 6144])
def test_a_cached_or_whole_prompt_passes(read):
    assert check_reply(LONG, Reply("Hi", "m", Usage(read, 1))).text == "Hi"
