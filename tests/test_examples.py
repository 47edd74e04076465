import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from evenhand import Transcript
from evenhand.testing import FakeProvider, PlantedOrder, habits

ROOT = Path(__file__).parents[1]
SKEPTICS = ROOT / "examples" / "skeptics.py"
CHECKER = ROOT / "examples" / "fact_checker.py"
CONSULTING = ROOT / "examples" / "consulting_referee.py"


def test_a_new_role_and_protocol_run_and_resume(tmp_path):
    def answer(body):
        return json.dumps({"reason": "", "loaded": "spineless" in body["messages"][-1]["content"]})

    with FakeProvider(answer) as provider:
        for _ in range(2):
            command = [sys.executable, SKEPTICS, "m", provider.url]
            printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
            assert "Tuesday.' False" in printed and "again.' True" in printed
    assert provider.answered == 4


@pytest.mark.slow
def test_mypy_catches_a_request_of_the_wrong_type(tmp_path):
    wrong = tmp_path / "wrong.py"
    wrong.write_text(
        SKEPTICS.read_text().replace("second], claim)", 'second], Finding(reason="", loaded=True))')
    )
    # Following these takes minutes, and none is in a role's types.
    heavy = ",".join(f"{name}.*" for name in ("openai", "ray", "scipy", "torch", "transformers"))
    (config := tmp_path / "mypy.ini").write_text(
        f"[mypy]\nfollow_imports = silent\ncache_dir = .mypy_cache/examples\n"
        f"[mypy-{heavy}]\nfollow_imports = skip\nfollow_imports_for_stubs = True"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file", config]
    command += [SKEPTICS, CHECKER, CONSULTING, wrong]
    errors = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()[:-1]
    assert any("ask_all" in error or "List item" in error for error in errors)
    assert all("wrong.py" in error for error in errors)


def example(folder, *command):
    return subprocess.run(
        [sys.executable, *command], cwd=folder, capture_output=True, text=True, check=True
    ).stdout


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)


@pytest.fixture
def provider():
    """Finds every second sentence of the sample biased."""
    texts = (ROOT / "examples" / "sentences.csv").read_text().splitlines()[1:]
    with FakeProvider(
        PlantedOrder({text: number % 2 * 2 - 1 for number, text in enumerate(texts)})
    ) as provider:
        yield provider


@pytest.mark.models
def test_a_mixed_panel_from_a_config(examples, provider, cli, rows):
    config = examples / "mixed_panel.toml"
    config.write_text(config.read_text().replace("http://localhost:8000/v1", provider.url))
    [command] = re.findall(r"evenhand (annotate .*)", config.read_text())
    assert cli(*command.split()).exit_code == 0
    plain, loaded, *_ = rows("runs/sentences/scores.csv")
    assert all(
        float(plain[f"bias_score_{name}"]) < float(loaded[f"bias_score_{name}"])
        for name in ("chat", "reader")
    )


@pytest.mark.models
def test_a_local_referee_consults_the_explainer_and_reruns_with_no_call(tmp_path, trained):
    printed, calls = [], []
    for _ in range(2):
        printed.append(example(tmp_path, CONSULTING, "ibm-granite/granite-3.3-2b-instruct", trained))
        with Transcript(tmp_path / "runs" / "consulting") as transcript:
            calls.append(transcript.query("SELECT count(*) FROM calls"))
            said = transcript.query("SELECT type FROM messages")
    assert ("Explanation",) in said
    assert "most='B'" in printed[0]
    assert printed[1] == printed[0]
    assert calls[1] == calls[0]


@pytest.mark.slow
def test_ranking_by_politeness(examples):
    class Length(dict):
        __missing__ = staticmethod(len)

    with FakeProvider(PlantedOrder(Length())) as provider:
        ranking = example(examples, "politeness.py", "m", provider.url).splitlines()
    assert "Could you please" in ranking[0] and "Now." in ranking[-1]
    assert not any("bias" in json.dumps(request["messages"]) for request in provider.requests)


@pytest.mark.slow
def test_an_autogen_agent_in_a_seat_and_its_run_in_pandas(examples, provider):
    assert re.search(r"guest: weight \S+, 16 votes", example(examples, "autogen_seat.py", "m", provider.url))
    assert "differed in 0 of 16 conversations" in example(examples, "audit_with_pandas.py", "runs/autogen")


def test_a_role_with_a_tool_suits_strict_providers_and_reruns_with_no_call(examples):
    strict = [habits.tools_without_reasoning, habits.signed_tool_calls]
    with FakeProvider(lambda body: "It is Canberra.", habits=strict) as provider:
        first, calls = example(examples, CHECKER, "m", provider.url), len(provider.requests)
        again = example(examples, CHECKER, "m", provider.url)
    assert first == again == "It is Canberra.\n"
    assert len(provider.requests) == calls
    assert provider.requests[-1]["messages"][-1]["role"] == "tool"


@pytest.mark.models
def test_a_subclass_of_a_built_in_role(examples):
    assert example(examples, "own_substituter.py").splitlines() == ["She praised her team."]


def test_a_workflow_of_ones_own_resumes_and_replays_without_its_code(examples, cli, rows):
    def answer(body):
        return json.dumps({"reason": "", "loaded": len(body["messages"][-1]["content"]) % 2 == 0})

    with FakeProvider(answer) as provider:
        printed = [example(examples, "own_workflow.py", "m", provider.url) for _ in range(2)]
    assert "Calls   about 16" in printed[0]
    assert provider.answered == 16
    assert list(rows("runs/screen/screen.csv")[0]) == ["text", "status", "reason", "loaded"]
    assert "screen.csv matches." in cli("audit", "replay", "runs/screen").stdout


def test_a_three_class_workflow_from_run_to_validated_comparison(examples):
    def answer(body):
        text = body["messages"][-1]["content"]
        tone = (
            "critical"
            if re.search("bungled|mess", text)
            else "approving"
            if re.search("credit|success|skill", text)
            else "neutral"
        )
        return json.dumps({"reason": "", "tone": tone})

    with FakeProvider(answer) as provider:
        printed = example(examples, "three_classes.py", "m", provider.url)
    assert len((examples / "three_classes.py").read_text().splitlines()) < 50
    assert "Against people's labels of 40 texts, the column tone has an accuracy of 0." in printed
    assert "Confusion matrix" in printed
    assert "| critical | Courier | Gazette |" in printed
