import json
import re
from pathlib import Path

import pytest
from rewriters import WordList

from evenhand.testing import FakeProvider, PlantedOrder
from evenhand.workflows import explanation


@pytest.fixture
def provider(labelled, rows):
    planted = PlantedOrder({row["text"]: float(row["label"] == "True") for row in rows(labelled)})

    def answer(body):
        if found := re.search(r"^Text: (.*)$", body["messages"][-1]["content"], re.MULTILINE):
            return json.dumps({"rewrite": re.sub("vile|absurd|reckless", "new", json.loads(found[1]))})
        return planted(body)

    with FakeProvider(answer) as provider:
        yield provider


@pytest.mark.slow
def test_run_goes_from_a_file_to_neutral_text_and_resumes(cli, labelled, trained, provider, rows):
    options = f"--bias political --expected-share 0.5 --rewriting single --model m --base-url {provider.url}"
    command = ["run", labelled, *options.split(), "--encoder", trained, "--out", "out"]
    result = cli(*command)
    assert result.exit_code == 0 and "{+new+}" in result.stdout, result.stderr
    written = rows("out/debiased.csv")
    added = ["debiased_text", "status", "changes", "rejected_draft", "loaded_words"]
    assert list(written[0]) == ["text", "label", *added]
    assert {(row["label"], row["status"]) for row in written} == {
        ("True", "rewritten"),
        ("False", "unchanged"),
    }

    weights = Path("out/explainer/model.safetensors")
    before = len(provider.requests), weights.stat().st_mtime_ns
    assert cli(*command).exit_code == 0 and (len(provider.requests), weights.stat().st_mtime_ns) == before


@pytest.mark.slow
def test_run_uses_the_zero_shot_explainer_on_too_small_a_file(
    cli, labelled, trained, provider, rows, monkeypatch
):
    monkeypatch.setattr(explanation, "zero_shot_explainer", lambda bias: WordList("explainer"))
    Path("few.txt").write_text("".join(f"{row['text']}\n" for row in rows(labelled)[:8]))
    options = f"--bias political --expected-share 0.5 --rewriting single --model m --base-url {provider.url}"
    result = cli("run", "few.txt", *options.split(), "--encoder", trained)
    assert result.exit_code == 0
    assert "The explainer was zero-shot" in result.stdout
    assert "{+new+}" in result.stdout


def test_one_sentence_needs_no_file_and_no_explainer(cli, provider, monkeypatch):
    monkeypatch.setattr(explanation, "zero_shot_explainer", lambda bias: WordList("explainer"))
    options = f"--bias political --rewriting single --model m --base-url {provider.url}"
    result = cli("debias", "--text", "A vile [red]plan\x1b.", *options.split())
    assert "A [-vile-]{+new+} [red]plan\\x1b." in result.stdout


@pytest.mark.parametrize("given", [[], ["a.txt", "--text", "A plan."]])
def test_a_file_and_a_text_are_alternatives(cli, given):
    assert "either a file or --text" in cli("debias", *given, "--bias", "race").stderr


def test_a_config_seats_the_debiaser(cli, trained, provider, rows):
    Path("one.txt").write_text("the mayor passed the vile plan.\n")
    Path("c.toml").write_text(
        f'[endpoints.a]\nname="m"\nbase_url="{provider.url}"\n[debiaser]\nmodel="a"\ntemperature=0.3\n'
    )
    cli(
        "debias",
        "one.txt",
        "--bias",
        "political",
        "--explainer",
        trained,
        "--config",
        "c.toml",
        "--rewriting",
        "single",
    )
    assert rows("runs/one/debiased.csv")[0]["debiased_text"] == "the mayor passed the new plan."
    assert provider.requests[0]["temperature"] == 0.3
