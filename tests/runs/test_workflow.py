import pytest
from panels import comparers
from rewriters import WordList, strike_out

from evenhand import (
    Audit,
    Debiaser,
    Engine,
    Layout,
    LLMAgent,
    Message,
    ProtocolDefaults,
    Text,
    Transcript,
    UsageError,
    Workflow,
    annotate,
    debias,
    estimate,
    write_report,
)
from evenhand.runs.workflow import LAYOUTS
from evenhand.testing import ScriptedModel

TEXTS = [f"text {number}" for number in range(12)]
TRUTH = {text: number / 6 - 1 for number, text in enumerate(TEXTS)}


class Length(Message):
    letters: int


class Counter(LLMAgent[Text, Length]):
    def prompt(self, request):
        return request.text


class Count(Workflow):
    name = "count"

    async def stages(self, run):
        counter = Counter("counter", self.model)
        await run.stage("count", lambda talk, text: talk.ask(counter, Text(text=text)), run.corpus.texts)
        return run.publish()


def counting(folder, texts=TEXTS, kind=Count, **options):
    workflow = kind(texts, out=folder, progress=False, **options)
    workflow.model = ScriptedModel(lambda call: Length(letters=len(call.messages[-1]["content"])))
    return workflow


async def test_an_edited_run_that_reuses_the_rest_replays(tmp_path):
    class Recount(Count):
        name = "recount"

    await counting(tmp_path, kind=Recount).run()
    edited = await counting(tmp_path, ["new", *TEXTS[:0:-1]], Recount).run()
    with Audit(tmp_path) as audit:
        assert audit.transcript.query("SELECT count(*) FROM reuses") == [(11,)]
        assert audit.replay().ok
    assert [row["letters"] for row in edited.rows] == [3, 7, 7, *[6] * 9]


async def test_a_users_workflow_stops_at_its_budget_and_resumes(tmp_path):
    stopped = await counting(tmp_path, max_calls=5).run()
    finished = await (second := counting(tmp_path)).run()
    assert not stopped.complete
    assert len(second.model.calls) == 7
    assert finished.rows[10] == {"status": "done", "letters": 7}


async def test_a_dry_run_scales_up_a_sample_and_writes_nothing(tmp_path):
    workflow = counting(tmp_path / "run", [f"text {number}" for number in range(1000)])
    assert (await workflow.estimate()).calls == 1000
    assert not workflow.model.calls
    assert not (tmp_path / "run").exists()


async def test_a_users_workflow_shows_its_texts_in_the_report(tmp_path):
    await counting(tmp_path).run()
    assert "text 11" in write_report(tmp_path).read_text()


async def test_a_layout_of_ones_own_replays_with_its_code_and_is_checked_without(tmp_path):
    def write(record, sources, folder):
        outcomes = record.transcript.outcomes(sources["outcomes"])
        (folder / "total.txt").write_text(str(sum(each.result["letters"] for each in outcomes)))

    class Total(Count):
        name = "total"
        layout = Layout(name, write, ["total.txt"])

    await counting(tmp_path, kind=Total).run()
    with Audit(tmp_path) as audit:
        assert audit.replay().files == {"total.txt": "matches"}
        del LAYOUTS["total"]
        assert audit.replay().ok
        (tmp_path / "total.txt").write_text("0")
        assert not audit.replay().ok


def test_a_workflow_cannot_take_a_built_in_name():
    with pytest.raises(UsageError, match="cannot be named"):
        type("Mine", (Count,), {"name": "annotate"})


async def test_a_default_that_is_spelled_out_is_the_same_run(tmp_path):
    for spelled in ({}, {"words": 5, "tries": 1}):
        debiaser = Debiaser("debiaser", ScriptedModel(strike_out))
        options = {"rewriting": "single", "debiaser": debiaser, **spelled}
        await debias(["A vile plan."], "political", WordList("explainer"), out=tmp_path, **options)
    with Transcript(tmp_path) as transcript:
        assert len(transcript.runs()) == 1


@pytest.mark.parametrize("kind", ["batch", "call", "outcome", "message", "run", "conclusion"])
async def test_a_note_of_any_kind_leaves_the_engine_alone(tmp_path, kind):
    async with Engine(tmp_path) as engine:
        await engine.note(kind, [1, 2])
    async with Engine(tmp_path, max_calls=1) as engine:
        assert engine.spending() == []
    with Audit(tmp_path) as audit:
        assert audit.transcript.notes(engine.run_id, kind) == [[1, 2]]
        assert audit.stats() == []


@ProtocolDefaults(
    method="count", tuples_per_item=3, cut_at_zero=True, calls_per_tuple=2, methods="One voted."
)
async def first_only(talk, lineup, panel):
    return [await talk.ask(panel.referees[0], lineup)]


async def test_a_users_protocol_declares_its_defaults(tmp_path):
    options = {"panel": comparers(TRUTH, 0.1), "protocol": first_only}
    summary = (await annotate(TEXTS, "political", out=tmp_path, **options)).summary
    assert summary.conversations == {"scored": 36}
    assert summary.cut.method == "zero"
    assert (await estimate(TEXTS, "political", **options)).calls == 72
    with Audit(tmp_path) as audit:
        assert "One voted. A text's score, from -1 to 1, is the share of votes" in audit.methods()


async def test_a_result_field_called_status_has_a_column_of_its_own(tmp_path):
    class Triage(Workflow):
        name = "triage"

        async def stages(self, run):
            async def triage(talk, text):
                return {"status": "urgent"}

            await run.stage("triage", triage, run.corpus.texts)
            return run.publish()

    result = await Triage(TEXTS, out=tmp_path, progress=False).run()
    assert result.rows[0] == {"status": "done", "status_result": "urgent"}
