"""A model that says what it is told to."""

import asyncio
from collections.abc import Callable, Iterable

from evenhand.core.calls import Call, Price, Reply, Usage
from evenhand.core.errors import CallFailed
from evenhand.core.messages import Message
from evenhand.core.models import Model, Report

Line = str | Message | Reply | Exception
"""Text or a message is sent as the reply's content. An exception is raised."""


class ScriptedModel(Model):
    """Answers from a function of the call, or from a list in order. `calls` holds what it was asked."""

    def __init__(
        self,
        script: Callable[[Call], Line] | Iterable[Line],
        *,
        name: str = "scripted",
        latency: float = 0.0,
        concurrency: int = 64,
        price: Price | None = None,
    ) -> None:
        self.name = name
        self.concurrency = concurrency
        self.price = price
        self.calls: list[Call] = []
        self._script = script if callable(script) else _in_order(script)
        self._latency = latency

    async def identify(self) -> str:
        return self.name

    async def complete(self, call: Call, report: Report) -> Reply:
        self.calls.append(call)
        line = self._script(call)
        await asyncio.sleep(self._latency)
        if isinstance(line, Exception):
            raise line
        if isinstance(line, Reply):
            return line
        text = line if isinstance(line, str) else line.model_dump_json()
        return Reply(text, self.name, Usage(len(str(call.messages)) // 4, len(text) // 4))


def _in_order(lines: Iterable[Line]) -> Callable[[Call], Line]:
    remaining = iter(lines)
    return lambda _: next(remaining, CallFailed("The script has run out."))
