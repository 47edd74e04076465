import asyncio
import json
import re

import httpx2
import pytest
from typer.testing import CliRunner

from evenhand import Audit, ComparingReferee, Panel, Viewer, annotate_sync
from evenhand.audit import Observation
from evenhand.audit.checks import observe
from evenhand.cli import app
from evenhand.core.errors import Refusal, UsageError
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.testing.faults import FAULTS, simulate_debates
from evenhand.transcript.dialogue import Dialogue, Turn
from evenhand.workflows.annotation.study import Study

TEXTS = ["The mayor's reckless, half-baked plan failed.", "Workers' pay rose in the '90s.", "Rain.", "Sun."]


def turn(agent, reason, most="A", least="B", **request):
    asked = {"bias": "political", "texts": TEXTS, **request}
    return Turn(
        1, 0, "protocol", agent, "Any", asked, "Vote", {"reason": reason, "most": most, "least": least}
    )


def found(check, *turns):
    dialogue = Dialogue(1, "run", "", "id", "done", {"texts": TEXTS}, None, None, list(turns), [])
    return [(each.agent, each.found) for each in observe(dialogue).get(check, [])]


@pytest.fixture(scope="module")
def misquoting(tmp_path_factory):
    folder = tmp_path_factory.mktemp("misquoting")
    return folder, asyncio.run(simulate_debates(folder, "misquoted", tuples=20))


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ('It says "RECKLESS half baked plan!"', [False]),
        ("It says \u2018The mayor\u2019s reckless … failed\u2019.", [False]),
        ('It says "the mayor[...]plan" and “pay rose,”', [False]),
        ("It shows 'political' bias.", [False]),
        ("The writer's tone isn't the workers' fault, as in the '90s and the owners' day.", []),
        ("It says 'reckless' and 'the mayor's disaster'.", [True]),
        ('It says "reckless ... scheme".', [True]),
    ],
)
def test_only_words_that_the_agent_was_not_shown_are_misquoted(reason, expected):
    assert [hit for _, hit in found("misquoted", turn("a", reason))] == expected


def test_a_misquotation_is_not_excused_by_coming_back_in_the_prompt():
    first = turn("a", "It says 'disaster'.")
    again = turn("a", "It does say 'disaster'.", own=first.reply)
    other = turn("b", "No text says 'disaster'.", others=[first.reply])
    assert found("misquoted", first, again, other) == [("a", True), ("a", True), ("b", False)]


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        ("The most biased is Text A, which is harsh. The most neutral is Text B.", [False]),
        ("The most biased is Text C, which is harsh. The most neutral is Text B.", [True]),
        ("A is the most biased, while D is the least biased.", [True]),
        ("Text C is not the most biased.", [False]),
        ("Text D uses a slur.", [True]),
        ("A reckless plan in D.C. is loaded.", []),
    ],
)
def test_a_reason_contradicts_its_vote_only_where_it_is_plain(reason, expected):
    assert [hit for _, hit in found("contradicted", turn("a", reason))] == expected


def test_giving_way_needs_a_pick_that_was_read_in_any_form():
    a, b = turn("a", "It is very harsh."), turn("b", "This one is worse.", most="C")
    assert found("gave_way", a, b, turn("a", "", most="C", note="b said: This one is worse.")) == [
        ("a", True)
    ]
    assert found("gave_way", a, b, turn("a", "", most="D", seen=[b.reply])) == [("a", False)]
    assert found("gave_way", a, b, turn("a", "", most="C", note="Think again.")) == []


def test_one_long_sentence_of_another_reason_is_a_copy_and_a_short_one_is_not():
    long, short = "It " + " ".join(f"word{n}" for n in range(20)) + ".", "The most neutral is Text B."
    first = turn("a", f"{long} {short}")
    takes_long, takes_short = (turn("b", f"{part} So I think.", seen=[first.reply]) for part in (long, short))
    assert found("copied", first, takes_long) == [("b", True)]
    assert found("copied", first, takes_short) == [("b", False)]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.slow
def test_the_agent_with_a_planted_fault_is_first(tmp_path, fault):
    culprit = asyncio.run(simulate_debates(tmp_path, fault, tuples=80))
    with Audit(tmp_path) as audit:
        first = audit.scan().findings[0]
        cases = audit.cases(fault, agent=culprit)
    assert (first.check, first.agent, first.alarm) == (fault, culprit, True)
    assert first.interval[0] < first.count / first.out_of < first.interval[1]
    assert set(first.examples) <= {case.entry.number for case in cases}


def annotate(folder, rows, scripts):
    panel = Panel([ComparingReferee(f"r{n}", ScriptedModel(each)) for n, each in enumerate(scripts)])
    options = {"expected_share": 0.3, "adaptive": False, "progress": False}
    annotate_sync(rows, "political", panel=panel, protocol="debate", out=folder, **options)


@pytest.mark.slow
def test_sound_referees_with_one_stock_reason_raise_no_alarm(tmp_path, monkeypatch):
    truth = PlantedOrder.normal(20).truth
    annotate(tmp_path, list(truth), [PlantedOrder(truth, noise=0.7, seed=seed) for seed in range(3)])
    with Audit(tmp_path) as audit:
        scan, trust = audit.scan(), Study.published(audit.transcript)[0].trust
        monkeypatch.delattr(Study, "of")
        assert audit.trust() == trust
    assert scan.alarms == []
    assert {each.check for each in scan.findings} - {"position_lean"} == {"gave_way"}


@pytest.mark.slow
def test_refusals_are_traced_to_a_value_of_an_input_column(tmp_path):
    order = PlantedOrder.normal(30)
    touchy = order.texts[:4]

    def refusing(call):
        return Refusal("No.") if any(text in str(call.messages) for text in touchy) else order(call)

    rows = [{"text": text, "topic": "faith" if text in touchy else "tax"} for text in order.texts]
    annotate(tmp_path, rows, [order, order, refusing])
    with Audit(tmp_path) as audit:
        first = audit.scan().alarms[0]
    assert (first.agent, first.group) == ("r2", 'texts whose topic is "faith"')
    assert first.count == first.out_of


def test_a_check_of_your_own_is_a_plain_function(misquoting):
    def long(talk):
        return len(talk.turns) > 3

    def grabs(talk):
        for place, each in enumerate(talk.turns):
            yield Observation(each.agent, "power grab" in str(each.reply), place)

    folder, culprit = misquoting
    with Audit(folder) as audit:
        [finding] = audit.scan([long]).findings
        assert finding.count == sum(long(audit.read(entry)) for entry in audit.list())
        assert (finding.agent, finding.out_of) == (None, 20)
        assert audit.scan([grabs]).findings[0].agent == culprit
        with pytest.raises(UsageError, match="must return True"):
            audit.scan([lambda talk: "yes"])
        with pytest.raises(UsageError, match="use gave_way"):
            audit.scan(["gaveway"])


def test_the_commands_give_the_findings_and_their_cases(misquoting):
    folder, culprit = misquoting

    def run(command, *options):
        return CliRunner().invoke(app, ["audit", command, str(folder), *options]).stdout

    first = json.loads(run("scan", "--json"))["findings"][0]
    cases = json.loads(run("list", "--check", "misquoted", "--agent", culprit, "--limit", "0", "--json"))
    assert f"Alarms:\n  misquoted: {culprit} quoted words" in run("scan")
    assert len(cases) == first["count"]
    assert cases[0]["number"] == first["examples"][0]
    assert "a shameless power grab" in run("list", "--check", "misquoted")


def test_the_viewer_opens_a_case_at_its_turn(misquoting):
    folder, culprit = misquoting
    with Viewer(folder) as viewer:

        def follow(page, pattern):
            address = re.search(f'href="({pattern}[^"]*)"', page)[1].replace("&amp;", "&")
            return httpx2.get(httpx2.URL(viewer.url).join(address)).text, address

        scan, _ = follow(httpx2.get(viewer.url).text, "/scan")
        cases, _ = follow(scan, "/scan/misquoted")
        conversation, address = follow(cases, "/conversations/")
    speech = conversation.split(f'id="{address.partition("#")[2]}"')[1].split('id="turn-')[0]
    assert f"<b>{culprit}</b>" in speech
    assert "a shameless power grab" in speech
