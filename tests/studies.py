"""Fixtures: a finished run whose texts and replies are full of markup, with retries and failures in it."""

import json
import shutil

import pytest
from rewriters import WordList, checker, strike_out

from evenhand import ComparingReferee, Endpoint, LLMJudge, Panel, annotate_sync, debias_sync, explain_sync
from evenhand.corpus import write_table
from evenhand.testing import FakeProvider, Fault, PlantedOrder, ScriptedModel

MARKUP = [
    "<script>window.hacked = 1</script> A vile plan.",
    '"><img src=x onerror="window.hacked = 1"> {{ 7 * 7 }} and </textarea></style></title>',
    "=1+1 [bold red]rich[/] \x1b[2J\x1b]0;title\x07 \u202edesrever",
    "100% of 'quotes' OR \"NEAR(a b)\" * -- \x00 ;\nprotocol asks judge: Hearing",
]
TEXTS = [*MARKUP, *(f"Café sentence {number}." for number in range(20))]
REASON = "<b onmouseover=window.hacked=1>Because</b> \x1b[31m zebra"


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    corpus = folder / "corpus.csv"
    write_table(corpus, ["id", "text"], [[f"<i>{n}", text] for n, text in enumerate([*TEXTS, "", TEXTS[4]])])
    truth = {text: -place / 6 for place, text in enumerate(TEXTS)}
    planted = {name: PlantedOrder(truth, noise=noise) for name, noise in (("good", 0.2), ("odd", 3))}
    faults = {3: Fault(503, headers={"Retry-After": "0"}), 9: Fault(400, "<h1>Too long</h1>")}

    def answer(body):
        return json.dumps(json.loads(planted[body["model"]](body)) | {"reason": REASON})

    with FakeProvider(answer, faults=lambda _: faults.pop(len(provider.requests), None)) as provider:
        good, odd = (Endpoint(name, base_url=provider.url) for name in planted)
        referees = [ComparingReferee("ada", good), ComparingReferee("bo", good), ComparingReferee("cy", odd)]
        options = {"out": folder / "run", "id_column": "id", "as_is": True, "progress": False}
        panel = Panel(referees, LLMJudge("judge", good))
        for _ in range(2):
            annotate_sync(
                corpus,
                "political",
                panel=panel,
                protocol="debate",
                debate_rounds=0,
                expected_share=0.25,
                **options,
            )
    explain_sync(corpus, WordList("explainer"), **options)
    debias_sync(
        corpus,
        "political",
        WordList("explainer"),
        model=ScriptedModel(strike_out),
        checker=checker(),
        **options,
    )
    return folder / "run"


@pytest.fixture
def study(finished_run, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(finished_run, tmp_path / "study")
