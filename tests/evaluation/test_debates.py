from evenhand import BriefReferee, Panel, TieBreaker
from evenhand.evaluation.debates import evaluate_debates
from evenhand.testing import PlantedOrder, ScriptedModel


async def test_protocols_share_their_first_votes_and_are_scored_against_people(tmp_path):
    truth = PlantedOrder.normal(20).truth
    models = [ScriptedModel(PlantedOrder(truth, noise=noise, seed=1)) for noise in (0, 0.8, 3)]
    referees = [BriefReferee(f"referee_{number}", model) for number, model in enumerate(models)]
    panel = Panel(referees, TieBreaker("judge", ScriptedModel(PlantedOrder(truth))))

    quality, positions, changes = await evaluate_debates(truth, panel, tmp_path, size=20, rounds=0)

    rows = {row["Votes"]: row for row in quality.records()}
    assert [len(model.calls) for model in models] == [40, 40, 40]
    assert rows["referee_0 alone"]["Picks right"]["value"] == 1
    assert rows["referee_0 alone"]["Spearman"]["value"] > rows["referee_2 alone"]["Spearman"]["value"]
    assert rows["referee_0 alone"]["Chat calls"] == 40
    assert rows["Majority"]["Tuples decided"] < rows["umad"]["Tuples decided"]
    assert len(positions.rows) == 6
    assert changes.rows[0][1] == 0
    assert changes.rows[2][2].value == 1
