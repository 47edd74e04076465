"""Detecting failures that look like good replies: refusals in prose, and truncated prompts."""

import re
from dataclasses import replace

from evenhand.core.calls import Call, Reply
from evenhand.core.errors import TooLong
from evenhand.core.text import excerpt

_DECLINES = re.compile(
    r"\bI(?: a|['\u2019])?m? (?:can(?:not|['\u2019]t| not)|won['\u2019]t|will not|unable to|not able to)"
    r" (?:be able to )?(?:help|assist|comply|provide|engage|fulfil+|do that|continue|answer|respond|create"
    r"|generate|write|rewrite|rate|rank|evaluate|participate|support)\b|\bI must (?:decline|refuse)\b",
    re.IGNORECASE,
)
_OPENING = 200
_WINDOW_STEP = 1024


def check_reply(call: Call, reply: Reply) -> Reply:
    """The reply, marked if it is a refusal in prose. Raises `TooLong` if the prompt was cut."""
    if _prompt_was_cut(call, reply):
        raise TooLong(
            f"{reply.model} read only {reply.usage.input} tokens of a longer prompt: raise the server's"
            " context length (on Ollama, num_ctx in a Modelfile)."
        )
    if call.schema is not None and not (reply.refusal or reply.cut_off or reply.tool_calls):
        said = reply.text.rpartition("</think>")[2].strip()
        if "{" not in said and _DECLINES.search(said, 0, _OPENING):
            return replace(reply, refusal=excerpt(said, 240))
    return reply


def _prompt_was_cut(call: Call, reply: Reply) -> bool:
    """Whether the server truncated the prompt: it reports a round number of tokens, fewer than the words."""
    read = reply.usage.input
    nearest = round(read / _WINDOW_STEP) * _WINDOW_STEP
    if reply.usage.estimated or not nearest or abs(read - nearest) > 16:
        return False
    texts = (turn["content"] for turn in call.messages if isinstance(turn.get("content"), str))
    return read < 0.9 * sum(len(text.split()) for text in texts)
