"""The `_sync` twins of async workflows."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def sync_twin(workflow: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """A function that runs `workflow` to its end, also where an event loop is running, as in Jupyter."""

    @functools.wraps(workflow)
    def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        work = workflow(*args, **kwargs)
        return _run_in_thread(work) if _loop_is_running() else asyncio.run(work)

    twin.__name__ = twin.__qualname__ = f"{workflow.__name__}_sync"
    return twin


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _run_in_thread(work: Coroutine[Any, Any, T]) -> T:
    started: Future[asyncio.Task[T]] = Future()

    async def main() -> T:
        task = asyncio.create_task(work)
        started.set_result(task)
        return await task

    with ThreadPoolExecutor(1) as pool:
        ended = pool.submit(asyncio.run, main())
        try:
            return ended.result()
        except KeyboardInterrupt:  # Only the main thread hears it, and the work must not go on unseen.
            task = started.result()
            task.get_loop().call_soon_threadsafe(task.cancel)
            raise
