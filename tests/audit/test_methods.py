import pytest
from panels import comparers

from evenhand import Audit, ComparingReferee, Panel, annotate_sync
from evenhand.core.errors import Refusal
from evenhand.testing import PlantedOrder, ScriptedModel

TRUTH = {f"Sentence {n}.": n / 5 - 2 for n in range(20)}


def methods(folder, panel, **options):
    annotate_sync(list(TRUTH), "political", panel=panel, expected_share=0.5, out=folder, **options)
    with Audit(folder) as audit:
        return audit.methods()


def count(folder, sql):
    with Audit(folder) as audit:
        return audit.transcript.query(f"SELECT count(DISTINCT conversation) FROM {sql}")[0][0]


@pytest.mark.parametrize("protocol", ["quorum", "debate", "discussion"])
def test_what_never_happened_is_not_described(tmp_path, protocol):
    said = methods(tmp_path, comparers(TRUTH, 0, 0, 0), protocol=protocol).split("### Prompts")[0]
    for claim in ("judge", "revise", "more votes", "refusals", "also records"):
        assert claim not in said


@pytest.mark.parametrize(("protocol", "later"), [("debate", "Rebuttal"), ("discussion", "LineupDiscussion")])
def test_later_rounds_and_rulings_are_counted(tmp_path, protocol, later):
    panel = Panel.of(ScriptedModel(PlantedOrder(TRUTH)))
    panel = Panel(comparers(TRUTH, 1, 1, 1).referees, panel.judge)
    said = methods(tmp_path, panel, protocol=protocol)
    debated, judged = (count(tmp_path, f"messages WHERE type = '{kind}'") for kind in (later, "Ruling"))
    assert f"In {debated} tuples, referees then read" in said
    assert f"A judge was heard on {judged} tuples" in said


def test_second_votes_and_chosen_tuples_are_counted(tmp_path):
    said = methods(tmp_path, comparers(TRUTH, 1, 1, 1), target_reliability=0.99)
    second = count(tmp_path, "outcomes WHERE stage = 'review'")
    chosen = count(tmp_path, "outcomes WHERE item ->> 'draw' = 1")
    assert f"{second} tuples went out for more votes" in said
    assert (f"{chosen} chosen among similar scores" in said) == bool(chosen)


def test_refusals_that_another_referee_covered_are_counted(tmp_path):
    shy = ScriptedModel(lambda _: Refusal("No."), name="shy-model")
    said = methods(tmp_path, Panel([*comparers(TRUTH, 0).referees, ComparingReferee("shy", shy)]))
    refused = len(shy.calls)
    assert f"refusals in {refused} conversations ({refused} by shy), of which {refused} still" in said


def test_earlier_runs_are_named_with_what_differed(tmp_path):
    methods(tmp_path, comparers(TRUTH, 0), seed=1)
    methods(tmp_path, comparers(TRUTH, 0, name="other"))
    said = methods(tmp_path, comparers(TRUTH, 0))
    assert "2 earlier runs, which differed from this one in the seed and the model." in said


def test_no_internal_name_is_shown(tmp_path):
    said = methods(tmp_path, comparers(TRUTH, 0, 0), all_vote=True)
    assert "plenary" not in said
    assert '"all_vote": true' in said
