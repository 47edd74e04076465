import csv
import io
import json
import re

import pytest
from roles import YES, Claim, Finding, Skeptic, asking, claims
from studies import MARKUP, REASON

from evenhand import Agent, Audit, Call, CallFailed, Engine, Transcript, UsageError
from evenhand.testing import ScriptedModel


@pytest.fixture
def audit(study):
    with Audit(study) as audit:
        yield audit


@pytest.mark.parametrize("many", [0, 500])
def test_filters(audit, monkeypatch, many):
    monkeypatch.setattr("evenhand.transcript.catalog._MANY_TEXTS", many)
    tuples = audit.list(stage="compare")
    assert len(tuples) == 48 and audit.list(stage="compare", limit=5, offset=2) == tuples[2:7]
    assert audit.list(text="CAFÉ SENTENCE 7.", stage="compare") == [
        e for e in tuples if "Café sentence 7." in e.texts
    ]
    assert [entry.texts for entry in audit.list(agent="debiaser")] == [[MARKUP[0]]]
    assert audit.list(text="%", stage="explain")[0].texts == [MARKUP[3]] and not audit.list(outcome="failed")
    contested = [entry.disagreement for entry in audit.list(disagreement=True)]
    assert (
        contested == sorted(contested, reverse=True) and len(contested) == len(audit.list(agent="judge")) > 0
    )
    with pytest.raises(UsageError, match="use ada, bo"):
        audit.list(agent="Ada")


@pytest.mark.parametrize(
    "query", ['"', "AND", "a OR", "NEAR(", "body:x", "*", "^", "'; DROP TABLE words", "\0", "\ud800", "-x"]
)
def test_a_query_is_never_syntax(audit, query):
    words = "".join(c if c.isalnum() else " " for c in query).strip()
    assert len(audit.search(query, limit=None)) <= len(audit.search(words, limit=None))


def test_search_finds_texts_reasons_and_errors(audit):
    assert len(audit.search("zebr", limit=None)) == 48
    assert len(audit.search('cafe "sentence 1"', stage="explain")) == 1
    [hit] = audit.search("too long")
    assert "Too long" in hit.snippet and not audit.search("zebra giraffe")


def test_show_has_each_attempt_with_its_errors_and_prompts(cli, study, audit):
    [hit] = audit.search("too long")
    shown, raw = (cli("audit", "show", study, hit.entry.number, *flag).stdout for flag in ([], ["--raw"]))
    assert "CallFailed" in shown and "Attempt 2" in shown and "counted: cy: most" in shown
    assert "You are a referee" in raw and "raw reply" in raw and "You are a referee" not in shown
    assert (
        audit.show(hit.entry.conversation[:10]) == audit.show(hit.entry.number + 0) == audit.read(hit.entry)
    )
    assert cli("audit", "show", study, "99999999999999999999999").exit_code == 2


def test_show_numbers_the_turns_as_a_scan_cites_them(cli, study, audit):
    [entry] = audit.list(agent="judge", limit=1)
    turns = audit.show(entry.number).turns
    shown = re.findall(r"asks (\w+): .* \(turn (\d+)\)", cli("audit", "show", study, entry.number).stdout)
    assert shown == [(turn.agent, str(number)) for number, turn in enumerate(turns)]


def test_the_terminal_gets_text(cli, study, audit):
    numbers = [audit.list(text=text[:8])[0].number for text in MARKUP[2:]]
    commands = [["list", study], ["search", study, "rich"], *(["show", study, n, "--raw"] for n in numbers)]
    output = "".join(cli("audit", *command).stdout for command in commands)
    assert "[bold red]rich[/] \\x1b[2J" in output and not set(output) & set("\x1b\x07\0\u202e")
    assert "  | protocol asks judge: Hearing" in output


def test_stats_agree_with_the_record_and_show_the_odd_referee(cli, study):
    stats = json.loads(cli("audit", "stats", study, "--json").stdout)
    with Transcript(study) as transcript:
        expected = transcript.query("SELECT agent, count(*), sum(input_tokens) FROM calls GROUP BY 1")
    assert [(line["agent"], line["calls"], line["input_tokens"]) for line in stats["calls"]] == expected
    assert [sum(line[name] for line in stats["calls"]) for name in ("retries", "failures")] == [1, 1]
    voters = [referee for referee in stats["trust"]["referees"] if referee["name"] != "judge"]
    assert min(voters, key=lambda referee: referee["agreement"])["name"] == "cy"
    assert min(voters, key=lambda referee: referee["weight"])["name"] == "cy"
    assert "agreement with the rest" in cli("audit", "stats", study).stdout


def test_exports(cli, study, audit):
    def export(format):
        return cli("audit", "export", study, "--format", format, "--stage", "compare").stdout

    dialogues, chats = ([json.loads(line) for line in export(f).splitlines()] for f in ("jsonl", "openai"))
    turns = list(csv.DictReader(io.StringIO(export("csv"))))
    assert len(dialogues) == 48 and len(turns) == sum(len(dialogue["turns"]) for dialogue in dialogues)
    assert len(chats) == sum(s.calls - s.failures for s in audit.stats() if s.model in ("good", "odd"))
    assert [turn["role"] for turn in chats[0]["messages"]] == ["system", "user", "assistant"]
    assert json.loads(chats[0]["messages"][-1]["content"])["reason"] == REASON
    assert cli("audit", "export", study, "--out", study / "transcript.sqlite").exit_code == 2


class VoteCollector(Agent[Claim, Finding]):
    def __init__(self, name, helper):
        super().__init__(name)
        self.helper = helper

    async def respond(self, claim, context):
        return Finding(loaded=not (await context.ask(self.helper, claim)).loaded)


async def test_a_users_own_protocol_is_followed_while_it_runs(tmp_path):
    model = ScriptedModel(lambda call: CallFailed("no") if call.messages[-1]["content"] == "bad" else YES)
    skeptic, seen = Skeptic("skeptic", model), []

    async def protocol(talk, claim):
        await talk.ask(skeptic, claim)
        seen.append([entry.status for entry in audit.list(stage="protocol")])
        await talk.call(model, Call([{"role": "user", "content": "direct"}]))
        return await talk.ask(VoteCollector("collector", skeptic), claim)

    async with Engine(tmp_path, concurrency=1) as engine:
        with Audit(tmp_path) as audit:
            assert len([_ async for _ in engine.map(protocol, claims("one", "bad", "two"))]) == 3
            assert seen == [["open"], ["done", "failed", "open"]] and len(audit.search("one")) == 1
            dialogue = audit.read(audit.list(disagreement=True)[0])
    assert [(t.asker, t.agent, t.depth, len(t.calls)) for t in dialogue.turns] == [
        ("protocol", "skeptic", 0, 1),
        ("protocol", "collector", 0, 0),
        ("collector", "skeptic", 1, 1),
    ]
    assert [call.agent for call in dialogue.loose_calls] == ["protocol"]


@pytest.mark.parametrize("junk", [False, True])
async def test_an_index_of_something_else_is_not_believed(study, audit, tmp_path, junk):
    assert audit.list()
    audit.close()
    async with Engine(other := tmp_path / "other") as engine:
        [
            _
            async for _ in engine.map(
                asking(Skeptic("skeptic", ScriptedModel([YES]))), claims("计划非常荒谬")
            )
        ]
    (other / "index.sqlite").write_bytes(b"junk" * 99 if junk else (study / "index.sqlite").read_bytes())
    with Audit(other) as fresh:
        assert len(fresh.list()) == len(fresh.search("荒谬")) == 1 and not fresh.search("谬荒")
