"""Reading the chat turns of a call."""

from evenhand.core.calls import Call
from evenhand.core.errors import UsageError
from evenhand.core.text import well_formed


def plain_turns(call: Call) -> list[dict[str, str]]:
    """Each turn's role, and its content as one string."""
    if call.tools:
        raise UsageError("A local model cannot call tools. Give this seat an endpoint.")
    turns = []
    for message in call.messages:
        content = message.get("content") or ""
        if not isinstance(content, str):
            if any(part["type"] != "text" for part in content):
                raise UsageError("A local model reads only text. Give this seat an endpoint.")
            content = "\n".join(part["text"] for part in content)
        turns.append({"role": message["role"], "content": well_formed(content)})
    if not any(turn["role"] == "user" for turn in turns):
        raise UsageError("A call to a local model needs a turn with the role 'user'.")
    return turns


def last_user_turn(call: Call) -> str:
    return next(turn["content"] for turn in reversed(plain_turns(call)) if turn["role"] == "user")
