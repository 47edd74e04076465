from evenhand import annotate_sync
from evenhand.testing import PlantedOrder, ScriptedModel


async def test_a_sync_twin_works_inside_a_running_loop(tmp_path):
    planted = PlantedOrder.normal(6)
    annotation = annotate_sync(planted.texts, "political", model=ScriptedModel(planted), out=tmp_path)
    assert annotation.complete
    assert [row.text for row in annotation.scores] == planted.texts
