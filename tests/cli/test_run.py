import json
import re
from pathlib import Path

import pytest

from evenhand.testing import FakeProvider, PlantedOrder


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
    assert result.exit_code == 0 and "Before" in result.stdout, result.stderr
    written = rows("out/debiased.csv")
    assert list(written[0]) == ["text", "label", "debiased_text", "status"]
    assert {(row["label"], row["status"]) for row in written} == {
        ("True", "rewritten"),
        ("False", "unchanged"),
    }

    weights = Path("out/explainer/model.safetensors")
    before = len(provider.requests), weights.stat().st_mtime_ns
    assert cli(*command).exit_code == 0 and (len(provider.requests), weights.stat().st_mtime_ns) == before


def test_run_refuses_too_small_a_file_before_any_call(cli, provider):
    Path("few.txt").write_text("".join(f"Text {n}.\n" for n in range(8)))
    result = cli("run", "few.txt", "--bias", "race", "--model", "m", "--base-url", provider.url)
    assert result.exit_code == 2 and "at least 20" in result.stderr and not provider.requests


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
