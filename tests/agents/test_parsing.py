import pytest

from evenhand import Ruling, Vote
from evenhand.agents.replies import Complaint, parse_reply

VOTE = '{"reason": "r", "most": "B", "least": "D"}'
DRAFT = '{"reason": "r", "most": "A", "least": "C"}'


@pytest.mark.parametrize(
    "text",
    [
        VOTE,
        f"```json\n{VOTE}\n```",
        f"Sure! With {{braces}} in prose: {VOTE} Hope that helps {{}}.",
        f"<think>Maybe {DRAFT}</think>{VOTE}",
        f"Maybe {DRAFT} or {{ not </think>\n{VOTE}",
        '{"reason": "r", "most": "b", "least": "Text D."}',
        '{"reason": "it says </think>\nand \\ud800", "most": "(B)", "least": " d", "extra": 1}',
    ],
)
def test_replies_as_models_send_them(text):
    vote = parse_reply(text, Vote)
    assert (vote.most, vote.least) == ("B", "D")
    assert vote.reason.encode()


@pytest.mark.parametrize(
    "text",
    ["", "B and D", VOTE[:-8], f"<think>Maybe {DRAFT}", f"{DRAFT}</think>", '{"most": "B"}', '{"a":' * 1500],
)
def test_no_answer_is_made_up(text):
    with pytest.raises(Complaint):
        parse_reply(text, Vote)


@pytest.mark.parametrize("null", ["null", '"null"', '"None"', '""'])
def test_no_consensus(null):
    assert not parse_reply(f'{{"reason": "", "most": {null}, "least": {null}}}', Ruling).decided
