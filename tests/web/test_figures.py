"""Every page's figures against the command line's, on each kind of run."""

import csv
import io
import json
import re
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from held_runs import held_run
from panels import comparers, readers
from typer.testing import CliRunner

from evenhand import Hearing, LLMJudge, Panel, Refusal, Viewer, annotate_sync, write_report
from evenhand.cli import app
from evenhand.corpus import write_table
from evenhand.testing import PlantedOrder, ScriptedModel

PLANTED = PlantedOrder.normal(60)
TRUTH = PLANTED.truth
CELLS = "rows => rows.map((row) => [...row.cells].map((cell) => cell.innerText.trim()))"


def say(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@dataclass
class Shown:
    """The run that a viewer opens on."""

    folder: Path
    url: str
    printed: str | None
    """What `annotate` prints at its end."""
    earlier_calls: list[dict]

    def audit(self, command, *options):
        return json.loads(say("audit", command, self.folder, *options, "--json"))

    @property
    def run(self):
        return self.audit("stats")["conversations"][-1]["run"]

    def listed(self, *options):
        return self.audit("list", "--run", self.run, "--limit", 0, *options)

    def scores(self):
        """Each distinct text's first row of `scores.csv`."""
        rows = csv.DictReader(io.StringIO((self.folder / "scores.csv").read_text("utf-8-sig")))
        return {row["text"]: row for row in reversed([*rows]) if row["text"]}

    def open(self, page, path, query=""):
        page.goto(self.url.replace("/?", f"{path}?{query}&"))


def annotate(folder, texts, panel, **options):
    """The file repeats its two most biased texts, and has a row with none."""
    texts = [*texts, *sorted(texts, key=TRUTH.get)[-2:], ""]
    write_table(
        source := folder / "in.csv", ["text", "outlet"], [[t, "ab"[n % 2]] for n, t in enumerate(texts)]
    )
    return str(annotate_sync(source, "political", panel=panel, out=folder / "run", progress=False, **options))


def finished(folder):
    judge = LLMJudge("judge", ScriptedModel(PLANTED))
    panel = Panel(comparers(TRUTH, 0.3, 0.6, 2).referees, judge)
    return annotate(folder, PLANTED.texts, panel, protocol="debate", tuples_per_item=1)


def edited(folder):
    return annotate(folder, PLANTED.texts[2:], comparers(TRUTH, 0.3, 0.6), expected_share=0.3)


def screened(folder):
    return annotate(folder, PLANTED.texts, comparers(TRUTH, 0.3), screen=readers(TRUTH, 0.3, 0.3))


def custom(folder):
    chair = LLMJudge("chair", ScriptedModel(PLANTED))

    async def chaired(talk, lineup, panel):
        if PLANTED.texts[0] in lineup.texts:
            raise Refusal("Not this one.")
        votes = await talk.ask_all(panel.referees, lineup)
        talk.ruled_by(chair)
        return [*votes, await talk.ask(chair, Hearing(lineup=lineup, votes=tuple(votes), final=True))]

    panel = comparers(TRUTH, 0.3, 0.6, 1)
    return annotate(folder, PLANTED.texts, panel, protocol=chaired, tuples_per_item=1, expected_share=0.3)


RUNS = {"finished": finished, "live": None, "edited": edited, "screened": screened, "custom": custom}


@pytest.fixture(scope="module", params=RUNS)
def shown(request, tmp_path_factory):
    folder, printed, earlier = tmp_path_factory.mktemp(request.param), None, []
    run = folder / "run"
    with ExitStack() as stack:
        if request.param == "edited":
            annotate(folder, PLANTED.texts[:-3], comparers(TRUTH, 0.3, 0.6), expected_share=0.3)
            earlier = json.loads(say("audit", "stats", run, "--json"))["calls"]
        if request.param == "live":
            stack.enter_context(held_run(PlantedOrder.normal(30).truth, "political", run, votes=55))
        else:
            printed = RUNS[request.param](folder)
        yield Shown(run, stack.enter_context(Viewer(run)).url, printed, earlier)


ended = pytest.mark.parametrize("shown", [name for name in RUNS if name != "live"], indirect=True)


def table(page, heading=None):
    within = page.locator("section", has=page.get_by_role("heading", name=heading)) if heading else page
    return within.locator("tr:has(td)").evaluate_all(CELLS)


def every_row(page):
    rows = table(page)
    while (further := page.locator("a[rel=next]")).count():
        with page.expect_navigation():
            further.click()
        rows += table(page)
    return rows


def tiles(page):
    first = page.locator(".tiles").first
    names, values = (first.locator(part).all_text_contents() for part in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def figure(value, style):
    return "\N{EN DASH}" if value in (None, "") else format(float(value), style)


@pytest.fixture(params=["overview", "report"])
def figures(request, page, shown, tmp_path):
    """Each of the two pages that have a run's main figures."""
    is_report = request.param == "report"
    page.goto(write_report(shown.folder, tmp_path / "report.html").as_uri() if is_report else shown.url)
    return page


def test_trust_progress_and_calls_are_those_of_audit_stats(figures, shown):
    stats, found = shown.audit("stats"), tiles(figures)
    trust = stats["trust"]
    halves = "" if trust["split_half"] is None else f" split-half {trust['split_half']:.2f}"
    assert found["Reliability"] == f"{trust['reliability']:.2f}{halves}"
    assert found.get("Same two picks") == (trust["agreement"] and f"{trust['agreement']:.0%}")
    assert [
        [cell.removeprefix("lowest ").removesuffix(" screen") for cell in row[:4]]
        for row in table(figures, "Referees")
    ] == [
        [each["name"], figure(each["weight"], ".2f"), str(each["votes"]), figure(each["agreement"], ".0%")]
        for each in trust["referees"]
    ]

    assert {
        (row[0].replace("second votes", "review"), status, int(number))
        for row in table(figures, "Progress")
        for number, status in re.findall(r"(\d+)\s(\w+)", row[3])
    } == {tuple(each.values())[1:] for each in stats["conversations"] if each["run"] == shown.run}

    # The command counts every run in the folder, and the page one.
    names, before = ("calls", "input_tokens", "output_tokens"), {e["agent"]: e for e in shown.earlier_calls}
    calls = {e["agent"]: [e[n] - before.get(e["agent"], {}).get(n, 0) for n in names] for e in stats["calls"]}
    assert {row[0]: row[2:5] for row in table(figures, "Calls that")} == {
        agent: [f"{number:,}" for number in numbers] for agent, numbers in calls.items()
    }
    assert found["Calls"] == f"{sum(numbers[0] for numbers in calls.values()):,}"
    total = f"made {sum(each['calls'] for each in stats['calls']):,} calls"
    assert (total in figures.inner_text("main")) == bool(shown.earlier_calls)
    assert shown.audit("verify")["digest"] in figures.inner_text("main")


@ended
def test_the_counts_and_the_cut_are_those_that_annotate_printed(figures, shown):
    found, scores = tiles(figures), shown.scores().values()
    cut = figures.locator(".histogram").get_by_text("cut").text_content().removeprefix("cut ")
    assert f"Scored {found['Rows scored']} rows" in shown.printed
    assert f"Biased: {found['Biased rows']} rows, above {cut}" in shown.printed
    assert found["Texts scored"] == f"{sum(bool(row['bias_score']) for row in scores)} of {len(scores)}"
    assert found["Biased"] == str(sum(row["is_biased"].lower() == "true" for row in scores))
    bars = figures.locator(".histogram title").all_text_contents()
    assert sum(int(bar.split()[0]) for bar in bars) == int(found["Texts scored"].split()[0])
    for name, words in (("Estimated true share", "errors, "), ("Screen agrees with the panel", "panel on ")):
        printed = re.search(rf"{words}(\d+%) \((.*?)\)", shown.printed)
        assert found.get(name) == (printed and " ".join(printed.groups()))


@ended
def test_the_texts_have_the_figures_of_scores_csv(page, shown):
    scores = shown.scores()
    for order in ("", "least"):
        shown.open(page, "/texts", f"order={order}")
        assert page.inner_text("h1") == f"{len(scores)} texts"
        assert {row[3]: row[1:3] for row in every_row(page)} == {
            text + " biased" * (row["is_biased"].lower() == "true"): [
                figure(row["bias_score"], "+.2f"),
                figure(row["bias_se"], ".2f"),
            ]
            for text, row in scores.items()
        }


@ended
def test_a_texts_page_has_its_score_and_the_votes_of_judgements_csv(page, shown, rows):
    for item in (1, 30, 57):
        shown.open(page, f"/texts/{item}")
        found, row = tiles(page), shown.scores()[page.inner_text("blockquote")]
        assert found["Score"] == f"{figure(row['bias_score'], '+.2f')} ± {figure(row['bias_se'], '.2f')}"
        assert found["Chance of being above the cut"] == figure(row["p_biased"], ".0%")
        id = page.inner_text("h1").removeprefix("Text ")
        votes = [vote for vote in rows(shown.folder / "judgements.csv") if id in vote.values()]
        for pick, column in (("most", "BestItem"), ("least", "WorstItem")):
            times = sum(vote[column] == id for vote in votes)
            assert found.get(f"Picked as {pick}", "0 of 0 votes") == f"{times} of {len(votes)} votes"


def test_the_conversations_are_those_of_audit_list_search_and_show(page, shown):
    shown.open(page, "/conversations")
    assert [[row[0], *row[2:4]] for row in every_row(page)] == [
        [str(each["number"]), each["status"], f"{each['disagreement']:.0%}" * bool(each["disagreement"])]
        for each in shown.listed()
    ]
    shown.open(page, "/conversations", 'q="sentence 7"')
    hits = shown.audit("search", '"sentence 7"', "--run", shown.run)
    assert [int(row[0]) for row in every_row(page)] == [hit["number"] for hit in hits]

    number = shown.listed("--stage", "compare", "--outcome", "done")[0]["number"]
    turns = shown.audit("show", number, "--run", shown.run)["turns"]
    shown.open(page, f"/conversations/{number}")
    assert [each.split()[1::2] for each in page.locator(".reply .picks").all_text_contents()] == [
        [turn["reply"][pick] or "none" for pick in ("most", "least")] for turn in turns
    ]


def test_the_scan_is_that_of_audit_scan(page, shown):
    printed, findings = say("audit", "scan", shown.folder), shown.audit("scan")["findings"]
    shown.open(page, "/scan")
    assert page.inner_text("h1 + p") in printed
    assert [row[1] for row in table(page)] == [each["sentence"] for each in findings]
    for check in {each["check"] for each in findings}:
        shown.open(page, f"/scan/{check}")
        cases = [str(case["number"]) for case in shown.listed("--check", check)]
        assert [row[0] for row in every_row(page) if len(row) > 1] == cases


@ended
def test_the_findings_are_those_that_their_commands_printed(page, shown):
    def assert_printed(printed):
        shown.open(page, "/findings")
        unescaped = printed.replace("\\_", "_")
        lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in unescaped.splitlines()]
        assert [row for row in table(page) if row not in lines] == []
        return table(page)

    shown.open(page, "/findings")
    unasked = table(page)
    debate = say("audit", "debate", shown.folder)
    assert unasked in ([], assert_printed(debate))
    printed = debate + say("compare", shown.folder, "--by", "outlet")
    assert len(assert_printed(printed)) > 5
    rows = re.search(r"Biased: (\d+) rows", shown.printed)[1]
    assert f"that is {rows} of" in page.inner_text("#result")
