"""The coordinator's threads, with stand-ins for Ray."""

import threading
from concurrent.futures import Future
from importlib.metadata import version
from types import SimpleNamespace as Stub

import pytest

from evenhand import RunStopped, UsageError
from evenhand.compute.cluster.pool import Cluster, _Request


class CannotStart(Exception):
    actor_init_failed = True


def method(outcome):
    future = Future()
    (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)
    return Stub(remote=lambda *_: Stub(future=lambda: future))


@pytest.mark.parametrize(("error", "told"), [(TimeoutError(), RunStopped), (CannotStart(), UsageError)])
def test_a_call_in_hand_is_settled_when_its_worker_fails(error, told):
    cluster = Cluster("auto")
    cluster._ray = Stub(exceptions=Stub(RayActorError=CannotStart, OutOfMemoryError=MemoryError), kill=id)
    cluster._actors = [Stub(version=method(version("evenhand")), run=method(error))]
    cluster._has_joined, cluster._specs["key"] = False, None
    cluster._queue.append(waiter := _Request(Stub(key="key"), "text", 4))
    threading.Thread(target=cluster._feed, args=[0], daemon=True).start()
    try:
        assert isinstance(waiter.result.exception(3), told)
    finally:
        cluster.__exit__()
