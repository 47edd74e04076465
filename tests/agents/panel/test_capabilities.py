from evenhand import (
    Agent,
    AutoGenAgent,
    ComparingReferee,
    Lineup,
    Panel,
    Reader,
    ReadingReferee,
    Vote,
    Wording,
    annotate,
)
from evenhand.agents.base import capabilities
from evenhand.agents.panel.rater import Rater, Rating
from evenhand.runs.seats import describe_seat
from evenhand.testing import ScriptedModel

MODEL = ScriptedModel([])
READER = Reader("reader", MODEL, [Wording(["Biased."])])


class Strict(ComparingReferee):
    instructions = "Count any {adjective} as bias."


class Colliding(Agent[Lineup, Vote]):
    reader = READER
    chat_role = "user"

    async def respond(self, lineup, context):
        raise NotImplementedError


def test_a_panel_sorts_its_referees_by_what_they_can_do():
    reading, chat = ReadingReferee(READER), ComparingReferee("chat", MODEL)
    guest = AutoGenAgent(ComparingReferee("guest", MODEL), print)
    panel = Panel([reading, chat, guest])
    assert panel.readers == [reading]
    assert panel.chat_referees == [chat, guest]
    assert capabilities(guest).chat_role is guest.role


async def test_the_attributes_of_a_subclass_are_not_taken_for_capabilities():
    panel = Panel([own := Colliding("own")])
    assert panel.comparers == [own]
    assert panel.chat_referees == []
    assert (await describe_seat(own))["role"] == "Colliding"


async def test_a_custom_referee_rates_by_its_own_instructions(tmp_path):
    model = ScriptedModel(lambda _: Rating(reason="", level=4))
    await annotate(
        ["A vile plan."], "political", panel=Panel([Strict("own", model)]), protocol="direct", out=tmp_path
    )
    assert Strict.instructions in model.calls[0].messages[0]["content"]


def test_built_in_referees_on_one_model_share_the_plain_rater():
    panel = Panel([ComparingReferee("a", MODEL), Strict("b", MODEL), ComparingReferee("c", MODEL)])
    assert [rater.name for rater in panel.raters] == ["a", "b"]
    assert panel.raters[0].instructions == Rater.instructions
