"""OpenTelemetry spans for agents, tools and model calls, in the conventions for generative AI."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from evenhand.core.calls import Call
from evenhand.core.errors import Waiting
from evenhand.core.extras import missing_packages
from evenhand.core.messages import Message, ToolCall
from evenhand.core.models import Model

_NO_SPAN = nullcontext()


@dataclass(frozen=True)
class _Tracing:
    tracer: Any
    texts: bool


_active: list[_Tracing] = []


@contextmanager
def trace(provider: Any = None, *, texts: bool = False) -> Iterator[None]:
    """Make a span for each request to an agent, each tool call and each new call to a model.

    Args:
        provider: An OpenTelemetry `TracerProvider`. By default, one that exports to the OTLP endpoint that
            the usual `OTEL_` variables name.
        texts: Put prompts, replies, tool arguments and error messages in the spans too.
    """
    own: Any = None if provider else _otlp_provider()
    _active.append(_Tracing((provider or own).get_tracer("evenhand"), texts))
    try:
        yield
    finally:
        _active.pop()
        if own:
            own.shutdown()


def agent_span(name: str, request: Message, conversation: str) -> AbstractContextManager[Any]:
    if not _active:
        return _NO_SPAN
    if isinstance(request, ToolCall):
        arguments = {"tool.call.arguments": request.arguments} if _active[-1].texts else {}
        return _span("execute_tool", name, {"tool.name": name, "tool.type": "function", **arguments})
    return _span("invoke_agent", name, {"agent.name": name, "conversation.id": conversation})


def call_span(model: Model, call: Call) -> AbstractContextManager[Any]:
    """Gives the span, for `note_result`, or None if tracing is off."""
    if not _active:
        return _NO_SPAN
    settings = {f"request.{key}": call.sampling.get(key) for key in ("temperature", "top_p", "seed")}
    attributes = {
        "provider.name": model.provider_name,
        "request.model": model.name,
        "request.max_tokens": call.max_tokens,
        "input.messages": json.dumps(list(map(_message, call.messages))) if _active[-1].texts else None,
    }
    server = dict(zip(("server.address", "server.port"), model.server or (), strict=False))
    return _span("chat", model.name, attributes | settings | server, kind="CLIENT")


def note_result(span: Any, body: Mapping[str, Any]) -> None:
    """Add to a call's span what the transcript says of it."""
    if body["status"] == "failed":
        _mark_failed(span, "CallFailed", body["errors"][-1])
    if reply := body.get("reply"):
        ending = "length" if reply["cut_off"] else "tool_call" if reply["tool_calls"] else "stop"
        turn = {"role": "assistant", "content": reply["text"], "tool_calls": reply["tool_calls"]}
        said = _message(turn) | {"finish_reason": ending}
        attributes = {
            "response.model": reply["model"],
            "response.finish_reasons": [ending],
            "usage.input_tokens": reply["usage"]["input"],
            "usage.output_tokens": reply["usage"]["output"],
            "output.messages": json.dumps([said]) if _active[-1].texts else None,
        }
        span.set_attributes(_named(attributes))


@contextmanager
def _span(
    operation: str, subject: str, attributes: Mapping[str, Any], kind: str = "INTERNAL"
) -> Iterator[Any]:
    from opentelemetry.trace import SpanKind

    with _active[-1].tracer.start_as_current_span(
        f"{operation} {subject}",
        kind=SpanKind[kind],
        attributes=_named({"operation.name": operation, **attributes}),
        record_exception=False,  # An error's message may quote a text.
        set_status_on_exception=False,
    ) as span:
        try:
            yield span
        except Exception as error:
            if not isinstance(error, Waiting):
                _mark_failed(span, type(error).__name__, str(error))
            raise


def _mark_failed(span: Any, kind: str, message: str) -> None:
    from opentelemetry.trace import StatusCode

    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR, message if _active[-1].texts else None)


def _named(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name if name.startswith("server.") else f"gen_ai.{name}": value
        for name, value in attributes.items()
        if value is not None
    }


def _message(turn: Mapping[str, Any]) -> dict[str, Any]:
    content = turn.get("content") or []
    if turn["role"] == "tool":
        parts = [{"type": "tool_call_response", "id": turn.get("tool_call_id"), "response": content or ""}]
    else:
        pieces = [{"type": "text", "text": content}] if isinstance(content, str) else content
        parts = [*map(_content_part, pieces), *map(_tool_call_part, turn.get("tool_calls") or ())]
    return {"role": turn["role"], "parts": parts}


def _content_part(piece: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "text", "content": piece["text"]} if "text" in piece else {"type": piece.get("type")}


def _tool_call_part(call: Mapping[str, Any]) -> dict[str, Any]:
    function = call.get("function") or {}
    arguments = function.get("arguments")
    with suppress(TypeError, ValueError):  # A model may write arguments that are not JSON.
        arguments = json.loads(arguments or "{}")
    return {"type": "tool_call", "id": call.get("id"), "name": function.get("name"), "arguments": arguments}


def _otlp_provider() -> Any:
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        packages = ("opentelemetry-exporter-otlp-proto-http>=1.34", "opentelemetry-sdk>=1.34")
        raise missing_packages("Tracing", *packages) from None
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider
