"""Conversations and the votes behind a score, in a real browser."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import pytest
from playwright.sync_api import expect
from roles import YES, Claim, Skeptic, claims

from evenhand import (
    Agent,
    Audit,
    Engine,
    Hearing,
    Lineup,
    Message,
    Panel,
    Reply,
    Ruling,
    Usage,
    Viewer,
    Vote,
    annotate_sync,
    write_report,
)
from evenhand.agents.discussion import Adviser
from evenhand.runs.sync import sync_twin
from evenhand.testing import ScriptedModel

TEXTS = [f"Sentence {number}." for number in range(4)]


class Voter(Agent[Lineup, Vote]):
    def __init__(self, name, first, later):
        super().__init__(name)
        self.first, self.later = first, later

    async def respond(self, lineup, context):
        most = self.first if type(lineup) is Lineup else self.later
        return Vote(reason=f"{self.name} finds {most} loaded.", most=most, least="D")


class Judge(Agent[Hearing, Ruling]):
    async def respond(self, hearing, context):
        return Ruling(reason="A is the harsher.", most="A", least="D")


def annotate(folder, protocol, advisers=()):
    panel = Panel([Voter("ada", "A", "A"), Voter("bo", "B", "C")], Judge("judge"), advisers=advisers)
    annotate_sync(
        TEXTS, "race", panel=panel, protocol=protocol, out=folder, tuples_per_item=0.5, progress=False
    )


def open_conversation(page, viewer, folder, stage):
    with Audit(folder) as audit:
        number = audit.list(stage=stage)[0].number
    page.goto(viewer.url.replace("/?", f"/conversations/{number}?"))


def test_a_debate_says_who_disagreed_why_and_who_won(page, tmp_path):
    annotate(tmp_path, "debate")
    with Viewer(tmp_path) as viewer:
        open_conversation(page, viewer, tmp_path, "compare")
        assert page.locator(".in-short li").all_inner_texts() == [
            "The referees disagreed on the most biased text: ada picked A; bo picked B.",
            "ada and bo picked D as the least biased text.",
            "In round 2, bo changed its mind on the most biased text, from B to C.",
            "The judge ruled that A is the most biased, siding with ada.",
            "The judge ruled that D is the least biased, as all agreed.",
        ]
        headings = [each.partition(":")[0] for each in page.locator(".round h2").all_inner_texts()]
        assert headings == ["Round 1", "Round 2", "Round 3", "The judge's ruling"]
        assert page.inner_text("main").count("Sentence 0.") == 1
        expect(page.locator(".round").nth(1)).to_contain_text("bo finds C loaded.")
        page.locator(".round").nth(1).get_by_text("Raw request").last.click()
        expect(page.get_by_text("bo finds B loaded.").locator("visible=true")).to_have_count(2)


def test_a_ruling_for_a_pick_that_was_given_up_names_who_made_it(page, tmp_path):
    panel = Panel([Voter("ada", "A", "B"), Voter("bo", "C", "C")], Judge("judge"))
    annotate_sync(TEXTS, "race", panel=panel, protocol="debate", out=tmp_path, tuples_per_item=0.5)
    with Viewer(tmp_path) as viewer:
        open_conversation(page, viewer, tmp_path, "compare")
        sentences = page.locator(".in-short li").all_inner_texts()
    assert "The judge ruled that A is the most biased, which ada had said earlier." in sentences


class Decision(Message):
    winner: Literal["ada", "bo"]


class Opinion(Message):
    reason: str


@pytest.mark.parametrize(
    ("reply", "sentence"),
    [
        (Vote(reason="So.", most="B", least="D"), "chair ruled that B is the most biased, siding with bo."),
        (
            Vote(reason="So.", most="C", least="D"),
            "chair ruled that C is the most biased, which no referee said.",
        ),
        (Ruling(reason="So.", most="B", least=None), "chair did not rule on the least biased text."),
        (Ruling(reason="So.", most=None, least=None), "chair found no consensus."),
        (Decision(winner="bo"), 'chair ruled "bo" on winner.'),
        (Opinion(reason="Both have a point."), "chair gave the ruling."),
    ],
)
def test_a_ruling_under_ones_own_protocol_is_marked_and_summarised(page, tmp_path, reply, sentence):
    class Ruler(Agent[Lineup, type(reply)]):
        async def respond(self, lineup, context):
            return reply

    async def chaired(talk, lineup, panel):
        votes, chair = await talk.ask_all(panel.referees, lineup), Ruler("chair")
        talk.ruled_by(chair)
        await talk.ask(chair, lineup)
        return votes

    annotate(tmp_path, chaired)
    with Viewer(tmp_path) as viewer:
        open_conversation(page, viewer, tmp_path, "compare")
        expect(page.locator(".round", has_text="The judge's ruling").locator("b").first).to_have_text("chair")
        assert sentence in page.locator(".in-short li").all_inner_texts()
    page.goto(write_report(tmp_path).as_uri())
    expect(page.locator("#introduction dt:text('chair') + dd")).to_have_text("judge")


def test_a_vote_that_the_protocol_made_up_is_in_the_summary(page, tmp_path):
    annotate(tmp_path, overrule)
    with Viewer(tmp_path) as viewer:
        open_conversation(page, viewer, tmp_path, "compare")
        assert page.locator(".in-short li").last.inner_text() == (
            "The protocol itself cast a vote: C is the most biased, and A the least biased."
        )


def test_a_discussion_has_its_advisers_words(page, tmp_path):
    annotate(tmp_path, "discussion", [Adviser("devil", ScriptedModel(lambda _: "Look at C again."))])
    with Viewer(tmp_path) as viewer:
        open_conversation(page, viewer, tmp_path, "compare")
        expect(page.locator(".round h2").nth(1)).to_contain_text("Round 2: each speaks in turn")
        assert page.locator(".round").nth(1).locator(".reply > p > b").all_inner_texts() == [
            "devil",
            "ada",
            "bo",
        ]
        expect(page.locator(".round").nth(1).locator(".reply > p.text").first).to_have_text(
            "Look at C again."
        )


def test_a_rewrite_shows_each_draft_and_its_verdicts(page, viewer, study):
    with Audit(study) as audit:
        [entry] = audit.list(stage="rewrite", text="vile")
    page.goto(viewer.url.replace("/?", f"/conversations/{entry.number}?"))
    assert page.locator(".round h2").all_inner_texts() == ["What is biased", "Draft 1"]
    expect(page.locator(".round del")).to_have_text("vile")
    expect(page.locator(".round").last).to_contain_text("accepts it")
    expect(page.locator("body")).to_contain_text("reads as loaded here")
    expect(page.locator("#run")).to_contain_text("Rewriting of 24 texts")


def test_a_protocol_of_ones_own_shows_its_tool_calls_and_each_request(page, tmp_path):
    def look_up(word: str) -> str:
        """Defines a word."""
        return f"{word} means very bad"

    wanted = {"id": "1", "function": {"name": "look_up", "arguments": json.dumps({"word": "vile"})}}
    model = ScriptedModel([Reply("", "m", Usage(1, 1), tool_calls=[wanted]), YES, YES])
    skeptic = Skeptic("skeptic", model, tools=[look_up])

    async def twice(talk, claim):
        return [await talk.ask(skeptic, each) for each in (claim, Claim(text=f"{claim.text} Really?"))]

    async def run():
        async with Engine(tmp_path) as engine:
            return [outcome async for outcome in engine.map(twice, claims("A vile plan."))]

    with ThreadPoolExecutor() as pool:  # Playwright has this thread's loop.
        pool.submit(sync_twin(run)).result()
    with Viewer(tmp_path) as viewer:
        open_conversation(page, viewer, tmp_path, "twice")
        assert page.locator(".round h2").all_inner_texts() == ["Round 1", "Round 2"]
        expect(page.locator(".tool")).to_have_text(
            'Called look_up({"word": "vile"}), which returned: vile means very bad'
        )
        expect(page.locator(".request")).to_contain_text("A vile plan. Really?")


async def overrule(talk, lineup, panel):
    await talk.ask_all(panel.referees, lineup)
    return [Vote(reason="My own rule says so.", most="C", least="A")]


@pytest.mark.parametrize(
    ("protocol", "counted", "uncounted"),
    [
        ("debate", ["ada finds A loaded.", "bo finds C loaded.", "A is the harsher."], 4),
        (overrule, ["My own rule says so."], 2),
    ],
)
def test_a_texts_page_lists_the_votes_that_made_its_score(page, tmp_path, protocol, counted, uncounted):
    annotate(tmp_path, protocol)
    with Viewer(tmp_path) as viewer:
        page.goto(viewer.url.replace("/?", "/texts/0?"))
        assert page.locator(".counted").first.locator(".text").all_inner_texts() == counted
        expect(page.locator(".tiles")).to_contain_text(f"of {page.locator('.counted li').count()} votes")
        expect(page.locator(".tuple summary").first).to_contain_text(f"{uncounted} more that did not count")


def test_the_findings_say_what_the_debate_changed(page, tmp_path):
    annotate(tmp_path, "debate")
    with Viewer(tmp_path) as viewer:
        page.goto(viewer.url)
        page.get_by_role("link", name="Findings").click()
        expect(page.locator("tr", has_text="A voter changed a pick").locator("td").nth(1)).to_have_text("2")
