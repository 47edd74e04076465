"""Where a key is sent, and that it is kept nowhere. Only loopback is connected to."""

import json
import logging

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from evenhand import Call, Endpoint, Engine, UsageError
from evenhand.core.calls import Reply
from evenhand.core.models import Report
from evenhand.core.tracing import trace
from evenhand.models.endpoint.address import Address
from evenhand.models.endpoint.connection import Connection
from evenhand.testing import FakeProvider, Fault

KEY = "sk-echoed/0123456789"
CALL = Call([{"role": "user", "content": "Hi"}])
AZURE_GATEWAY = "https://gateway.example/openai/deployments/d"


@pytest.fixture
def variables(monkeypatch):
    for name in ("OPENAI", "AZURE_OPENAI", "GROQ", "GEMINI", "ANTHROPIC", "OPENROUTER"):
        monkeypatch.setenv(f"{name}_API_KEY", name.lower())
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT", raising=False)
    monkeypatch.setenv("OPENAI_BASE_URL", "https://proxy.example/v1")


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", "openai"),
        ("https://proxy.example/other/v1", "openai"),
        ("http://localhost:8000/v1", "openai"),
        ("http://[::1]:8000/v1", "openai"),
        ("https://api.groq.com/openai/v1", "groq"),
        ("https://api.anthropic.com/v1", "anthropic"),
        ("https://openrouter.ai/api/v1", "openrouter"),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "gemini"),
        ("https://x.openai.azure.com", "azure_openai"),
        ("https://storage.googleapis.com/v1", "no-key"),
        ("https://other.example/v1", "no-key"),
        ("https://api.openai.com.example/v1", "no-key"),
        ("https://localhost.example/v1", "no-key"),
        (AZURE_GATEWAY, "no-key"),
    ],
)
def test_a_host_gets_only_its_own_key(variables, url, key):
    assert Address(url, None, None).authorization() == f"Bearer {key}"


def test_any_host_gets_the_key_that_is_named(variables):
    assert Address("https://other.example/v1", None, "OPENAI_API_KEY").authorization() == "Bearer openai"


def test_a_known_provider_without_its_key_asks_for_it(variables, monkeypatch):
    monkeypatch.delenv("GROQ_API_KEY")
    with pytest.raises(UsageError, match="GROQ_API_KEY"):
        Address("https://api.groq.com/openai/v1", None, None).authorization()


def test_a_known_provider_gets_no_key_unencrypted(variables):
    with pytest.raises(UsageError, match="https://"):
        Address("http://api.openai.com/v1", None, None).authorization()


@pytest.mark.parametrize(
    ("url", "count"), [("https://api.openai.com/v1", 3), ("https://other.example/v1", 0)]
)
async def test_the_headers_from_openais_other_variables_follow_its_key(variables, monkeypatch, url, count):
    monkeypatch.setenv("OPENAI_ORG_ID", "private")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: private")
    connection = Connection(Address(url, None, None), timeout=1)
    await connection.close()
    assert list(connection._template.headers.values()).count("private") == count


async def test_a_redirect_does_not_take_azures_key_to_another_server():
    path = "/openai/deployments/d"
    with FakeProvider(lambda body: "Hi", api_key=KEY) as other:
        moved = Fault(307, headers={"Location": other.url.replace("/v1", f"{path}/chat/completions")})
        with FakeProvider(lambda body: "Hi", faults=lambda body: moved) as first:
            model = Endpoint("m", base_url=first.url.replace("/v1", path), api_key=KEY)
            with pytest.raises(UsageError, match="denied access"):
                await model.complete(CALL, Report())
            await model.close()


def reply(message, model="m", **choice):
    return Fault(200, {"model": model, "choices": [{"message": message, **choice}]})


ECHOES = {
    "text": reply({"content": f"Your key is {KEY}."}),
    "parts": reply({"content": [{"text": KEY[:5]}, {"text": KEY[5:]}]}),
    "escaped": reply({"content": json.dumps({"reason": KEY}).replace("/", "\\/").replace("-", "\\u002d")}),
    "thought": reply({"reasoning": KEY}, finish_reason="stop"),
    "model": reply({"content": "Hi"}, model=f"m@{KEY}"),
    "refusal": reply({"refusal": KEY}),
    "finish": reply({}, finish_reason=f"content_filter: {KEY}"),
    "tool": reply({"tool_calls": [{"id": KEY, KEY: 1, "function": {"name": "f", "arguments": KEY}}]}),
    "logprobs": reply({}, logprobs={"content": [{"top_logprobs": [{"token": KEY, "logprob": -1}]}]}),
    "filter": Fault(400, {"error": {"code": "content_filter", "message": KEY}}),
    "error": Fault(400, {"error": {"message": KEY}}),
}


@pytest.mark.parametrize("batch", [False, True])
async def test_an_echoed_key_is_in_no_file_log_or_span(tmp_path, caplog, capfd, batch):
    async def ask(talk, place):
        return await talk.call(model, Call([{"role": "user", "content": place}]))

    caplog.set_level(logging.DEBUG)
    tracer, spans = TracerProvider(), InMemorySpanExporter()
    tracer.add_span_processor(SimpleSpanProcessor(spans))
    with FakeProvider(str, faults=lambda body: ECHOES[body["messages"][0]["content"]]) as provider:
        model = Endpoint("m", base_url=provider.url, api_key=KEY, batch=batch)
        with trace(tracer, texts=True):
            async with Engine(tmp_path) as engine:
                outcomes = [outcome async for outcome in engine.map(ask, ECHOES)]
    files = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert {each.item for each in outcomes if "***" in repr(each)} == set(ECHOES)
    assert b"0123456789" not in files
    assert "0123456789" not in f"{caplog.text} {capfd.readouterr()}"
    assert "0123456789" not in "".join(span.to_json() for span in spans.get_finished_spans())


@pytest.mark.parametrize("key", ["A", "none", "EMPTY", "anything"])
def test_a_placeholder_for_a_key_leaves_replies_whole(key):
    said = Reply("Text A has none of it, nor anything EMPTY.", "m")
    assert Address("http://localhost/v1", key, None).redact_reply(said) == said
