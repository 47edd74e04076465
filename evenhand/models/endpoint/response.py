"""What came back from one attempt, and the reply in it, which may hide a refusal or a truncated prompt."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evenhand.core.calls import Call, Reply, Usage
from evenhand.core.errors import TooLong
from evenhand.core.models import Report
from evenhand.core.text import excerpt
from evenhand.models.endpoint.providers import DROPS_TURNS, REFUSING_FINISHES, THOUGHT_FIELDS

_BYTES_A_TOKEN = 4
_LEAST_LOGPROB = -50.0
"""Servers write -9999 or -Infinity for a token that cannot occur, which would swamp any mean."""
_DECLINES = re.compile(
    r"\bI(?: a|['\u2019])?m? (?:can(?:not|['\u2019]t| not)|won['\u2019]t|will not|unable to|not able to)"
    r" (?:be able to )?(?:help|assist|comply|provide|engage|fulfil+|do that|continue|answer|respond|create"
    r"|generate|write|rewrite|rate|rank|evaluate|participate|support)\b|\bI must (?:decline|refuse)\b",
    re.IGNORECASE,
)
_OPENING = 200
_WINDOW_STEP = 1024
_PADDING = re.compile(r"(?:\s|\\[nrt])+")
_PADDING_LENGTH = 32
_TOOL_CALL_TAG = re.compile(r"</?tool_call>")
_READ_FIELDS = ("role", "content", "tool_calls")


@dataclass(frozen=True, slots=True)
class Response:
    """An HTTP response of any status."""

    status: int
    body: Any
    """Parsed JSON, or the text when it is not JSON."""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class NoResponse:
    """An attempt that got no response."""

    reason: str
    connected: bool


def parse_body(content: bytes) -> Any:
    text = content.decode("utf-8-sig", errors="replace")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def dig(value: Any, *path: str | int) -> Any:
    """The value at a path into JSON of any shape, or None."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def read_reply(response: Response, request: bytes, model: str) -> Reply | None:
    """The reply, or None when the response holds a failure, as even a 200 can."""
    body = response.body
    choice = dig(body, "choices", 0)
    if response.status != 200 or not isinstance(choice, dict) or body.get("error") or choice.get("error"):
        return None
    finish = str(choice.get("finish_reason"))
    filtered = finish.startswith(REFUSING_FINISHES)
    message = choice.get("message")
    if finish == "error" or not (filtered or isinstance(message, dict)):
        return None
    refusal = dig(message, "refusal") or (finish if filtered else None)
    content, tool_calls = dig(message, "content"), dig(message, "tool_calls") or ()
    text = _text(content)
    thought = next(filter(None, (_text(dig(message, name)) for name in THOUGHT_FIELDS)), "")
    if not text.strip() and finish == "stop" and not (refusal or tool_calls):
        # A server that waits for the end of thinking takes all that a model writes without any for thought.
        text = thought or text
    padded = finish == "length" and _ends_in_padding(text or thought)
    return Reply(
        text=text,
        model=str(body.get("model") or model),
        usage=reported_usage(response) or estimate_usage(request, _all_written(body["choices"])),
        cut_off=finish == "length" and not padded,
        refusal=str(refusal) if refusal else None,
        tool_calls=tool_calls,
        logprobs=_logprobs(dig(choice, "logprobs", "content", 0, "top_logprobs")),
        padded=padded,
        turn_fields=_other_fields(message) if tool_calls else {},
    )


def _ends_in_padding(text: str) -> bool:
    """Whether the text ends in a long run of white space, which inside a JSON string is escaped."""
    end = text.removesuffix("\\")[-_PADDING_LENGTH:]
    # The slice may begin in the middle of an escape.
    return len(end) == _PADDING_LENGTH and any(_PADDING.fullmatch(end, start) for start in (0, 1))


def _other_fields(message: Any) -> dict[str, Any]:
    """An empty string is kept, since DeepSeek wants even that back."""
    return {
        name: value for name, value in message.items() if name not in _READ_FIELDS and value not in (None, [])
    }


def _all_written(choices: list[Any]) -> str:
    """Every choice is billed, though only the first is read."""
    return "".join(json.dumps(dig(choice, "message")) for choice in choices)


def _logprobs(listed: Any) -> dict[str, float]:
    pairs = (
        ((dig(each, "token"), dig(each, "logprob")) for each in listed) if isinstance(listed, list) else ()
    )
    return {
        token: max(value, _LEAST_LOGPROB)
        for token, value in pairs
        if isinstance(token, str) and isinstance(value, int | float)
    }


def estimate_usage(request: bytes, written: str = "") -> Usage:
    return Usage(tokens_in(request), tokens_in(written), estimated=True)


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(_text(dig(part, "text")) for part in content)
    return content if isinstance(content, str) else ""


def reported_usage(response: Response) -> Usage | None:
    """The tokens that a response says were billed. An error can say so too."""
    usage = dig(response.body, "usage")
    read, written = dig(usage, "prompt_tokens"), dig(usage, "completion_tokens")
    # Some servers fill in zeros for what they do not count.
    if not (isinstance(read, int) and isinstance(written, int) and read > 0 and written >= 0):
        return None
    # Gemini bills its thoughts as output, but counts them only in the total.
    if isinstance(total := usage.get("total_tokens"), int):
        written = max(written, total - read)
    cached = _part_of(read, dig(usage, "prompt_tokens_details", "cached_tokens"))
    cache_write = _part_of(read - cached, dig(usage, "prompt_tokens_details", "cache_write_tokens"))
    return Usage(read, written, cached, cache_write=cache_write)


def add_billed(report: Report, usage: Usage | None) -> None:
    """Add an attempt that gave no reply to those that the engine has yet to count."""
    if usage:
        report.billed = report.billed + usage if report.billed else usage


def _part_of(whole: int, part: Any) -> int:
    return part if isinstance(part, int) and 0 < part <= whole else 0


def tokens_in(text: str | bytes) -> int:
    return math.ceil(len(text) / _BYTES_A_TOKEN)


def drops_turns(response: Response) -> bool:
    """Whether the response is from a server that makes a long chat fit by leaving out its earlier turns."""
    return dig(response.body, "system_fingerprint") in DROPS_TURNS


def check_reply(call: Call, reply: Reply, *, may_drop_turns: bool = False) -> Reply:
    """The reply, with any refusal or tool call in its prose marked. Raises `TooLong` for a cut prompt."""
    if _prompt_was_cut(call, reply) or (may_drop_turns and _turns_were_dropped(call, reply)):
        raise TooLong(
            f"{reply.model} read only {reply.usage.input} tokens of a longer prompt: raise the server's"
            " context length (on Ollama, num_ctx in a Modelfile)."
        )
    if call.tools and not (reply.refusal or reply.cut_off or reply.tool_calls):
        reply = replace(reply, tool_calls=_tool_calls_in_text(call, reply.text))
    if call.schema is not None and not (reply.refusal or reply.cut_off or reply.tool_calls):
        said = reply.text.rpartition("</think>")[2].strip()
        if "{" not in said and _DECLINES.search(said, 0, _OPENING):
            return replace(reply, refusal=excerpt(said, 240))
    return reply


def _tool_calls_in_text(call: Call, text: str) -> Sequence[Mapping[str, Any]]:
    """The calls in a reply that is nothing but `<tool_call>` blocks, which a server has failed to parse."""
    said = text.rpartition("</think>")[2].strip()
    if not said.startswith("<tool_call>"):
        return ()
    blocks = [
        parse_body(part.encode(errors="replace")) for part in _TOOL_CALL_TAG.split(said) if part.strip()
    ]
    if not all(isinstance(dig(block, "name"), str) for block in blocks):
        return ()
    calls = []
    for place, block in enumerate(blocks):
        arguments = block.get("arguments", {})
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        function = {"name": block["name"], "arguments": written}
        calls.append(
            {"id": f"call{len(call.messages):03}{place:02}", "type": "function", "function": function}
        )
    return calls


def _prompt_was_cut(call: Call, reply: Reply) -> bool:
    """Whether the server truncated the prompt: it reports a round number of tokens, fewer than the words."""
    read = reply.usage.input
    nearest = round(read / _WINDOW_STEP) * _WINDOW_STEP
    if reply.usage.estimated or not nearest or abs(read - nearest) > 16:
        return False
    return read < 0.9 * _words_in(call)


def _turns_were_dropped(call: Call, reply: Reply) -> bool:
    """Whether a chat that could fill a window was read as fewer tokens than it has words."""
    if reply.usage.estimated or sum(turn.get("role") != "system" for turn in call.messages) < 2:
        return False
    words = _words_in(call)
    return words > _WINDOW_STEP and reply.usage.input < 0.9 * words


def _words_in(call: Call) -> int:
    return sum(len(_text(turn.get("content")).split()) for turn in call.messages)
