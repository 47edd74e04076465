from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from evenhand import CallFailed, Engine, LLMAgent, Reply, Text, trace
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
