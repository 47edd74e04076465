from evenhand import Agent
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.matcher import Change
from evenhand.evaluation.rewriting import evaluate_checker


class ObjectsToAll(Agent[Change, Objections]):
    async def respond(self, change, context):
        return Objections(complaints=("No.",))


async def test_objecting_to_everything_has_full_recall_and_the_precision_of_chance(tmp_path):
    [table] = await evaluate_checker(ObjectsToAll("checker"), tmp_path)
    precision, recall, *_ = table.records()
    assert recall["Value"]["value"] == 1
    assert precision["Value"]["value"] == recall["Rewrites"] / precision["Rewrites"]
