"""A conversation that goes as in an earlier run is recorded by reference, and the run still reads whole."""

import asyncio
from dataclasses import replace

import pytest
from roles import YES, Finding, Skeptic, asking, claims

from evenhand import Audit, CallFailed, Engine, Reply, Transcript
from evenhand.protocols.engine import references
from evenhand.testing import ScriptedModel

ITEMS = claims("apple", "pear", "plum")
MESSAGES = """SELECT stage, conversation, attempt, key, parent, sender, recipient, type, payload, calls
    FROM messages WHERE run = ? ORDER BY conversation, seq"""
OUTCOMES = """SELECT stage, conversation, attempt, status, item, result, error, retry
    FROM outcomes WHERE run = ? ORDER BY conversation, seq"""


@pytest.fixture
def model():
    return ScriptedModel(lambda _: YES)


@pytest.fixture
def protocol(model):
    return asking(Skeptic("first", model))


@pytest.fixture
def edit(tmp_path):
    """Maps a protocol in the run that a number names, and returns the run's id."""

    async def edit(number, protocol, items=ITEMS, **options):
        async with Engine(tmp_path, settings={"edit": number}, **options) as engine:
            async for _ in engine.map(protocol, items, stage="test"):
                pass
        return engine.run_id

    return edit


@pytest.fixture
def query(tmp_path):
    def query(sql, *parameters):
        with Transcript(tmp_path) as transcript:
            return transcript.query(sql, *parameters)

    return query


@pytest.fixture
def kinds(query):
    return lambda run: dict(query("SELECT kind, count(*) FROM events WHERE run = ? GROUP BY kind", run))


async def test_only_what_is_new_is_written(edit, protocol, kinds):
    await edit(0, protocol)
    second = await edit(1, protocol, [*ITEMS, *claims("fig")])
    assert kinds(second) == {
        "run": 1,
        "reply-type": 1,
        "reused-outcomes": 1,
        "message": 2,
        "call": 1,
        "outcome": 1,
    }


@pytest.mark.parametrize("view", [MESSAGES, OUTCOMES])
async def test_the_views_give_each_run_whole(edit, protocol, query, view):
    first, second = await edit(0, protocol), await edit(1, protocol)
    assert len(query(view, second)) >= len(ITEMS)
    assert query(view, second) == query(view, first)


async def test_the_audit_gives_each_run_whole(edit, protocol, tmp_path):
    first, second = await edit(0, protocol), await edit(1, protocol, ITEMS[1:])
    with Audit(tmp_path) as audit:
        then, now = ([audit.read(entry) for entry in audit.list(run=run)] for run in (first, second))
        assert now == [replace(dialogue, run=second) for dialogue in then[1:]]
        assert [hit.entry.texts for hit in audit.search("plum", run=second)] == [["plum"]]
        assert [(tally.run, tally.conversations) for tally in audit.catalog.tallies()] == [
            (first, 3),
            (second, 2),
        ]
        assert audit.show(now[0].number, second) == now[0]
        assert audit.show(then[0].number, second).run == first
        assert [use.calls for use in audit.transcript.usage(second)] == [2]
        assert len(audit.transcript.first_requests(second, "marker")) == 1
        assert audit.verify().ok


async def test_resuming_adds_only_its_start(edit, protocol, kinds):
    await edit(0, protocol)
    await edit(1, protocol)
    assert kinds(await edit(1, protocol)) == {"run": 2, "reply-type": 1, "reused-outcomes": 1}


async def test_references_lost_in_a_crash_are_written_again(edit, protocol, query, monkeypatch):
    first = await edit(0, protocol)
    with monkeypatch.context() as patch:
        patch.setattr(references.References, "flush", lambda _: None)
        assert query(OUTCOMES, await edit(1, protocol)) == []
    assert query(OUTCOMES, await edit(1, protocol)) == query(OUTCOMES, first)


async def test_each_edit_refers_to_the_run_that_wrote_the_conversation(edit, protocol, query):
    first, _, third = [await edit(number, protocol) for number in range(3)]
    assert query("SELECT from_run FROM reuses WHERE run = ?", third) == [(first,)] * 3


@pytest.mark.parametrize("seats", [["first"], ["first", "second", "third"], ["first", "other"]])
async def test_a_conversation_that_departs_is_written_whole(edit, model, kinds, seats):
    def in_turn(names):
        async def protocol(talk, claim):
            for name in names:
                await talk.ask(Skeptic(name, model), claim)

        return protocol

    await edit(0, in_turn(["first", "second"]))
    written = kinds(await edit(1, in_turn(seats)))
    assert written["message"] == 2 * len(seats) * len(ITEMS)
    assert "reused-outcomes" not in written


async def test_the_same_messages_with_another_result_are_written_whole(edit, protocol, kinds):
    async def negated(talk, claim):
        return Finding(loaded=not (await protocol(talk, claim)).loaded)

    await edit(0, protocol)
    assert kinds(await edit(1, negated)) == {"run": 1, "reply-type": 1, "message": 6, "outcome": 3}


async def test_a_reference_leaves_out_the_attempt_that_failed(edit, query):
    protocol = asking(Skeptic("first", ScriptedModel([CallFailed("timed out"), YES])))
    for number in (0, 0, 1):
        run = await edit(number, protocol, ITEMS[:1])
    assert query("SELECT attempt, type FROM messages WHERE run = ?", run) == [(2, "Claim"), (2, "Finding")]


async def test_a_reused_refusal_can_be_retried_and_the_other_runs_keep_theirs(tmp_path, edit):
    protocol = asking(Skeptic("first", ScriptedModel([Reply("", "m", refusal="No."), YES])))
    runs = []
    for number, retry in [(0, False), (1, False), (2, False), (1, True)]:
        async with Engine(
            tmp_path, settings={"workflow": "w", "edit": number}, retry_refused=retry
        ) as engine:
            async for _ in engine.map(protocol, ITEMS[:1]):
                runs.append(engine.run_id)
    with Audit(tmp_path) as audit:
        listed = {entry.run: entry.status for entry in audit.list()}
        [latest] = audit.transcript.outcomes(audit.transcript.latest_outcomes(runs[1]))
    assert [listed[run] for run in runs[:3]] == ["refused", "done", "refused"]
    assert latest.status == "done"


async def test_latest_outcomes_go_by_when_the_run_took_them_over(edit, protocol, tmp_path):
    await edit(0, protocol)
    async with Engine(tmp_path, settings={"edit": 1}) as engine:
        transcript, run = engine.transcript, engine.run_id
        began = transcript.last()[0]
        [own] = [each.seq async for each in engine.map(protocol, ITEMS[:1], stage="other")]
        reused = [each.seq async for each in engine.map(protocol, ITEMS, stage="test")]
        assert max(reused) < began
        assert transcript.latest_outcomes(run) == reused
        assert transcript.latest_outcomes(run, "other") == [own]
        assert transcript.latest_outcomes(run, after=own) == reused
        assert transcript.latest_outcomes(run, until=own) == [own]
        assert transcript.latest_outcomes(run, until=own - 1) == []


async def test_a_viewer_sees_references_while_the_stage_is_going(edit, protocol, tmp_path, monkeypatch):
    monkeypatch.setattr(references, "_LONGEST_WAIT", 0.01)
    await edit(0, protocol)
    async with Engine(tmp_path, settings={"edit": 1}) as engine, asyncio.timeout(20):

        async def watching(talk, claim):
            if claim in ITEMS:
                return await protocol(talk, claim)
            with Audit(tmp_path) as audit:
                while not (seen := [entry.status for entry in audit.list() if entry.run == engine.run_id]):
                    await asyncio.sleep(0.01)
            return seen

        outcomes = [each async for each in engine.map(watching, [*ITEMS, *claims("fig")], stage="test")]
    assert set(outcomes[-1].result) == {"done"}


@pytest.mark.parametrize("is_resumed", [False, True])
async def test_a_branch_holds_what_its_run_had_reused(edit, protocol, model, query, is_resumed):
    async def changed(talk, claim):
        return await talk.ask(Skeptic("other" if claim == ITEMS[1] else "first", model), claim)

    await edit(0, protocol)
    unbranched = await edit(1, protocol, ITEMS if is_resumed else ITEMS[1:2])
    branch = await edit(1, changed, concurrency=1)
    sql = "SELECT payload ->> 'text', recipient FROM messages WHERE run = ? AND type = 'Claim' ORDER BY 1"
    assert branch != unbranched
    assert query(sql, branch) == [("apple", "first"), ("pear", "other"), ("plum", "first")]
    assert len(query(OUTCOMES, branch)) == 3
