"""The options that go with `--model`."""

from pathlib import Path

import pytest
from typer.main import get_command

from evenhand import Transcript
from evenhand.cli import app
from evenhand.config.presets import choose_chat
from evenhand.config.schema import Config
from evenhand.testing import FakeProvider, PlantedOrder

KEY = "sk-made-up-for-tests"
FLAGS = ["--reply-tokens", 3000, "--reasoning-effort", "low"]
SAMPLING = {"max_tokens": 3000, "reasoning_effort": "low"}
ANNOTATE = ["annotate", "corpus.txt", "--bias", "race", "--out", "out", "--protocol", "umad"]


class Truth(dict):
    def __missing__(self, text):
        return 0


@pytest.fixture
def provider(cli, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    planted = PlantedOrder(Truth(PlantedOrder.normal(8).truth), noise=1)
    Path("corpus.txt").write_text("\n".join(planted.texts))
    with FakeProvider(planted, api_key=KEY) as provider:
        provider.flags = ["--model", "m", "--base-url", provider.url, "--api-key-env", "MY_KEY"]
        yield provider


def commands(group):
    for command in group.commands.values():
        yield from commands(command) if hasattr(command, "commands") else [command]


def sampling_sent(provider):
    return {(request["max_tokens"], request.get("reasoning_effort")) for request in provider.requests}


def test_every_command_that_names_a_model_takes_them():
    taken = [
        {flag for each in command.params for flag in each.opts} for command in commands(get_command(app))
    ]
    wanted = {"--reply-tokens", "--reasoning-effort", "--api-key-env"}
    assert {frozenset(flags & wanted) for flags in taken if "--model" in flags} == {frozenset(wanted)}


@pytest.mark.parametrize("command", [ANNOTATE, [*ANNOTATE[:-1], "direct"], ["check"]])
def test_they_reach_every_call(cli, provider, command):
    assert cli(*command, *provider.flags, *FLAGS).exit_code == 0
    assert sampling_sent(provider) == {(3000, "low")}


def test_they_reach_the_roles_outside_the_panel():
    config = Config.of({"name": "m"}, SAMPLING)
    assert config.seat_debiaser().sampling == SAMPLING
    assert choose_chat(None, config).sampling == SAMPLING


def test_a_config_with_the_same_keys_resumes_the_run(cli, provider):
    seat = 'model = "main"\nmax_tokens = 3000\nreasoning_effort = "low"\n'
    Path("same.toml").write_text(
        f'[endpoints.main]\nname = "m"\nbase_url = "{provider.url}"\napi_key_env = "MY_KEY"\n'
        + f"[[referees]]\n{seat}" * 3
        + f"[judge]\n{seat}"
    )
    cli(*ANNOTATE, *provider.flags, *FLAGS)
    calls = provider.answered
    assert cli(*ANNOTATE, "--config", "same.toml").exit_code == 0
    assert provider.answered == calls
    with Transcript("out") as transcript:
        assert transcript.query("SELECT count(DISTINCT run) FROM calls") == [(1,)]


def test_the_key_alone_changes_no_call_and_is_not_recorded(cli, provider):
    assert cli(*ANNOTATE, *provider.flags).exit_code == 0
    assert sampling_sent(provider) == {(1024, None)}
    assert not any(KEY.encode() in path.read_bytes() for path in Path("out").rglob("*.*"))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--reply-tokens", 10], "--reply-tokens needs --model"),
        (["--model", "m", "--reply-tokens", 0], "--reply-tokens"),
        (["--model", "m", "--api-key-env", KEY, *FLAGS], "name of a variable"),
    ],
)
def test_a_mistake_is_named(cli, provider, flags, words):
    result = cli("check", "--base-url", provider.url, *flags) if "--model" in flags else cli("check", *flags)
    assert result.exit_code == 2
    assert words in result.output
    assert KEY not in result.output


@pytest.mark.parametrize(
    "words",
    [
        ["annotate", "corpus.txt", "--bias", "race", "--bias=gender"],
        ["compare", "run", "--by", "outlet", "--by", "year"],
        ["fair", "train", "in.csv", "--label-column", "a", "--label-column", "b"],
        ["eval", "panel", "--data", "a", "--data", "b"],
    ],
)
def test_an_option_with_one_value_is_refused_when_repeated(cli, words):
    result = cli(*words)
    assert result.exit_code == 2
    assert "is given more than once" in result.stderr
