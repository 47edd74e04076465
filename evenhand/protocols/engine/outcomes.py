"""What `Engine.map` returns: outcomes one at a time, as a list, or as a table."""

import json
from collections.abc import AsyncGenerator, Generator, Iterable
from contextlib import aclosing
from typing import Any

from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError
from evenhand.core.frames import to_frame
from evenhand.protocols.engine.outcome import ItemT, Outcome, ResultT

_OWN_COLUMNS = ("status", "error")


class OutcomeList(list[Outcome[ItemT, ResultT]]):
    """Every outcome of one `Engine.map`, in the order of its items."""

    def to_pandas(self) -> Any:
        """A data frame with a row for each item: its fields, `status`, its result's fields and `error`."""
        items = [_cells(each.item, "item") for each in self]
        results = [_cells(each.result, "result") for each in self]
        of_results = _columns(results, _OWN_COLUMNS, "_result")
        of_items = _columns(items, [*_OWN_COLUMNS, *of_results.values()], "_input")
        rows = (
            [*map(item.get, of_items), each.status, *map(result.get, of_results), _described(each.error)]
            for each, item, result in zip(self, items, results, strict=True)
        )
        return to_frame(rows, [*of_items.values(), "status", *of_results.values(), "error"])


class Outcomes(AsyncGenerator[Outcome[ItemT, ResultT], None]):
    """The outcomes of `Engine.map`. Loop over them as they come, or await them all."""

    def __init__(self, stream: AsyncGenerator[Outcome[ItemT, ResultT]]) -> None:
        self._stream = stream
        self._has_begun = False
        self._all: OutcomeList[ItemT, ResultT] | None = None

    async def asend(self, value: None) -> Outcome[ItemT, ResultT]:
        self._has_begun = True
        return await self._stream.asend(value)

    async def athrow(self, *error: Any) -> Outcome[ItemT, ResultT]:
        self._has_begun = True
        return await self._stream.athrow(*error)

    async def aclose(self) -> None:
        self._has_begun = True
        await self._stream.aclose()

    def __await__(self) -> Generator[Any, None, OutcomeList[ItemT, ResultT]]:
        return self._collect().__await__()

    async def to_pandas(self) -> Any:
        """Hold every conversation, and return the data frame of `OutcomeList.to_pandas`."""
        to_frame([])  # If pandas is missing, say so before any call is made.
        return (await self).to_pandas()

    async def _collect(self) -> OutcomeList[ItemT, ResultT]:
        if self._all is None:
            if self._has_begun:
                raise UsageError(
                    "These outcomes have been read, and a loop keeps none. Use `await engine.map(...)` for "
                    "all of them; recorded calls are not made again."
                )
            async with aclosing(self):
                # A conversation that is answered while the map goes on ends twice.
                latest = {outcome.index: outcome async for outcome in self}
            self._all = OutcomeList(latest[index] for index in sorted(latest))
        return self._all


def _cells(value: object, name: str) -> dict[str, Any]:
    data = json.loads(encode(value))
    return data if isinstance(data, dict) else {} if data is None else {name: data}


def _columns(rows: Iterable[dict[str, Any]], reserved: Iterable[str], suffix: str) -> dict[str, str]:
    """The column of each field. One whose name is reserved gets the suffix."""
    columns = {name: name for row in rows for name in row}
    taken = {*reserved, *columns}
    for name in columns.keys() & reserved:
        while columns[name] in taken:
            columns[name] += suffix
        taken.add(columns[name])
    return columns


def _described(error: Exception | None) -> str | None:
    return None if error is None else f"{type(error).__name__}: {error}"
