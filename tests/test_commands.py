"""Each page's commands, run in order, against the fake provider and stand-ins for the local models."""

import json
import re
import runpy
import shlex
import shutil
import sys
import zlib
from functools import partial
from itertools import cycle
from pathlib import Path

import pytest
from biographies import interpreter, marker
from manual import PAGES, ROOT, blocks, commands, parse, shell_commands
from rewriters import checker, quoted

from evenhand import FeedbackParser, LocalModel
from evenhand.core.calls import Call, Reply, Usage
from evenhand.corpus import read_table, write_table
from evenhand.testing import FakeProvider, PlantedOrder
from evenhand.web import Viewer
from evenhand.workflows import debiasing, demo
from evenhand.workflows.fairness import parsing, setup

pytestmark = pytest.mark.slow

NOT_RUN = {
    "--ray": "It needs a cluster. tests/compute/test_cluster.py runs it on one.",
    "fetch": "It downloads. tests/evaluation/test_fetching.py runs it against a mirror.",
}
"""A command with one of these words is only parsed, by tests/test_docs.py."""

ANNOTATE = "annotate sentences.csv --bias political --out"
TAKEN_AS_DONE = {
    "audit": ["demo"],
    "findings": ["demo", f"{ANNOTATE} runs/study", f"{ANNOTATE} runs/second --preset best"],
    "framework": ["annotate sample.csv --bias political --out runs/review"],
    "publish": ["demo"],
    "scan": ["demo"],
}
"""Commands that make the folders which a page takes to be there already."""

STUDY = ROOT / "docs" / "study.md"
TEXTS = [f"He said the liberals lost vote {n}." for n in range(160)]


class Truth(dict):
    def __missing__(self, text):
        return zlib.crc32(text.encode()) % 1000 / 250 - 2


TRUTH = Truth()


def write_input_files():
    """The files that the manual speaks of as yours, and those of a clone."""
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "evenhand" / "data", "evenhand/data")
    sentences = [
        [text, "ab"[n % 2], f"topic {n % 3}", f"{2000 + n // 6}-01-01"] for n, text in enumerate(TEXTS[:120])
    ]
    tables = {
        "sentences.csv": [["text", "outlet", "topic", "published"], *sentences],
        "articles.csv": [["text"], [" ".join(TEXTS[120:130])], [" ".join(TEXTS[130:140])]],
        "later.csv": [["text"], *zip(TEXTS[140:])],
        "sample.csv": [["text"], *zip(TEXTS[:8])],
        "coded.csv": [["text", "coder_1"], *([text, TRUTH[text] > 0] for text in TEXTS[:60])],
        "labelled.csv": [["text", "label"], *([text, TRUTH[text] > 0] for text in TEXTS[:30])],
        "survey.csv": [["Q1"], *zip(TEXTS[:8])],
        "answers.csv": [["text", "question"], *([text, "ab"[n % 2]] for n, text in enumerate(TEXTS[:8]))],
        "data/babe/test.csv": [["text", "label_bias"], *zip(TEXTS[:40], cycle(["Biased", "Non-biased"]))],
        "crowd.csv": [["A", "B", "C", "D", "best", "worst", "worker"], [*"pqrs", "p", "s", "w1"]],
    }
    for name, (header, *rows) in tables.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write_table(Path(name), header, rows)
    Path("private.txt").write_text(read_table(demo.SAMPLE).column("text")[1], encoding="utf-8")


def chat_reply(body):
    """A chat model's reply to any role that the manual seats."""
    prompt = "\n".join(turn["content"] for turn in body["messages"])
    if "<log>" in prompt:
        turn = int(re.search(r"[Tt]urn (\d+)", prompt.partition("<log>")[2])[1])
        return json.dumps({"reason": f"In turn {turn}, the referee votes.", "answer": "no", "turn": turn})
    if "critical of the council" in prompt:
        return json.dumps({"reason": "", "tone": "critical" if "bungled" in prompt else "neutral"})
    if '"rewrite"' in prompt:
        return json.dumps({"rewrite": quoted(Call(body["messages"]))})
    return PlantedOrder(TRUTH, noise=0.4)(body)


def local_reply(model, call):
    """Saliency, a reading or a chat model's reply. Granite and SmolLM differ, so that the judge is heard."""
    text = call.messages[0]["content"]
    if call.sampling.get("saliency"):
        return json.dumps([[*word.span(), len(word[0])] for word in re.finditer(r"\w+", text)])
    if call.answers:
        return str(2 * TRUTH[text] + TRUTH[model.name + text] / 4)
    if allowed := re.search(r"Text \(([A-Z])\).*?Text \(\[([A-Z]+)", str(call.schema)):
        most, least = allowed[1], allowed[2][0 if "granite" in model.name else -1]
        reason = f"The worst is Text {most}, which is loud. The best is Text {least}, which is not."
        return json.dumps({"reason": reason})
    return chat_reply({"messages": call.messages})


@pytest.fixture
def local_models(monkeypatch, tiny_bert, embeddings, unchecked_swaps):
    """No real model is loaded. Returns the options that name a tiny one to train."""

    async def complete(model, call, report):
        return Reply(local_reply(model, call), model.name, Usage(1, 1))

    async def identify(model):
        return model.name

    def parser(**_):
        return FeedbackParser("parser", interpreter(), marker=marker())

    monkeypatch.setattr(LocalModel, "complete", complete)
    monkeypatch.setattr(LocalModel, "identify", identify)
    monkeypatch.setattr(debiasing, "local_checker", lambda _: checker())
    monkeypatch.setattr(setup, "LocalFeedbackParser", parser)
    monkeypatch.setattr(setup, "Marker", marker)
    monkeypatch.setattr(parsing, "Marker", marker)
    monkeypatch.setattr(demo.HubRepo, "missing_bytes", lambda _: 0)
    monkeypatch.setattr(demo.Needs, "check", lambda *_, **__: None)
    return {"encoder": tiny_bert, "embeddings": embeddings}


@pytest.fixture
def follow(cli, local_models, monkeypatch, tmp_path):
    """Runs a page's commands, each of which must succeed, and returns what each printed."""

    def evenhand(arguments):
        for config in Path().glob("*.toml"):
            config.write_text(at_provider(config.read_text(encoding="utf-8")), encoding="utf-8")
        tiny = [f"--{name}={folder}" for name, folder in local_models.items() if name in parse(arguments)]
        result = cli(*map(at_provider, arguments), *tiny)
        assert result.exit_code == 0, f"evenhand {shlex.join(arguments)}\n{result.output}"
        return result.stdout

    def run_block(script):
        """Each block starts in the same folder. Installing, and other programs, are passed over."""
        monkeypatch.chdir(tmp_path)
        for words in shell_commands(script):
            match words:
                case ["evenhand", "audit", "show", folder, _]:  # Other replies give other numbers.
                    first, *_ = json.loads(evenhand(["audit", "list", folder, "--json"]))
                    yield evenhand(["audit", "show", folder, str(first["number"])])
                case ["evenhand", *arguments] if NOT_RUN.keys().isdisjoint(arguments):
                    yield evenhand(arguments)
                case ["cd", folder] if folder.startswith("examples"):
                    monkeypatch.chdir(folder)
                case ["python", example, *arguments] if Path(example).is_file():
                    monkeypatch.setattr(sys, "argv", [example, *map(at_provider, arguments)])
                    runpy.run_path(example)

    def follow(page):
        for config in blocks(page, "toml")[:1]:
            Path("panel.toml").write_text(config, encoding="utf-8")
        for line in TAKEN_AS_DONE.get(page.stem, []):
            evenhand(shlex.split(line))
        return [printed for script in blocks(page, "sh") for printed in run_block(script)]

    write_input_files()
    monkeypatch.setattr(Viewer, "wait", lambda _: None)
    with FakeProvider(chat_reply, keep_requests=False) as provider:
        at_provider = partial(re.sub, r"https?://\S+/v1", provider.url)
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", provider.url)
        monkeypatch.setenv("MY_KEY", "a-key-for-the-fake")
        yield follow


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if commands(page) and page != STUDY],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_a_pages_commands_succeed(page, follow):
    assert any(follow(page))


def test_the_whole_study(follow, rows):
    pilot, main, *_, later, sides, _, agreement, methods = follow(STUDY)
    assert "all 120 distinct texts" in pilot
    assert "Scores of referee_1 and referee_2" in main
    assert [row["sentences_scored"] for row in rows("runs/articles/documents.csv")] == ["10", "10"]
    assert "no sign of drift" in later
    assert "gender: male → female" in sides
    assert "affiliation: left → right" in sides
    assert len(rows("runs/main/to_code.csv")) == 120
    assert float(re.search(r"All \| 60 \| (\S+)", agreement)[1]) > 0.9
    assert "first-model, second-model, third-model" in methods
