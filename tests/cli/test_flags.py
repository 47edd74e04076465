"""Flags of `annotate` and `audit` have the effect that their keywords have in Python."""

import json
import re
from pathlib import Path

import pytest

from evenhand.testing import FakeProvider, Fault, PlantedOrder

PLANTED = PlantedOrder.normal(16)
TOPICS = {text: ("tax", "law")[number % 2] for number, text in enumerate(PLANTED.texts)}


@pytest.fixture
def provider():
    with FakeProvider(PLANTED) as provider:
        yield provider


@pytest.fixture
def annotate(cli, provider):
    Path("texts.csv").write_text("\n".join(["text,topic", *map(",".join, TOPICS.items())]))

    def annotate(*flags, source="texts.csv", out="run"):
        model = ["--model", "m", "--base-url", provider.url]
        result = cli("annotate", source, "--bias", "race", "--out", out, *model, *flags)
        assert result.exit_code == 0, result.output

    return annotate


def lineups(provider):
    prompts = [request["messages"][-1]["content"] for request in provider.requests]
    return [re.findall(r'^[A-D]: "(.*)"$', prompt, re.MULTILINE) for prompt in prompts]


def test_within_compares_only_texts_that_share_a_value(annotate, provider):
    annotate("--within", "topic")

    topics = {frozenset(TOPICS[text] for text in texts) for texts in lineups(provider) if texts}
    assert topics == {frozenset(["tax"]), frozenset(["law"])}


def test_a_codebook_is_in_every_request(annotate, provider):
    Path("codebook.txt").write_text("Sarcasm counts as bias.")

    annotate("--codebook", "codebook.txt")

    assert {"Sarcasm counts as bias." in str(request["messages"]) for request in provider.requests} == {True}


def test_a_context_column_is_shown_with_the_texts(annotate, provider):
    provider.answer = lambda body: json.dumps({"reason": "", "most": "A", "least": "B"})

    annotate("--context-column", "topic", "--expected-share", 0.5, "--tuples-per-item", 1)

    assert re.search(r"\b(tax|law)\b", provider.requests[0]["messages"][-1]["content"])


def test_examples_set_the_cut(annotate, provider, rows):
    provider.answer = PlantedOrder(
        {text: score + 9 for text, score in PLANTED.truth.items()}
    )  # All seem biased.
    ranked = sorted(PLANTED.texts, key=PLANTED.truth.get)
    labels = [f"{text},{'yes' if place >= 12 else 'no'}" for place, text in enumerate(ranked)]
    Path("examples.csv").write_text("\n".join(["text,label", *labels]))

    annotate("--examples", "examples.csv", "--tuples-per-item", 4)

    biased = {row["text"] for row in rows("run/scores.csv") if row["is_biased"] == "True"}
    assert set(ranked[14:]) <= biased <= set(ranked[10:])


def test_extend_places_new_texts_on_the_scale_of_a_run(annotate, provider, rows):
    annotate()
    added = {"A far worse sentence.": 9.0, "A far better sentence.": -9.0}
    provider.answer = PlantedOrder(PLANTED.truth | added)
    Path("added.txt").write_text("\n".join(added))

    annotate("--extend", "run", source="added.txt", out="added")

    assert [row["is_biased"] for row in rows("added/scores.csv")] == ["True", "False"]


def test_a_refusal_is_asked_again_only_with_retry_refused(annotate, provider, cli):
    refusal = Fault(400, {"error": {"code": "content_filter", "message": "It was filtered."}})
    provider.faults = lambda body: refusal if PLANTED.texts[0] in str(body["messages"]) else None
    annotate("--expected-share", 0.5)
    provider.faults = None
    provider.requests.clear()

    annotate("--expected-share", 0.5)
    unasked = len(provider.requests)
    annotate("--expected-share", 0.5, "--retry-refused")

    assert unasked == 0
    assert any(PLANTED.texts[0] in texts for texts in lineups(provider))


@pytest.mark.parametrize(
    ("flags", "count"),
    [
        (["--limit", 3], 3),
        (["--outcome", "done"], 32),
        (["--outcome", "failed"], 0),
        (["--disagreement"], 0),
        (["--text", "sentence 15."], 8),
    ],
)
def test_audit_list_filters(flags, count, annotate, cli):
    annotate("--expected-share", 0.5, "--no-adaptive")

    listed = cli("audit", "list", "run", "--json", "--stage", "compare", *flags).stdout

    assert listed.count('"conversation"') == count


def test_audit_export_writes_a_web_page(annotate, cli):
    annotate()

    cli("audit", "export", "run", "--html", "--out", "page.html")

    assert PLANTED.texts[0] in Path("page.html").read_text("utf-8")
