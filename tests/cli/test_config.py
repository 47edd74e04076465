from pathlib import Path

import pytest

from evenhand import Endpoint, check_sync
from evenhand.config.schema import Config
from evenhand.testing import FakeProvider, PlantedOrder


class Truth(dict):
    def __missing__(self, text):
        return "spineless" in text


@pytest.mark.parametrize("provider", ["openai", "ollama", "vllm", "local"])
def test_init_writes_a_config_that_seats_a_panel_and_replaces_nothing(cli, provider):
    assert cli("init", provider).exit_code == 0 and len(Config.load("evenhand.toml").panel().referees) > 1
    Path("evenhand.toml").write_text("mine")
    assert cli("init", provider).exit_code == 2 and Path("evenhand.toml").read_text() == "mine"


def test_check_tries_each_model_once_and_says_what_is_wrong(cli, monkeypatch):
    monkeypatch.setenv("GOOD_KEY", "secret-one")
    monkeypatch.setenv("BAD_KEY", "secret-two")
    with FakeProvider(PlantedOrder(Truth()), api_key="secret-one") as provider:
        keys = {"good": "GOOD_KEY", "bad": "BAD_KEY", "unset": "NO_KEY"}
        tables = [
            f'[endpoints.{name}]\nname = "m"\nbase_url = "{provider.url}"\n'
            f'api_key_env = "{key}"\nbatch = true'
            for name, key in keys.items()
        ]
        tables += [
            '[local.lost]\nname = "./nowhere"',
            *['[[referees]]\nmodel = "good"\ntemperature = 0.5'] * 2,
        ]
        Path("evenhand.toml").write_text("\n".join(tables), encoding="utf-16")
        result = cli("check")
    good, bad, unset, lost = result.stdout.splitlines()
    assert result.exit_code == 2 and [request["temperature"] for request in provider.requests] == [0.5]
    assert good.startswith("ok") and "price is unknown" in good and "secret" not in result.output
    assert (
        "valid key in the environment variable BAD_KEY" in bad
        and "NO_KEY" in unset
        and "not a folder" in lost
    )


def test_check_asks_at_once_and_leaves_the_model_as_it_was():
    with FakeProvider(PlantedOrder(Truth())) as provider:
        model = Endpoint("m", base_url=provider.url, retries=3, batch=True)
        assert check_sync(model=model)[0].ok and len(provider.requests) == 1
    assert (model.retries, model.batch) == (3, True)
