from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Literal

import httpx2
import pytest
from pydantic import Field, create_model

from evenhand import Agent, Audit, Engine, LLMAgent, Message, NotPick, Pick, Transcript, Viewer, publish
from evenhand.agents.panel.judge import Ruling
from evenhand.agents.panel.rater import Rating
from evenhand.agents.panel.referee import Vote
from evenhand.core.picks import declared_picks
from evenhand.protocols.engine import conversation
from evenhand.runs.workflow import Workflow
from evenhand.testing import ScriptedModel
from evenhand.transcript.dialogue import find_dialogue
from evenhand.transcript.picks import picks_in

GUILTY, NOT = "guilty on all counts", "not guilty"
TEXTS = ["Quillfeather is not on trial for a verdict.", "The drains were blocked."]


class Case(Message):
    text: str


class Verdict(Message):
    why: str
    verdict: Literal["guilty on all counts", "not guilty"]


class Juror(Agent[Case, Verdict]):
    def __init__(self, name, verdict, why="Plain."):
        super().__init__(name)
        self.said = Verdict(why=why, verdict=verdict)

    async def respond(self, request, context):
        return self.said


class Colour(Enum):
    RED = "a deep red"


@dataclass
class Plain:
    sure: bool
    why: str


SPLIT = [Juror("a", GUILTY, "Marzipan."), Juror("b", GUILTY), Juror("c", NOT)]


def trial(jury, foreman=None, *, says_who_rules=True):
    async def hear(talk, text):
        await talk.ask_all(jury, Case(text=text))
        if foreman:
            if says_who_rules:
                talk.ruled_by(foreman)
            await talk.ask(foreman, Case(text=f"Rule on: {text}"))

    return hear


async def hold(folder, protocol, **options):
    async with Engine(folder, **options) as engine:
        outcomes = await engine.map(protocol, TEXTS)
    assert [each.status for each in outcomes] == ["done", "done"]
    return engine.run_id


def listed(folder, **filters):
    with Audit(folder) as audit:
        return list(audit.list(**filters))


@pytest.mark.parametrize(
    ("annotation", "is_pick"),
    [
        (bool, True),
        (Colour | None, True),
        (Literal["a b c", "d"] | None, True),
        (Annotated[int, Field(ge=1, le=5)], True),
        (Annotated[int, Field(ge=1, le=5)] | None, True),
        (Annotated[int | None, Field(gt=0, lt=5)], True),
        (Annotated[float, Field(ge=0, le=5, multiple_of=0.5)], True),
        (Annotated[str, Pick], True),
        (Annotated[str, Pick()] | None, True),
        (Annotated[bool, NotPick], False),
        (Annotated[float, Field(ge=0, le=1)], False),
        (Annotated[int, Field(ge=0)], False),
        (Literal["a"] | str, False),
        (str, False),
    ],
)
def test_a_pick_is_known_by_its_type(annotation, is_pick):
    assert declared_picks(create_model("Reply", field=annotation)).picks == ["field"] * is_pick
    assert declared_picks(annotation).picks == ["value"] * is_pick


def test_the_picks_of_built_in_and_other_replies():
    assert declared_picks(Vote).picks == ["most", "least"]
    assert declared_picks(Ruling).picks == ["most", "least"]
    assert declared_picks(Rating).picks == ["level"]
    assert declared_picks(Plain).picks == ["sure"]
    assert declared_picks(dict[str, str]).picks is None


def test_a_mark_is_not_in_the_schema():
    marked, plain = (create_model("Reply", __base__=Message, a=kind) for kind in (Annotated[str, Pick], str))
    assert marked.model_json_schema() == plain.model_json_schema()


async def test_a_jury_with_long_verdicts_is_split(tmp_path):
    await hold(tmp_path, trial(SPLIT))
    assert [each.disagreement for each in listed(tmp_path)] == pytest.approx([2 / 3] * 2)


async def test_short_reasons_are_no_votes(tmp_path):
    await hold(tmp_path, trial([Juror("a", NOT, "No proof."), Juror("b", NOT, "Alibi.")]))
    assert [each.disagreement for each in listed(tmp_path)] == [0, 0]


async def test_a_bare_reply_is_a_vote_by_its_type(tmp_path):
    kind = Literal["guilty on all counts", "not guilty"]
    jury = [
        LLMAgent[Case, kind](
            name, ScriptedModel(lambda _, said=said: f'{{"answer": "{said}", "value": "{said}"}}')
        )
        for name, said in (("a", GUILTY), ("b", NOT))
    ]
    await hold(tmp_path, trial(jury))
    assert [each.disagreement for each in listed(tmp_path)] == [1, 1]


async def test_a_run_without_types_reads_as_before_and_gains_them_without_branching(tmp_path, monkeypatch):
    jury, foreman = [Juror("a", GUILTY), Juror("b", GUILTY), Juror("c", NOT)], Juror("foreman", NOT)
    with monkeypatch.context() as patch:
        patch.setattr(conversation, "declare_reply", lambda *_: None)
        first = await hold(tmp_path, trial(jury, foreman, says_who_rules=False))
    assert listed(tmp_path, disagreement=True) == []
    assert await hold(tmp_path, trial(jury, foreman)) == first
    assert len(listed(tmp_path, disagreement=True, overruled=True)) == 2
    await hold(tmp_path, trial(jury, foreman))
    with Transcript(tmp_path) as transcript:
        assert transcript.query("SELECT count(*) FROM events WHERE kind = 'reply-type'") == [(4,)]
        assert transcript.query("SELECT count(*) FROM events WHERE kind = 'ruled-by'") == [(2,)]
    await hold(tmp_path, trial(jury, foreman, says_who_rules=False))
    assert listed(tmp_path, overruled=True) == []


async def test_a_branch_and_a_run_that_reuses_keep_the_types_and_the_judge(tmp_path):
    first = await hold(tmp_path, trial(SPLIT, Juror("foreman", GUILTY)))
    branch = await hold(tmp_path, trial(SPLIT, Juror("foreman", NOT)))
    reusing = await hold(tmp_path, trial(SPLIT, Juror("foreman", NOT)), seed=1)
    assert len(listed(tmp_path, run=first, overruled=True)) == 0
    assert len(listed(tmp_path, run=branch, overruled=True, disagreement=True)) == 2
    assert len(listed(tmp_path, run=reusing, overruled=True, disagreement=True)) == 2


async def test_the_viewer_marks_the_ruling(tmp_path):
    await hold(tmp_path, trial(SPLIT, Juror("foreman", NOT)))
    number = listed(tmp_path)[0].number
    with Viewer(tmp_path) as viewer:
        page = httpx2.get(viewer.url.replace("/?", f"/conversations/{number}?"), follow_redirects=True).text
    assert "The judge&#39;s ruling" in page
    assert "The agents disagreed on verdict" in page
    assert "siding with c, against the majority" in page


def test_an_archive_keeps_picks_and_drops_free_text(tmp_path):
    class Trial(Workflow):
        name = "trial"

        async def stages(self, run):
            await run.stage("hear", trial(SPLIT, Juror("foreman", NOT)), run.corpus.texts)
            return run.publish()

    Trial(TEXTS, out=tmp_path / "run", progress=False).run_sync()
    publish(tmp_path / "run", tmp_path / "archive", no_texts=True)
    [first, _] = listed(tmp_path / "archive", overruled=True, disagreement=True)
    with Transcript(tmp_path / "archive") as transcript:
        dialogue = find_dialogue(transcript, str(first.number))
    assert picks_in(dialogue)["verdict"].last == [f'"{GUILTY}"', f'"{GUILTY}"', f'"{NOT}"']
    assert dialogue.turns[0].reply["why"] == "[withheld]"


def test_an_archive_drops_options_that_were_made_from_a_text(tmp_path):
    class Chooser(Agent[Case, Message]):
        async def respond(self, request, context):
            word = request.text.split()[0]
            return create_model("Choice", __base__=Message, word=Literal[word])(word=word)

    class Trial(Workflow):
        name = "trial"

        async def stages(self, run):
            await run.stage("hear", trial([Chooser("a")]), run.corpus.texts)
            return run.publish()

    Trial(TEXTS, out=tmp_path / "run", progress=False).run_sync()
    publish(tmp_path / "run", tmp_path / "archive", no_texts=True)
    assert b"Quillfeather" not in (tmp_path / "archive" / "transcript.sqlite").read_bytes()
