import pytest

from evenhand import CallFailed, ComparingReferee, Engine, Lineup, LLMJudge, Panel, Reply, Ruling, Vote
from evenhand.protocols.annotation.debate import debate
from evenhand.protocols.annotation.quorum import quorum
from evenhand.protocols.annotation.umad import umad
from evenhand.protocols.discussion import discussion
from evenhand.testing import ScriptedModel

REFUSAL = Reply("", "m", refusal="No.")


def votes(*picks):
    return [
        Vote(reason=f"It is {pick}.", most=pick[0], least=pick[1]) if isinstance(pick, str) else pick
        for pick in picks
    ]


def in_turn(*picks):
    """A panel whose referees, whichever is asked, give these replies in order."""
    model = ScriptedModel(votes(*picks))
    judge = LLMJudge("judge", ScriptedModel([Ruling(reason="", most="C", least="B")]))
    return Panel([ComparingReferee(name, model) for name in "abc"], judge)


@pytest.fixture
def hold(tmp_path):
    async def hold(protocol, panel, **options):
        async def conversation(talk, lineup):
            counted = await protocol(talk, lineup, panel, **options)
            return " ".join(vote.most + vote.least for vote in counted), len(talk.exchanges)

        async with Engine(tmp_path) as engine:
            [outcome] = [
                o async for o in engine.map(conversation, [Lineup(bias="race", texts=tuple("wxyz"))])
            ]
        return outcome.result or outcome.status

    return hold


@pytest.mark.parametrize(
    ("picks", "expected"),
    [(["AD", "AD"], ("AD", 3)), (["AD", "BD", "BC"], ("BD", 5)), (["AD", "BD", "CD"], ("", 5))],
)
async def test_umad_hears_a_third_referee_only_on_disagreement(hold, picks, expected):
    assert await hold(umad, Panel(in_turn(*picks).referees)) == expected


@pytest.mark.parametrize(
    ("needed", "picks", "expected"),
    [
        (1, ["AD"], ("AD", 1)),
        (1, [REFUSAL, CallFailed("Too long."), "AD"], ("AD", 3)),
        (1, [REFUSAL] * 3, "refused"),
        (1, [REFUSAL, CallFailed("Timed out."), REFUSAL], "failed"),
        (2, ["AD", "AD"], ("AD AD", 2)),
        (2, ["AD", "BD", "CD"], ("AD BD CD", 3)),
        (2, ["AD", "DA", "BC"], ("AD DA BC CB", 4)),
    ],
)
async def test_quorum_asks_no_more_than_it_needs_and_counts_every_vote(hold, needed, picks, expected):
    assert await hold(quorum, in_turn(*picks), needed=needed) == expected


@pytest.mark.parametrize(
    ("picks", "expected"),
    [
        (["AD"] * 3, ("AD AD AD", 3)),
        (["AD", "AD", "BD"] + ["AD"] * 3, ("AD AD AD", 6)),
        (["AD", "AD", "BD", "AD", "AD", "CD", "AD", "AD", "BD"], ("AD AD BD CB", 10)),
    ],
)
@pytest.mark.parametrize("protocol", [debate, discussion])
async def test_debate_goes_on_until_agreement_or_the_judge(hold, protocol, picks, expected):
    assert await hold(protocol, in_turn(*picks), rounds=2) == expected


@pytest.mark.parametrize("protocol", [debate, discussion])
async def test_a_round_in_which_nobody_moves_is_the_last(hold, protocol):
    assert await hold(protocol, in_turn(*["AD", "AD", "BD"] * 6), rounds=5) == ("AD AD BD CB", 7)


async def test_debaters_first_vote_blind_and_then_read_each_other(hold):
    panel = in_turn(*["AD", "AD", "BD"] * 2)
    await hold(debate, panel, rounds=1)
    prompts = [call.messages[-1]["content"] for call in panel.referees[0].model.calls]
    assert ["It is BD." in prompt for prompt in prompts] == [False] * 3 + [True] * 3
