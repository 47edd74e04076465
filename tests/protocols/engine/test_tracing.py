import json

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from evenhand import Call, CallFailed, Endpoint, Engine, LLMAgent, Reply, Text, trace
from evenhand.core.tracing import call_span
from evenhand.testing import ScriptedModel

TOOL_CALL = {"id": "1", "function": {"name": "echo", "arguments": '{"word": "secret"}'}}


def echo(word: str) -> str:
    return word


async def traced(folder, lines, **options):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    agent = LLMAgent[Text, str]("checker", ScriptedModel(lines), tools=[echo])
    with trace(provider, **options):
        async with Engine(folder) as engine:
            _ = [
                each async for each in engine.map(lambda talk, it: talk.ask(agent, it), [Text(text="secret")])
            ]
    return exporter.get_finished_spans()


async def test_calls_and_tools_are_spans_under_their_agent(tmp_path):
    *inner, agent = await traced(tmp_path, [Reply("", "v1", tool_calls=[TOOL_CALL]), "A secret."])
    assert agent.name == "invoke_agent checker"
    assert [span.name for span in inner] == ["chat scripted", "execute_tool echo", "chat scripted"]
    assert {span.parent.span_id for span in inner} == {agent.context.span_id}
    assert inner[2].attributes["gen_ai.usage.output_tokens"] == 2


async def test_texts_are_left_out_even_from_errors(tmp_path):
    spans = await traced(tmp_path, [Reply("", "v1", tool_calls=[TOOL_CALL]), CallFailed("Bad: secret")])
    assert spans[-1].attributes["error.type"] == "CallFailed"
    assert not any("secret" in span.to_json() for span in spans)


async def test_texts_are_included_when_asked_for(tmp_path):
    call, _ = await traced(tmp_path, ["An answer."], texts=True)
    assert "secret" in call.attributes["gen_ai.input.messages"]
    assert "An answer." in call.attributes["gen_ai.output.messages"]


async def test_tool_calls_and_their_results_are_parts(tmp_path):
    lines = [Reply("", "v1", tool_calls=[TOOL_CALL]), "Done."]
    first, _, second, _ = await traced(tmp_path, lines, texts=True)
    asked = {"type": "tool_call", "id": "1", "name": "echo", "arguments": {"word": "secret"}}
    said = json.loads(first.attributes["gen_ai.output.messages"])
    *_, call, result = json.loads(second.attributes["gen_ai.input.messages"])
    assert said == [{"role": "assistant", "parts": [asked], "finish_reason": "tool_call"}]
    assert call["parts"] == [asked]
    assert result["parts"] == [{"type": "tool_call_response", "id": "1", "response": "secret"}]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://api.groq.com/openai/v1", ["groq", "api.groq.com", 443]),
        ("http://user:password@localhost:8000/v1", ["openai", "localhost", 8000]),
    ],
)
def test_a_span_names_the_provider_and_its_server(url, expected):
    with trace(TracerProvider()), call_span(Endpoint("m", base_url=url), Call([])) as span:
        found = [span.attributes[name] for name in ("gen_ai.provider.name", "server.address", "server.port")]
    assert found == expected
