"""Chats for models that have no system role."""

from collections.abc import Iterable, Mapping
from typing import Any


def without_system_role(turns: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The chat with its instructions said by the user. Adjacent user turns are joined, so roles alternate."""
    folded: list[dict[str, Any]] = []
    for turn in turns:
        if turn["role"] not in ("system", "user"):
            folded.append(dict(turn))
        elif folded and folded[-1]["role"] == "user":
            folded[-1]["content"] = _joined(folded[-1]["content"], turn["content"])
        else:
            folded.append({**turn, "role": "user"})
    return folded


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return [*_parts(first), *_parts(second)]


def _parts(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
