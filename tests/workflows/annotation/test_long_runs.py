import asyncio
from collections import Counter

import pytest

from evenhand import (
    Agent,
    CallFailed,
    ComparingReferee,
    Lineup,
    LLMJudge,
    Panel,
    Price,
    Reply,
    UsageError,
    Vote,
    Waiting,
    WouldPayAgain,
    annotate,
    estimate,
)
from evenhand.agents.panel.rater import Rater
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.workflows.annotation.api import Annotate


def alone(model):
    return Panel([ComparingReferee("only", model)])


def refusing(planted, banned):
    def script(call):
        if any(text in call.messages[-1]["content"] for text in banned):
            return Reply("", "m", refusal="Filtered.")
        return planted(call)

    return ScriptedModel(script)


@pytest.mark.parametrize("protocol", ["quorum", "umad"])
@pytest.mark.parametrize(("count", "bad"), [(8, 1), (60, 20)])
async def test_a_refused_text_is_named_and_its_tuple_mates_are_scored(tmp_path, protocol, count, bad):
    planted = PlantedOrder.normal(count)
    banned = planted.texts[:bad]
    model = refusing(planted, banned)
    annotation = await annotate(planted.texts, "race", model=model, protocol=protocol, out=tmp_path)
    assert [row.text for row in annotation.scores if row.bias_score is None] == banned
    assert [lost.text for lost in annotation.summary.lost_texts if lost.cause == "refused"] == banned
    assert banned[0] in str(annotation) and annotation.complete

    calls = len(model.calls)
    await annotate(planted.texts, "race", model=model, protocol=protocol, out=tmp_path)
    assert len(model.calls) == calls
    relenting = refusing(planted, [])
    again = await annotate(
        planted.texts, "race", model=relenting, protocol=protocol, out=tmp_path, retry_refused=True
    )
    assert again.summary.rows_scored == count


async def test_running_again_retries_what_failed_and_matches_an_unbroken_run(tmp_path):
    planted = PlantedOrder.normal(40, noise=0.5)
    flaky = ScriptedModel(
        lambda call: CallFailed("Timed out.") if len(flaky.calls) % 5 == 0 else planted(call)
    )
    broken = await annotate(planted.texts, "race", panel=alone(flaky), adaptive=False, out=tmp_path / "a")
    assert not broken.complete and "Timed out." in str(broken)
    for folder in "ab":
        assert (
            await annotate(
                planted.texts,
                "race",
                panel=alone(ScriptedModel(planted)),
                adaptive=False,
                out=tmp_path / folder,
            )
        ).complete
    assert (tmp_path / "a/scores.csv").read_bytes() == (tmp_path / "b/scores.csv").read_bytes()


@pytest.mark.parametrize("protocol", ["debate", "direct"])
async def test_a_seat_that_failed_beside_others_is_retried(tmp_path, protocol):
    planted = PlantedOrder.normal(12)
    steady = ComparingReferee("steady", ScriptedModel(planted))
    for script, complete in ((lambda _: CallFailed("Down."), False), (planted, True)):
        panel = Panel([steady, ComparingReferee("flaky", ScriptedModel(script, name="flaky"))])
        annotation = await annotate(
            planted.texts, "race", panel=panel, protocol=protocol, expected_share=0.5, out=tmp_path
        )
        assert annotation.summary.rows_scored == 12 and annotation.complete is complete
    assert len(steady.model.calls) == len(panel.referees[1].model.calls)


async def test_a_failure_while_setting_the_cut_leaves_the_run_incomplete(tmp_path):
    planted = PlantedOrder.normal(12)
    model = ScriptedModel(
        lambda call: CallFailed("Down.") if "rater" in str(call.messages) else planted(call)
    )
    assert not (await annotate(planted.texts, "race", model=model, out=tmp_path)).complete


async def test_the_users_own_files_are_not_replaced(tmp_path):
    (tmp_path / "judgements.csv").write_text("Mine.")
    with pytest.raises(UsageError, match="would replace"):
        await annotate(list("abcd"), "race", model=ScriptedModel([]), out=tmp_path)


async def test_a_run_cut_short_scores_every_text_evenly(tmp_path, rows):
    planted = PlantedOrder.normal(100)
    annotation = await annotate(
        planted.texts, "race", panel=alone(ScriptedModel(planted)), max_calls=60, out=tmp_path
    )
    assert not annotation.complete and annotation.summary.rows_scored == 100
    shown = Counter(row[f"Item{n}"] for row in rows(tmp_path / "judgements.csv") for n in (1, 2, 3, 4))
    assert set(shown.values()) == {2, 3}


async def test_an_interruption_writes_the_scores_so_far_but_never_sets_them_back(tmp_path, rows):
    planted = PlantedOrder.normal(300)

    async def interrupt_at(tuples):
        begun = 0

        async def protocol(talk, lineup, panel):
            nonlocal begun
            if (begun := begun + 1) == tuples:
                task.cancel()
            return [await talk.ask(panel.referees[0], lineup)]

        task = asyncio.create_task(
            annotate(planted.texts, "race", model=ScriptedModel(planted), protocol=protocol, out=tmp_path)
        )
        with pytest.raises(asyncio.CancelledError):
            await task
        return len(rows(tmp_path / "judgements.csv"))

    assert 0 < await interrupt_at(500) == await interrupt_at(150) < 600


async def test_a_reused_folder_never_mixes_two_runs(tmp_path, rows):
    planted = PlantedOrder.normal(20)
    model, old, new = ScriptedModel(planted), planted.texts[:12], planted.texts[8:]
    first = await annotate(old, "race", model=model, out=tmp_path / "reused")
    for folder in ("reused", "fresh"):
        await annotate(new, "race", model=model, out=tmp_path / folder)
    for name in ("scores.csv", "judgements.csv"):
        assert rows(tmp_path / "reused" / name) == rows(tmp_path / "fresh" / name)
    assert [
        row["text"] for row in rows(tmp_path / "reused/earlier" / first.summary.run / "scores.csv")
    ] == old


@pytest.mark.parametrize("protocol", ["quorum", "umad"])
async def test_a_dry_run_calls_nothing_and_comes_close(tmp_path, protocol):
    planted = PlantedOrder.normal(100)
    models = [
        ScriptedModel(PlantedOrder(planted.truth, noise=0.5, seed=n), price=Price(1, 0)) for n in range(3)
    ]
    referees = [ComparingReferee(name, model) for name, model in zip("abc", models, strict=True)]
    panel = Panel(referees, LLMJudge("judge", models[0]))
    forecast = await estimate(planted.texts, "race", panel=panel, protocol=protocol, max_calls=150)
    assert not any(model.calls for model in models)

    await annotate(planted.texts, "race", panel=panel, protocol=protocol, out=tmp_path)
    assert forecast.calls == pytest.approx(sum(len(model.calls) for model in models), rel=0.15)
    # A provider bills the schema too, which a scripted model does not.
    sent = sum(len(str([call.messages, call.schema])) / 4 for model in models for call in model.calls)
    assert forecast.cost == pytest.approx(sent / 1e6, rel=0.2)
    afforded = await estimate(
        planted.texts,
        "race",
        panel=panel,
        protocol=protocol,
        tuples_per_item=forecast.affordable_tuples_per_item,
    )
    assert 140 < afforded.calls <= 150


async def test_nothing_is_published_when_an_upgrade_would_pay_again(tmp_path, monkeypatch):
    """The votes come from the record, so there are scores to publish. The cut's prompt is new."""
    planted = PlantedOrder.normal(12)
    await annotate(planted.texts, "race", model=ScriptedModel(planted), out=tmp_path)
    before = {name: (tmp_path / name).read_bytes() for name in ("scores.csv", "report.json")}
    monkeypatch.setattr(Annotate, "version", Annotate.version + 1)
    for role in (Rater, LLMJudge):
        monkeypatch.setattr(role, "instructions", f"{role.instructions} Be brief.")
    model = ScriptedModel(planted)

    with pytest.raises(WouldPayAgain):
        await annotate(planted.texts, "race", model=model, out=tmp_path)

    assert model.calls == []
    assert {name: (tmp_path / name).read_bytes() for name in before} == before
    assert not (tmp_path / "earlier").exists()


async def test_the_cut_gets_all_its_verdicts_after_an_outage(tmp_path):
    planted = PlantedOrder.normal(60, noise=1.2)

    def down(call):
        return CallFailed("Down.") if "rater" in str(call.messages) else planted(call)

    async def attempt(script):
        panel = Panel([ComparingReferee(name, ScriptedModel(script, name=name)) for name in "ab"])
        return (await annotate(planted.texts, "race", panel=panel, out=tmp_path)).summary

    broken = await attempt(down)
    assert broken.trust.agreement is not None  # It went on to second votes.
    assert "did not get far enough" in broken.cut.explanation
    assert "verdicts on 54 texts" in (await attempt(planted)).cut.explanation


async def test_a_run_is_incomplete_while_a_person_has_examples_to_compare(tmp_path):
    planted, examples = PlantedOrder.normal(8), {"Loaded.": True, "Plain.": False}

    class Person(Agent[Lineup, Vote]):
        async def respond(self, lineup, context):
            if examples.keys() & set(lineup.texts):
                raise Waiting
            return lineup.vote_by([planted.truth[text] for text in lineup.texts], "")

    panel = Panel([Person("person")])
    annotation = await annotate(planted.texts, "race", panel=panel, examples=examples, out=tmp_path)
    assert not annotation.complete
    assert annotation.summary.conversations["waiting"] == 16
