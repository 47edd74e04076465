"""Running several requests side by side."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar, cast

from evenhand.core.errors import Refusal, RunStopped, UsageError, Waiting

T = TypeVar("T")


async def gather(requests: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but every request ends before an error is raised, so no paid reply is lost."""
    results = await asyncio.gather(*requests, return_exceptions=True)
    if errors := [result for result in results if isinstance(result, BaseException)]:
        raise gravest(errors)
    return cast(list[T], results)


def gravest(errors: Iterable[BaseException]) -> BaseException:
    """Of several errors, the one that should decide a conversation's outcome."""

    def rank(error: BaseException) -> tuple[bool, ...]:
        stops_run = isinstance(error, UsageError | RunStopped) or not isinstance(error, Exception)
        # A failure outranks a refusal because it is retried, and a refusal is final.
        return stops_run, not isinstance(error, Waiting), not isinstance(error, Refusal)

    return max(errors, key=rank)
