"""The coordinator's side: one queue, from which a thread for each actor takes batches.

It connects to Ray with usage reporting off and token authentication on.
"""

import asyncio
import logging
import os
import socket
import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Self
from urllib.parse import urlsplit

from evenhand.compute.cluster.remote import ModelActor, ModelSpec, Remote
from evenhand.core.errors import CallFailed, RunStopped, UsageError
from evenhand.core.extras import missing_packages
from evenhand.core.logs import get_logger
from evenhand.core.text import excerpt

_MAX_BATCH = 32
_WINDOW = 1024
"""How far down the queue a batch looks for items of like length."""
_MAX_CRASHES = 3
_DEFAULT_CPUS = 4
_WARN_AFTER = 30.0
"""Seconds without any worker before the user is told."""

_current: "Cluster | None" = None
RAY_SETTINGS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}


def current_cluster() -> "Cluster | None":
    return _current


@dataclass(eq=False, slots=True)
class _Request:
    remote: Remote
    item: Any
    length: int
    result: Future[Any] = field(default_factory=Future)
    crashes: int = 0


class Cluster:
    """Within its `with` block, local models and explainers run on Ray.

    Args:
        address: The head node's HOST:PORT, "auto" to find a running cluster, or "local" to start one.
        actors: By default, as many as the cluster has room for.
        cpus: For each actor. By default 4, or the most that a node has.
        gpus: For each actor. By default 1 if the cluster has any.
    """

    def __init__(
        self, address: str, *, actors: int | None = None, cpus: float | None = None, gpus: float | None = None
    ) -> None:
        if not ((actors is None or actors >= 1) and (cpus is None or cpus > 0) and (gpus or 0) >= 0):
            raise UsageError("Use at least 1 actor, with cpus above 0 and gpus of 0 or more.")
        self._address, self._wanted = address, (actors, cpus, gpus)
        self._changed = threading.Condition()
        self._queue: list[_Request] = []
        self._specs: dict[str, ModelSpec] = {}
        self._specs_lock = threading.Lock()
        self._ready: set[int] = set()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        global _current
        self._ray = ray = import_ray()
        self._has_joined = not ray.is_initialized()
        if self._has_joined:
            join(ray, self._address)
        self._actors: list[Any] = []
        self._closed.clear()
        try:
            count, cpus, gpus = _size_pool(
                [node["Resources"] for node in ray.nodes() if node["Alive"]], *self._wanted
            )
            remote = ray.remote(num_cpus=cpus, num_gpus=gpus, max_restarts=-1, scheduling_strategy="SPREAD")
            actor_class = remote(ModelActor)
            self._actors += [actor_class.remote() for _ in range(count)]
        except BaseException:
            self.__exit__()
            raise
        # Two to an actor, so that its next batch is there when it ends one.
        for number in [*range(count)] * 2:
            threading.Thread(target=self._feed, args=[number], daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()
        _current = self
        return self

    def __exit__(self, *_: object) -> None:
        global _current
        _current = None
        with self._changed:
            self._closed.set()
            for request in self._queue:
                request.result.cancel()
            self._queue.clear()
            self._changed.notify_all()
        self._specs.clear()
        for actor in self._actors:
            self._ray.kill(actor)
        if self._has_joined:
            self._ray.shutdown()

    @property
    def size(self) -> int:
        return len(self._actors)

    async def submit(self, remote: Remote, item: Any, length: int) -> Any:
        """:meta private:"""
        request = _Request(remote, item, length)
        with self._changed:
            self._queue.append(request)
        # Later, so that the other tasks that are ready join this batch.
        asyncio.get_running_loop().call_soon(self._wake)
        return await asyncio.wrap_future(request.result)

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify()

    def _feed(self, number: int) -> None:
        actor = self._actors[number]
        lost = (self._ray.exceptions.RayActorError, self._ray.exceptions.OutOfMemoryError)
        while not self._closed.is_set():
            batch: list[_Request] = []
            try:
                ours, theirs = version("evenhand"), self._get(actor.version.remote())
                self._ready.add(number)
                while batch := self._take():
                    if theirs != ours:
                        raise UsageError(f"A worker has Evenhand {theirs}; install the same on every node.")
                    results = self._get(
                        actor.run.remote(self._spec_of(batch[0].remote), [each.item for each in batch])
                    )
                    _settle(batch, results)
            except lost as error:
                self._ready.discard(number)
                if getattr(error, "actor_init_failed", False):
                    self._fail(batch, UsageError("A worker cannot start; install Evenhand on every node."))
                else:
                    self._requeue(batch)
                    self._closed.wait(0.5)  # Ray restarts it wherever there is room.
            except UsageError as error:
                self._fail(batch, error)
            except Exception as error:
                self._fail(batch, RunStopped(f"Ray failed ({error!r}); run it again."))

    def _fail(self, batch: list[_Request], error: Exception) -> None:
        """Fail a batch, or the next one if it is empty, so that the error reaches a caller."""
        batch = batch or self._take()
        _settle(batch, [error] * len(batch))

    def _get(self, reference: Any) -> Any:
        """Wait for a remote result. Unlike `ray.get`, this stops when the cluster closes."""
        future = reference.future()
        while not self._closed.is_set():
            if wait([future], 0.5).done:  # Not `result(0.5)`: the worker's own error may be a timeout.
                return future.result()
        raise RunStopped("The cluster was closed.")

    def _take(self) -> list[_Request]:
        """The oldest item and those nearest to it in length, up to a fair share. Empty once closed."""
        with self._changed:
            while not self._closed.is_set():
                if not self._queue:
                    self._changed.wait()
                    continue
                oldest, window = self._queue[0], self._queue[:_WINDOW]
                alike = [each for each in window if each.remote.key == oldest.remote.key]
                # An item that may be what kills workers goes alone.
                size = 1 if oldest.crashes > 1 else min(_MAX_BATCH, -(-len(alike) // (2 * self.size)))
                taken = sorted(alike, key=lambda each: abs(each.length - oldest.length))[:size]
                self._queue[:_WINDOW] = [each for each in window if each not in taken]
                self._changed.notify()
                batch = [each for each in taken if each.crashes or each.result.set_running_or_notify_cancel()]
                if batch:
                    return batch
        return []

    def _requeue(self, batch: list[_Request]) -> None:
        for each in batch:
            each.crashes += 1
            if each.crashes > _MAX_CRASHES:
                each.result.set_exception(
                    CallFailed("Workers keep dying on this call; give them more memory.")
                )
        if batch and not self._closed.is_set():
            get_logger().warning(f"A worker was lost; its {len(batch)} calls are made again.")
        with self._changed:
            self._queue[:0] = [each for each in batch if each.crashes <= _MAX_CRASHES]
            self._changed.notify_all()

    def _spec_of(self, remote: Remote) -> ModelSpec:
        with self._specs_lock:
            if remote.key not in self._specs:
                name, revision, paths = remote.source.portable()
                files = {path.name: self._ray.put(path.read_bytes()) for path in paths}
                self._specs[remote.key] = ModelSpec(remote.key, remote.opener, name, revision, files)
            return self._specs[remote.key]

    def _watch(self) -> None:
        while not self._closed.wait(_WARN_AFTER):
            if self._queue and not self._ready:
                get_logger().warning("No worker is running. Waiting for the cluster to have room for one.")


def _settle(batch: list[_Request], results: list[Any]) -> None:
    for request, result in zip(batch, results, strict=True):
        if isinstance(result, BaseException):
            request.result.set_exception(result)
        else:
            request.result.set_result(result)


def _size_pool(
    nodes: list[dict[str, float]], actors: int | None, cpus: float | None, gpus: float | None
) -> tuple[int, float, float]:
    gpus = float(any(node.get("GPU") for node in nodes)) if gpus is None else gpus
    cpus = cpus or max(min(_DEFAULT_CPUS, max(node.get("CPU", 0) for node in nodes)), 1)
    room = sum(
        min(node.get("CPU", 0) // cpus, node.get("GPU", 0) // gpus if gpus else float("inf"))
        for node in nodes
    )
    if not (actors or room):
        raise UsageError(
            f"No node has {cpus:g} CPUs and {gpus:g} GPUs; lower them in the config's [ray] table."
        )
    return actors or int(room), cpus, gpus


def import_ray() -> Any:
    os.environ.update(RAY_SETTINGS)  # Ray reads them as it is imported.
    try:
        import ray
    except ImportError:
        raise missing_packages("--ray", "ray>=2.59") from None
    return ray


def join(ray: Any, address: str) -> None:
    if address not in ("auto", "local"):
        _check_reachable(address)
    try:
        ray.init(
            address,
            logging_level=logging.ERROR,
            log_to_driver=False,
            **({"include_dashboard": False} if address == "local" else {}),
        )
    except Exception as error:  # Which kind depends on how far Ray got.
        ray.shutdown()
        raise UsageError(
            f"Cannot join Ray at {address} ({excerpt(str(error), 200)}). Run on a machine of the cluster, "
            "with its token in RAY_AUTH_TOKEN or ~/.ray/auth_token."
        ) from None


def _check_reachable(address: str) -> None:
    """Fail at once if nothing listens at the address, where Ray would keep trying for minutes."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 0), timeout=5).close()
    except (OSError, ValueError):
        raise UsageError(
            f"Nothing answers at {address}; give the head node's HOST:PORT, auto or local."
        ) from None
