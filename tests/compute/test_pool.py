"""The coordinator's threads, with stand-ins for Ray."""

import asyncio
import threading
from concurrent.futures import Future
from importlib.metadata import version
from types import SimpleNamespace as Stub

import pytest

from evenhand import CallFailed, RunStopped, UsageError
from evenhand.compute.cluster import pool
from evenhand.compute.cluster.pool import Cluster, _Request
from evenhand.compute.cluster.remote import ModelActor, ModelSpec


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


class Died(Exception):
    pass


REMOTE = Stub(key="key", opener=None, source=Stub(portable=lambda: ("model", None, [])))


@pytest.fixture
def ray(monkeypatch):
    """A Ray with one worker, which answers each batch by `ray.answer`."""

    def run(spec, items):
        try:
            return method(ray.answer(items)).remote()
        except Died as error:
            return method(error).remote()

    actor = Stub(version=method(version("evenhand")), run=Stub(remote=run))
    ray = Stub(
        actor=actor,
        log=[],
        exceptions=Stub(RayActorError=Died, OutOfMemoryError=MemoryError),
        is_initialized=lambda: False,
        init=lambda *_, **__: ray.log.append("joined"),
        shutdown=lambda: ray.log.append("left"),
        nodes=lambda: [{"Alive": True, "Resources": {"CPU": 1}}],
        remote=lambda **_: lambda _: Stub(remote=lambda: actor),
        kill=id,
    )
    monkeypatch.setattr(pool, "import_ray", lambda: ray)
    return ray


async def submit(cluster, *items):
    return await asyncio.gather(*(cluster.submit(REMOTE, item, 1) for item in items), return_exceptions=True)


async def test_calls_come_back_in_order_and_the_cluster_is_left(ray):
    ray.answer = lambda items: [item.upper() for item in items]
    with Cluster("local") as cluster:
        assert await submit(cluster, "a", "b", "c") == ["A", "B", "C"]
    assert ray.log == ["joined", "left"]


async def test_a_ray_that_the_caller_started_is_left_running(ray):
    ray.is_initialized = lambda: True
    with Cluster("auto"):
        pass
    assert ray.log == []


async def test_a_call_that_kills_workers_fails_alone(ray, capsys):
    def answer(items):
        if "poison" in items:
            raise Died
        return items

    ray.answer = answer
    with Cluster("local") as cluster:
        poisoned, *others = await submit(cluster, "poison", "a", "b", "c")
    assert isinstance(poisoned, CallFailed)
    assert others == ["a", "b", "c"]
    assert "A worker was lost" in capsys.readouterr().err


async def test_a_worker_with_another_version_is_named(ray):
    ray.actor.version = method("0.0.1")
    with Cluster("local") as cluster:
        [error] = await submit(cluster, "a")
    assert "A worker has Evenhand 0.0.1" in str(error)


async def test_the_user_is_told_while_no_worker_runs_and_closing_ends_the_wait(ray, monkeypatch):
    warned = threading.Event()
    monkeypatch.setattr(pool, "_WARN_AFTER", 0.01)
    monkeypatch.setattr(pool, "get_logger", lambda: Stub(warning=lambda _: warned.set()))
    ray.actor.version = Stub(remote=lambda: Stub(future=Future))
    with Cluster("local") as cluster:
        await asyncio.sleep(0.1)
        assert not warned.is_set()
        waiting = asyncio.ensure_future(submit(cluster, "a"))
        assert await asyncio.to_thread(warned.wait, 30)
        await asyncio.sleep(0.6)
    [error] = await waiting
    assert isinstance(error, asyncio.CancelledError)


def test_a_cluster_needs_an_actor():
    with pytest.raises(UsageError, match="at least 1 actor"):
        Cluster("auto", actors=0)


def test_an_address_where_nothing_listens_is_refused_before_ray_tries_it(ray):
    with pytest.raises(UsageError, match=r"127\.0\.0\.1:9"), Cluster("127.0.0.1:9"):
        pass
    assert ray.log == []


async def test_a_worker_opens_a_model_on_the_hub_once():
    opened = []

    async def double(item):
        return 2 * item

    def opener(name, revision):
        opened.append(name)
        return double

    actor, spec = ModelActor(), ModelSpec("key", opener, "owner/model", None, {})
    assert [await actor.run(spec, [n]) for n in (1, 2)] == [[2], [4]]
    assert opened == ["owner/model"]
