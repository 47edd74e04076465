"""The one thread on which models run, so that they take turns on the cores and the event loop stays free."""

import asyncio
import atexit
import ctypes
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

_EXIT_TIMEOUT = 5.0
"""Seconds to wait at exit for the operation in hand, which may be a read from a dead connection."""


class Worker:
    """Runs jobs one at a time, in order. Unlike a thread pool, it abandons them when the process exits."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()

    async def run(self, job: Callable[[], T]) -> T:
        """Wait for a job's result. Cancelling returns at once, and skips the job if it has not begun."""
        return await asyncio.wrap_future(self.submit(job))

    def submit(self, job: Callable[[], T]) -> Future[T]:
        """Queue a job, from any thread."""
        with self._starting:
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, name="evenhand-compute", daemon=True)
                self._thread.start()
                atexit.register(self._interrupt, self._thread)
        future: Future[T] = Future()
        self._jobs.put(partial(_settle, future, job))
        return future

    def gets_work_within(self, seconds: float) -> bool:
        """Whether another job is waiting, or arrives within this many seconds."""
        deadline = time.monotonic() + seconds
        while self._jobs.empty() and time.monotonic() < deadline:
            time.sleep(0.01)
        return not self._jobs.empty()

    def _serve(self) -> None:
        while True:
            self._jobs.get()()

    def _interrupt(self, thread: threading.Thread) -> None:
        # A daemon thread that is still inside torch when the interpreter shuts down aborts the process.
        # SystemExit, raised in that thread, ends it cleanly as soon as the tensor operation in hand returns.
        # If it lands in a finalizer, Python would print it and carry on.
        report = sys.unraisablehook
        sys.unraisablehook = lambda error: None if error.exc_type is SystemExit else report(error)
        assert thread.ident is not None
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit))
        self._jobs.put(sys.exit)  # Ends it if it is idle.
        thread.join(_EXIT_TIMEOUT)


def _settle(future: Future[T], job: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)


WORKER = Worker()
