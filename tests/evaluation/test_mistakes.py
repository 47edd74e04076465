import pytest

from evenhand import CallFailed, Lineup, Panel, Reader, ReadingReferee, Refusal, RunStopped, UsageError
from evenhand.evaluation import readings
from evenhand.evaluation.debates import evaluate_debates
from evenhand.evaluation.fetching import SOURCES, fetch_data
from evenhand.evaluation.humans import Replay
from evenhand.evaluation.invariance import evaluate_invariance
from evenhand.evaluation.panels import evaluate_panel
from evenhand.evaluation.rewriting import check_variants
from evenhand.testing import PlantedOrder, ScriptedModel


async def test_a_kind_of_bias_with_no_test_set_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no test set for 'age'"):
        await evaluate_panel(tmp_path, tmp_path, "quick", ["age"])


def test_an_unknown_way_of_rewriting_is_refused():
    with pytest.raises(UsageError, match="no variant 'gentle'"):
        check_variants(["single", "gentle"])


def test_a_data_file_that_is_not_the_published_one_is_kept_and_named(tmp_path):
    file = tmp_path / "babe" / next(iter(SOURCES["babe"].files)).rpartition("/")[2]
    file.parent.mkdir()
    file.write_text("Mine.")
    with pytest.raises(UsageError, match="not the published file"):
        fetch_data("babe", tmp_path)
    assert file.read_text() == "Mine."


async def test_the_invariance_test_needs_texts(tmp_path):
    with pytest.raises(UsageError, match="Give --test"):
        await evaluate_invariance("classifier", None, None, tmp_path, None, None, {})


def failing():
    return ScriptedModel(lambda _: CallFailed("Down."))


async def test_debates_that_did_not_finish_give_no_figures(tmp_path):
    people = PlantedOrder.normal(4).truth
    with pytest.raises(RunStopped):
        await evaluate_debates(people, Panel.of(failing()), tmp_path, size=4, rounds=0)


async def test_readings_that_failed_give_no_figures(tmp_path, monkeypatch):
    panel = Panel([ReadingReferee(Reader("reader", failing()))])
    monkeypatch.setattr(readings, "local_panel", lambda *_: panel)
    with pytest.raises(RunStopped, match="could not be read"):
        await readings.read(["A text."], "political", "quick", tmp_path)


async def test_a_replayed_person_abstains_where_nobody_voted():
    lineup = Lineup(bias="gender", texts=("a", "b"))
    with pytest.raises(Refusal):
        await Replay(1, {frozenset("ab"): [("a", "b")]}).respond(lineup, None)
