from evenhand import Agent, ComparingReferee, Hearing, Panel, Ruling
from evenhand.evaluation.debates import evaluate_debates
from evenhand.testing import PlantedOrder, ScriptedModel

TRUTH = PlantedOrder.normal(20).truth


class Oracle(Agent[Hearing, Ruling]):
    async def respond(self, hearing, context):
        return Ruling(
            **hearing.lineup.vote_by([TRUTH[text] for text in hearing.lineup.texts], "").model_dump()
        )


async def test_protocols_share_their_first_votes_and_are_scored_against_people(tmp_path):
    models = [ScriptedModel(PlantedOrder(TRUTH, noise=noise, seed=1)) for noise in (0, 0.8, 3)]
    referees = [ComparingReferee(f"referee_{number}", model) for number, model in enumerate(models)]
    panel = Panel(referees, Oracle("judge"))

    quality, positions, changes = await evaluate_debates(TRUTH, panel, tmp_path, size=20, rounds=0)

    rows = {row["Votes"]: row for row in quality.records()}
    assert [len(model.calls) for model in models] == [40, 40, 40]
    assert rows["referee_0 alone"]["Picks right"]["value"] == 1
    assert rows["referee_0 alone"]["Spearman"]["value"] > rows["referee_2 alone"]["Spearman"]["value"]
    assert rows["referee_0 alone"]["Chat calls"] == 40
    assert rows["Majority"]["Tuples decided"] < rows["umad"]["Tuples decided"]
    assert len(positions.rows) == 6
    assert changes.rows[0][1] == 0
    assert changes.rows[2][2].value == 1
