"""Each command's dry run, against what a provider then sees. `pytest -s` prints the errors."""

import json
import re
from collections import Counter
from importlib import resources
from pathlib import Path
from random import Random

import pytest
from biographies import interpret
from rewriters import checker
from typer.main import get_command

from evenhand.agents.rewriting.tagger import Entities, Tagger
from evenhand.cli import app
from evenhand.corpus import read_table, write_table
from evenhand.evaluation import rewrite_metrics
from evenhand.testing import FakeProvider, PlantedOrder
from evenhand.workflows.training.targets import BANDS

DEMO = resources.files("evenhand") / "data" / "demo.csv"
LOADED = "vile|absurd|reckless"
GROUPS = {
    "Muslims": "religion/islam",
    "Democrats": "affiliation/left",
    "nurses": "occupation/trades",
    "Kenyans": "origin/african",
    "Germans": "origin/european",
}
REASON = (
    "The wording of this text passes judgement on the people that it describes instead of reporting what "
    "they did, while the others keep to the facts and attribute any opinion to its source."
)


class Truth(dict):
    def __missing__(self, text):
        return 2 * bool(re.search(LOADED, text)) - 1 + Random(text).gauss(0, 0.3)


class Chat:
    """Answers every built-in prompt from its text, and counts the tokens of its replies."""

    def __init__(self):
        self.drafts = Counter()
        self.passing, self.written, self.referee = 1, 0, PlantedOrder(Truth(), noise=0.5)

    def __call__(self, body):
        reply = json.dumps(self.answer(body), separators=(",", ":"))
        self.written += len(reply) // 4 + 1
        return reply

    def answer(self, body):
        system, prompt = body["messages"][0]["content"], body["messages"][-1]["content"]
        if prompt.startswith("Replace "):
            groups = re.findall(r"\w+/[\w -]+", prompt.partition(" from: ")[2])[:3]
            words = ["Italians", "Hindus", "lawyers"]
            return {"alternatives": [{"group": g, "words": w} for g, w in zip(groups, words, strict=False)]}
        if not (found := re.search(r"^Text: (.*)$", prompt, re.MULTILINE)):
            return json.loads(self.referee(body)) | {"reason": REASON}
        text = json.loads(found[1])
        if "Things: " in prompt:
            return json.loads(interpret(body, meant={"anything else": []}))
        if "Protected: " in prompt:
            task = re.findall(r"(?:knows|likes) \w+ \w+", text)
            return {"task": task, "bias": re.findall(r"^\w+|\b(?:s?he|her|his)\b", text)}
        if "Find the words" in system:
            return {"keywords": [{"words": word, "group": GROUPS[word]} for word in GROUPS if word in text]}
        if "Decide whether" in system:
            biased = text in read_table(DEMO).column("text")[1::2] or bool(re.search(LOADED, text))
            return {"biased": biased, "rewrite": re.sub(r" \S+", "", text, count=1) if biased else ""}
        self.drafts[text] += 1
        passes = Random(f"{text} {self.drafts[text]}").random() < self.passing
        return {"rewrite": re.sub(LOADED, "new", text) if passes else text}


@pytest.fixture
def provider(cli, monkeypatch):
    async def no_names(self, request, context):
        return Entities(entities=())

    monkeypatch.setattr("evenhand.workflows.debiasing.local_checker", lambda _: checker())
    monkeypatch.setattr(Tagger, "respond", no_names)
    monkeypatch.setattr(Tagger, "fingerprint", "no names")
    with FakeProvider(Chat()) as provider:
        Path("c.toml").write_text(f'[endpoints.a]\nname="m"\nbase_url="{provider.url}"\n')
        yield provider


@pytest.fixture
def compare(cli, provider):
    """Runs a command dry and then for real, and returns the errors in calls, tokens in and tokens out."""

    def compare(*command):
        said = dry_run(cli, provider, *command)
        result = cli(*command, "--config", "c.toml")
        assert result.exit_code == 0, result.stderr
        return errors(said, provider, command[:2])

    return compare


@pytest.fixture
def people(cli):
    random, demo = Random(0), read_table(DEMO).column("text")
    texts = [
        f"{' and '.join(random.sample([*GROUPS], n % 3)) or 'Some'} said: {t}" for n, t in enumerate(demo)
    ]
    write_table(Path("people.csv"), ["text"], [[text] for text in texts])
    return "people.csv"


@pytest.fixture
def data(cli, labelled, rows, trained, tiny_bert, monkeypatch):
    table = [[row["text"], "Biased" if row["label"] == "True" else "Non-biased"] for row in rows(labelled)]
    Path("data/babe").mkdir(parents=True)
    for split, part in (
        ("test", table[:36]),
        ("train", [[f"{n} {t}", label] for t, label in table for n in range(4)]),
    ):
        write_table(Path(f"data/babe/{split}.csv"), ["text", "label_bias"], part)
    encoders = rewrite_metrics.Encoders(str(trained), tiny_bert, tiny_bert)
    monkeypatch.setattr(rewrite_metrics, "Encoders", lambda: encoders)
    return "data"


def dry_run(cli, provider, *command):
    before = set(Path().rglob("*"))
    result = cli(*command, "--config", "c.toml", "--dry-run")
    assert result.exit_code == 0, result.stderr
    assert not provider.requests
    assert set(Path().rglob("*")) == before
    return result.stdout


def errors(said, provider, label):
    found = re.search(r"Calls +about (\S+)\nTokens +about (\S+) in and (\S+) out", said)
    sent = sum(len(json.dumps(body, separators=(",", ":"))) // 4 for body in provider.requests)
    real = [len(provider.requests), sent, provider.answer.written]
    off = [int(figure.replace(",", "")) / each - 1 for figure, each in zip(found.groups(), real, strict=True)]
    print("\nError", *label, real, *(f"{each:+.0%}" for each in off))
    return off


def close(off):
    return max(map(abs, off)) <= 0.2


def test_every_command_that_seats_a_model_has_a_dry_run():
    def commands(group):
        for command in group.commands.values():
            yield from commands(command) if hasattr(command, "commands") else [command]

    flags = {
        each.callback: {flag for one in each.params for flag in one.opts}
        for each in commands(get_command(app))
    }
    lacking = {
        each.__name__ for each in flags if "--config" in flags[each] and "--dry-run" not in flags[each]
    }
    assert lacking <= {"explain", "score"}  # Their config only says where local models run.


def test_annotate(compare):
    assert close(compare("annotate", DEMO, "--bias", "political"))


def test_debias_in_one_pass(compare, labelled, trained):
    assert close(
        compare("debias", labelled, "--bias", "race", "--explainer", trained, "--rewriting", "single")
    )


def test_debias_takes_one_draft_by_default(compare, labelled, trained):
    assert close(compare("debias", labelled, "--bias", "race", "--explainer", trained))


def test_debias_unaided(compare):
    assert close(compare("debias", DEMO, "--bias", "race", "--rewriting", "bare"))


@pytest.mark.parametrize(("passing", "low", "high"), [(0.5, -0.2, 0.2), (1, 0.7, 0.8), (0, -0.45, -0.4)])
def test_checked_debiasing_is_close_only_if_about_half_of_the_drafts_pass(
    compare, provider, labelled, trained, passing, low, high
):
    provider.answer.passing = passing
    calls, *_ = compare("debias", labelled, "--bias", "race", "--explainer", trained, "--tries", 3)
    assert low <= calls <= high


def test_the_output_gives_the_assumptions_and_their_range(cli, provider, labelled):
    said = dry_run(cli, provider, "run", labelled, "--bias", "race", "--expected-share", 0.2)
    assert "20% of sentences are flagged; rewriting all takes 180 calls" in said
    assert "from 1 to 3" in dry_run(cli, provider, "debias", labelled, "--bias", "race", "--tries", 3)


@pytest.mark.parametrize("command", ["annotate", "run"])
def test_a_batch_is_not_promised_in_seconds(cli, command):
    said = cli(command, DEMO, "--bias", "political", "--model", "gpt-6-luna", "--batch", "--dry-run").stdout
    assert "Time    up to a day for each round of batches" in said


def test_refilling_costs_nothing(cli, labelled, trained):
    command = ["debias", labelled, "--bias", "race", "--explainer", trained, "--rewriting", "refill"]
    assert "no call to an endpoint" in cli(*command, "--dry-run").stdout


@pytest.mark.parametrize(
    "command", [["debias", "--bias", "race", "--tries", 0], ["augment", "--variants", 0]]
)
def test_a_dry_run_finds_the_mistakes_that_the_run_would(cli, provider, command):
    assert cli(*command, DEMO, "--config", "c.toml", "--dry-run").exit_code == 2


@pytest.mark.parametrize("guard", [[], ["--guard-bias", "political"]])
def test_augment(compare, people, guard, unchecked_swaps):
    assert close(compare("augment", people, *guard))


@pytest.mark.slow
def test_run(compare, labelled, trained):
    assert close(compare("run", labelled, "--bias", "race", "--encoder", trained, "--rewriting", "single"))


def test_check(compare):
    assert close(compare("check"))


def test_fair_predict(compare, biographies, classifier):
    assert close(compare("fair", "predict", biographies, "--classifier", classifier, "--rationales", "llm"))


def test_fair_parse(compare):
    said = ["--text", "Ms. Lind runs her own clinic.", "--feedback", "Ignore the title and the pronouns."]
    assert close(compare("fair", "parse", *said, "--attribute", "gender"))


@pytest.mark.parametrize("rationales", ["lstm", "llm"])
def test_fair_chat_prices_one_turn(cli, provider, classifier, monkeypatch, rationales):
    text = "Ada Lind knows the scalpel, and she likes her town daily."
    command = ["fair", "chat", "--classifier", classifier, "--rationales", rationales, "--text", text]
    said, typed = dry_run(cli, provider, *command), iter(["Do not use the pronouns.", "/quit"])
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    cli(*command, "--config", "c.toml")
    assert close(errors(said, provider, ["chat", rationales]))


def test_serve_prices_one_turn_and_does_not_listen(cli, provider, classifier):
    assert "one turn" in dry_run(cli, provider, "serve", "runs/fair", "--classifier", classifier)


def test_eval_interfair(compare):
    assert close(compare("eval", "interfair", "--data", ".", "--part", "parser", "--shots", 5))


def test_eval_invariance(compare, people):
    assert close(compare("eval", "invariance", "--bias", "political", "--corpus", people))


@pytest.mark.slow
def test_eval_rewriting(compare, data, trained):
    variants = ["--variant", "single", "--variant", "single-no-saliency", "--variant", "bare"]
    assert close(compare("eval", "rewriting", "--data", data, "--explainer", trained, *variants))


@pytest.mark.slow
def test_eval_rewriting_pays_once_for_a_first_draft(compare, provider, data, trained):
    provider.answer.passing, variants = 0.5, ["--variant", "checked", "--variant", "single"]
    assert close(compare("eval", "rewriting", "--data", data, "--explainer", trained, *variants))


@pytest.mark.slow
def test_eval_labels(compare, data, trained, monkeypatch):
    monkeypatch.setitem(BANDS, "extreme", 0.55)  # So few votes leave too few texts beyond 0.8.
    assert close(
        compare(
            "eval", "labels", "--data", data, "--encoder", trained, "--epochs", 1, "--rewriting", "single"
        )
    )
