import pytest
from roles import YES, Claim, Skeptic, asking, claims

from evenhand import Audit, CallFailed, Engine, Price, Reply, Transcript, UsageError, Workflow
from evenhand.protocols.engine import paying_again
from evenhand.runs import run as publishing
from evenhand.testing import ScriptedModel

TEXTS = [f"text {number}" for number in range(6)]


def paid(script=lambda _: YES):
    return ScriptedModel(script, price=Price(1000, 1000))


async def screen(folder, model, *, release=1, prompt="Is it loaded?", twice=False, texts=TEXTS, **options):
    """A workflow as some release has it. With `twice`, it has a second stage that others lack."""
    first, second = Skeptic("first", model, instructions=prompt), Skeptic("second", model)

    class Screen(Workflow):
        name, version, changes = "screen", release, {2: "It asks more kindly.", 3: "It is later."}

        async def stages(self, run):
            items = claims(*run.corpus.texts)
            await run.stage("screen", asking(first), items)
            if twice:
                await run.stage("confirm", asking(second), items)
            return run.publish()

    return await Screen(texts, out=folder, progress=False, **options).run()


@pytest.fixture
def warnings(monkeypatch):
    class Log(list):
        warning = list.append

    monkeypatch.setattr(paying_again, "get_logger", lambda: log)
    return (log := Log())


@pytest.mark.parametrize("change", [{"prompt": "Please, is it loaded?"}, {"twice": True}])
async def test_an_upgrade_stops_before_the_first_paid_call_every_time(tmp_path, change):
    await screen(tmp_path, paid())
    table, model = (tmp_path / "screen.csv").read_bytes(), paid()
    for _ in range(2):
        with pytest.raises(
            UsageError, match=r"It asks more kindly\. As a .* 6 paid calls, which cost \$0\.\d+"
        ):
            await screen(tmp_path, model, release=2, **change)
    assert model.calls == []
    assert (tmp_path / "screen.csv").read_bytes() == table
    with Audit(tmp_path) as audit:
        assert audit.replay().ok


async def test_an_upgrade_that_the_record_answers_goes_on(tmp_path):
    await screen(tmp_path, paid())
    model = paid()
    assert (await screen(tmp_path, model, release=2)).complete
    assert model.calls == []
    assert not (tmp_path / "earlier").exists()


async def test_an_edit_after_a_free_upgrade_is_the_users_own(tmp_path):
    await screen(tmp_path, paid())
    await screen(tmp_path, paid(), release=2)
    assert (await screen(tmp_path, paid(), release=2, prompt="Well?")).complete


async def test_local_models_never_stop_an_upgrade(tmp_path):
    model = paid()
    model.metered = False
    await screen(tmp_path, model)
    assert (await screen(tmp_path, model, release=2, prompt="Well?")).complete


@pytest.mark.parametrize("cap", [None, 100])
async def test_a_stopped_run_makes_its_remaining_calls(tmp_path, cap):
    await screen(tmp_path, paid(), max_calls=2)
    model = paid()
    assert (await screen(tmp_path, model, release=2, max_calls=cap)).complete
    assert len(model.calls) == 4


async def test_a_stopped_run_whose_calls_are_lost_pays_for_no_new_text_either(tmp_path):
    await screen(tmp_path, paid(), max_calls=2)
    model = paid()
    with pytest.raises(UsageError, match="2 paid calls"):
        await screen(tmp_path, model, release=2, prompt="Well?", texts=TEXTS[::-1])
    assert model.calls == []


async def test_a_finished_run_retries_its_failure_and_pays_for_nothing_else(tmp_path):
    await screen(tmp_path, paid(lambda call: CallFailed("down") if "text 3" in str(call.messages) else YES))
    model = paid()
    with pytest.raises(UsageError, match="--pay-again"):
        await screen(tmp_path, model, release=2, twice=True)
    assert {call.messages[-1]["content"] for call in model.calls} == {"text 3"}


def refusing(call):
    return Reply("", "scripted", refusal="No.") if "text 3" in str(call.messages) else YES


@pytest.mark.parametrize("twice", [False, True])
async def test_an_upgrade_retries_refusals_when_asked_and_pays_for_nothing_else(tmp_path, twice):
    await screen(tmp_path, paid(refusing), twice=twice)
    model = paid()
    assert (await screen(tmp_path, model, release=2, twice=twice, retry_refused=True)).complete
    assert [call.messages[-1]["content"] for call in model.calls] == ["text 3"] * (1 + twice)


async def test_retrying_refusals_does_not_agree_to_pay_for_an_upgrade(tmp_path):
    await screen(tmp_path, paid(refusing))
    model = paid()
    with pytest.raises(UsageError, match="--pay-again"):
        await screen(tmp_path, model, release=2, prompt="Well?", retry_refused=True)
    assert model.calls == []


async def test_pay_again_is_needed_once(tmp_path):
    await screen(tmp_path, paid())
    model, upgrade = paid(lambda _: '{"loaded": false}'), {"release": 2, "prompt": "Well?"}
    assert not (await screen(tmp_path, model, **upgrade, pay_again=True, max_calls=8)).complete
    assert (await screen(tmp_path, model, **upgrade)).complete
    assert len(model.calls) == 6


async def test_pay_again_keeps_the_old_results(tmp_path):
    await screen(tmp_path, paid())
    table = (tmp_path / "screen.csv").read_bytes()
    await screen(tmp_path, paid(lambda _: '{"loaded": false}'), release=2, prompt="Well?", pay_again=True)
    assert [path.read_bytes() for path in tmp_path.glob("earlier/*/screen.csv")] == [table]


async def test_the_next_upgrade_asks_again(tmp_path):
    await screen(tmp_path, paid())
    await screen(tmp_path, paid(), release=2, prompt="Well?", pay_again=True)
    with pytest.raises(UsageError, match=r"hold\. It is later\."):
        await screen(tmp_path, paid(), release=3, prompt="And now?")


async def test_an_edited_prompt_is_explained_once_before_paying(tmp_path, warnings):
    await screen(tmp_path, paid())
    seen = []
    await screen(tmp_path, paid(lambda _: seen.append(len(warnings)) or YES), prompt="Well?")
    assert seen == [1] * 6
    assert "What first is asked has changed" in warnings[0]


async def test_edited_settings_are_named(tmp_path, warnings):
    await screen(tmp_path, paid())
    await screen(tmp_path, paid(), texts=[*TEXTS, "another"])
    assert "corpus, texts. It took 6 paid calls" in warnings[0]


async def test_resuming_needs_no_explanation(tmp_path, warnings):
    await screen(tmp_path, paid(), max_calls=2)
    await screen(tmp_path, paid())
    assert warnings == []


async def bare(folder, model, prompt, texts=TEXTS, **options):
    steady, edited = Skeptic("steady", model), Skeptic("edited", model, instructions=prompt)
    async with Engine(folder, **options) as engine:
        await engine.note("source", "a list")
        for stage, agent in (("first", steady), ("second", edited)):
            async for _ in engine.map(asking(agent), claims(*texts), stage=stage):
                pass
    return engine.run_id


def count_messages(folder):
    with Transcript(folder) as transcript:
        return dict(transcript.query("SELECT run, count(*) FROM messages GROUP BY run"))


async def test_a_changed_prompt_makes_a_new_and_whole_run_under_a_bare_engine(tmp_path):
    old, model = await bare(tmp_path, paid(), "One."), paid()
    new = await bare(tmp_path, model, "Two.")
    assert count_messages(tmp_path) == {old: 24, new: 24}
    assert len(model.calls) == 6
    with Transcript(tmp_path) as transcript:
        assert len(transcript.latest_outcomes(new, "first")) == 6
        assert transcript.notes(new, "source") == ["a list"]


async def test_the_new_run_is_the_one_that_resumes(tmp_path):
    old = await bare(tmp_path, paid(), "One.")
    new = await bare(tmp_path, paid(), "Two.")
    assert await bare(tmp_path, paid(), "Two.", [*TEXTS, "another"]) == new
    assert count_messages(tmp_path) == {old: 24, new: 28}


async def test_going_back_to_a_prompt_is_free_and_mixes_no_runs(tmp_path):
    await bare(tmp_path, paid(), "One.")
    await bare(tmp_path, paid(), "Two.")
    model = paid()
    await bare(tmp_path, model, "One.")
    assert model.calls == []
    assert list(count_messages(tmp_path).values()) == [24] * 3


async def test_a_bare_engine_of_a_later_version_takes_new_items_but_does_not_pay_again(tmp_path):
    await bare(tmp_path, paid(), "One.")
    await bare(tmp_path, paid(), "One.", [*TEXTS, "another"], version=2)
    model = paid()
    with pytest.raises(UsageError, match="pay_again=True"):
        await bare(tmp_path, model, "Two.", version=2)
    assert model.calls == []


class Status(Workflow):
    name = "status"

    async def stages(self, run):
        async def protocol(talk, claim):
            return {"status": "mine"}

        await run.stage("status", protocol, [Claim(text=text) for text in run.corpus.texts])
        return run.publish()


async def test_a_table_stored_before_status_was_renamed_replays(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "RENAMES_STATUS", "something else")
        old = await Status(TEXTS, out=tmp_path, progress=False).run()
    assert old.rows[0] == {"status": "mine"}
    with Audit(tmp_path) as audit:
        assert audit.replay().ok
    new = await Status(TEXTS, out=tmp_path, progress=False).run()
    assert new.rows[0] == {"status": "done", "status_result": "mine"}


async def test_an_upgrade_counts_the_calls_that_an_edited_run_reused(tmp_path):
    await screen(tmp_path, paid())
    await screen(tmp_path, paid(), texts=TEXTS[1:])
    with pytest.raises(UsageError, match="took 5 paid calls"):
        await screen(tmp_path, paid(), texts=TEXTS[1:], release=2, prompt="Well?")
