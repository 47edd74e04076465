"""An endpoint's own headers: sent to it alone, and never kept."""

import logging

import pytest

from evenhand import Endpoint, annotate_sync
from evenhand.config.schema import Config
from evenhand.core.calls import Call
from evenhand.core.errors import CallFailed, UsageError
from evenhand.core.models import Report
from evenhand.testing import FakeProvider, Fault, PlantedOrder

SECRET = "wrkspc-0123456789"
HEADERS = {"X-Workspace": SECRET}
PLANTED = PlantedOrder.normal(12)


async def ask(server, **options):
    model = Endpoint("m", base_url=server.url, **options)
    try:
        return await model.complete(Call([{"role": "user", "content": "Hello"}]), Report())
    finally:
        await model.close()


def test_a_configs_headers_are_sent_but_not_kept(tmp_path, monkeypatch, caplog, capsys):
    def annotate():
        table = {
            "name": "m",
            "base_url": server.url,
            "headers": {"X-Team": "team-of-nine"},
            "headers_env": {"X-Workspace": "WORKSPACE"},
        }
        config = Config.model_validate({"endpoints": {"own": table}, "referees": [{"model": "own"}]})
        options = {"protocol": "direct", "expected_share": 0.5, "progress": False}
        return annotate_sync(PLANTED.texts, "political", config=config, out=tmp_path, **options)

    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("WORKSPACE", SECRET)
    with FakeProvider(PLANTED, required_headers=HEADERS | {"X-Team": "team-of-nine"}) as server:
        assert annotate().complete
        sent = len(server.requests)
        monkeypatch.delenv("WORKSPACE")
        assert annotate().complete
    assert len(server.requests) == sent
    files = "".join(path.read_text("latin-1") for path in tmp_path.rglob("*") if path.is_file())
    kept = files + caplog.text + "".join(capsys.readouterr())
    assert SECRET not in kept
    assert "team-of-nine" not in kept


async def test_another_endpoint_lacks_them_and_the_header_is_named():
    with FakeProvider(lambda _: "Hi", required_headers=HEADERS) as server:
        await ask(server, headers=HEADERS)
        with pytest.raises(CallFailed, match="X-Workspace header is required"):
            await ask(server)


async def test_they_do_not_follow_a_redirect_to_another_server():
    with FakeProvider(lambda _: "Hi", required_headers=HEADERS) as other:
        moved = Fault(307, headers={"Location": f"{other.url}/chat/completions"})
        with (
            FakeProvider(str, faults=lambda _: moved, required_headers=HEADERS) as server,
            pytest.raises(CallFailed, match="header is required"),
        ):
            await ask(server, headers=HEADERS)
    assert len(server.requests) == 1


async def test_an_echoed_secret_is_hidden_and_ordinary_words_are_not():
    with FakeProvider(lambda _: f"A bias study, {SECRET}") as server:
        reply = await ask(server, headers=HEADERS | {"X-Title": "bias study"})
    assert reply.text == "A bias study, ***"


@pytest.mark.parametrize("name", ["authorization", "user-agent"])
async def test_they_replace_the_clients_own(name):
    with FakeProvider(lambda _: "Hi", required_headers={name: "Token mine"}) as server:
        assert (await ask(server, headers={name: "Token mine"})).text == "Hi"


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"headers": {"X-A": f"{SECRET}\r\nX-B: 1"}}, "one line"),
        ({"headers": {f"X-A: {SECRET}": ""}}, "header names"),
        ({"headers": {"X-A": 1}}, "to strings"),
        ({"headers": {"Host": SECRET}}, "leave it out"),
        ({"headers_env": {"X-A": SECRET}}, "name of a variable"),
        ({"headers_env": {"X-A": "NOT_SET_ANYWHERE"}}, "set the variable NOT_SET_ANYWHERE"),
        ({"headers": {"x-a": SECRET}, "headers_env": {"X-A": "NAME"}}, "keep one"),
    ],
)
async def test_a_mistake_is_named_without_the_value(options, advice):
    with FakeProvider(str) as server, pytest.raises(UsageError, match=advice) as caught:
        await ask(server, **options)
    assert SECRET not in str(caught.value)
    assert not server.requests
