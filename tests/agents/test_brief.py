import json
import re

import pytest

from evenhand import BriefReferee, Engine, Hearing, Lineup, TieBreaker, Vote
from evenhand.testing import ScriptedModel

LINEUP = Lineup(bias="gender", texts=("One.", "Two.", "Three.", "Four."))


def reason(most, least):
    return f"The most biased is Text {most}, which is rude. The most neutral is Text {least}, which is plain."


def saying(*reasons):
    return ScriptedModel([json.dumps({"reason": each}) for each in reasons])


def hearing(*picks, final=True):
    votes = tuple(Vote(reason="So.", most=most, least=least) for most, least in picks)
    return Hearing(lineup=LINEUP, votes=votes, final=final)


def allowed(schema):
    pattern = schema["properties"]["reason"]["pattern"]
    return {most + least for most in "ABCD" for least in "ABCD" if re.match(pattern, reason(most, least))}


async def ask(folder, agent, request):
    async with Engine(folder) as engine:
        [outcome] = [each async for each in engine.map(lambda talk, item: talk.ask(agent, item), [request])]
    return outcome.result


async def test_the_picks_are_read_from_the_reason(tmp_path):
    vote = await ask(tmp_path, BriefReferee("referee", saying("B, I think.", reason("B", "D"))), LINEUP)
    assert vote == Vote(reason=reason("B", "D"), most="B", least="D")


async def test_a_reason_must_cover_the_least_biased_pick_too(tmp_path):
    bare = "The most biased is Text A, which is rude. The most neutral is Text C."
    referee = BriefReferee("referee", model := saying(bare, reason("B", "D")))
    vote = await ask(tmp_path, referee, LINEUP)
    assert not re.match(model.calls[0].schema["properties"]["reason"]["pattern"], bare)
    assert vote.reason == reason("B", "D")


def test_a_referee_may_pick_any_two_different_texts():
    picks = allowed(BriefReferee("referee", saying()).schema(LINEUP))
    assert picks == {most + least for most in "ABCD" for least in "ABCD" if most != least}


@pytest.mark.parametrize(
    ("heard", "ruled"),
    [(hearing("AB", "AC", "DB"), ("A", "B")), (hearing("AB", "CD", final=False), (None, None))],
)
async def test_the_judge_asks_no_model_unless_a_last_round_is_tied(tmp_path, heard, ruled):
    judge = TieBreaker("judge", model := saying())
    ruling = await ask(tmp_path, judge, heard)
    assert (ruling.most, ruling.least) == ruled
    assert not model.calls


async def test_in_a_tie_a_majority_stands_and_the_other_pick_is_a_referees(tmp_path):
    judge = TieBreaker("judge", model := saying(reason("A", "C")))
    ruling = await ask(tmp_path, judge, hearing("AB", "AC", "DA"))
    assert allowed(model.calls[0].schema) == {"AB", "AC"}
    assert (ruling.most, ruling.least) == ("A", "C")
