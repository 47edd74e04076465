import pytest

from evenhand import ComparingReferee, Engine, Lineup, Panel, Vote
from evenhand.protocols.umad import umad
from evenhand.testing import ScriptedModel


@pytest.mark.parametrize(
    ("picks", "heard", "expected"),
    [
        (["AD", "AD", "BC"], 3, ["AD"]),
        (["AD", "BD", "BC"], 5, ["BD"]),
        (["AD", "BD", "CD"], 5, []),
    ],
)
async def test_the_third_referee_is_heard_only_on_disagreement(tmp_path, picks, heard, expected):
    models = [ScriptedModel([Vote(reason="", most=most, least=least)]) for most, least in picks]
    panel = Panel([ComparingReferee(name, model) for name, model in zip("abc", models, strict=True)])

    async def protocol(talk, lineup):
        return [ruling.most + ruling.least for ruling in await umad(talk, lineup, panel)], len(talk.exchanges)

    async with Engine(tmp_path) as engine:
        lineups = [Lineup(bias="political", texts=tuple("wxyz"))]
        assert [outcome.result async for outcome in engine.map(protocol, lineups)] == [(expected, heard)]
