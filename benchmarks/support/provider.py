"""The fake provider in a process of its own, so that its work is not counted as the client's."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import Structure, c_uint64
from dataclasses import dataclass
from multiprocessing.connection import Connection
from random import Random
from typing import Any

from evenhand.testing import FakeProvider, Fault, PlantedOrder
from support.processes import SPAWN

API_KEY = "not-a-real-key"


class Tally(Structure):
    """The provider's running counts, in shared memory. Only the provider writes them."""

    _fields_ = (
        ("requests", c_uint64),
        ("answers", c_uint64),
        ("faults", c_uint64),
        ("checksum", c_uint64),  # Of what was asked, in whatever order.
    )


@dataclass(frozen=True)
class Provider:
    url: str
    tally: Tally


@contextmanager
def serve(
    planted: PlantedOrder, *, latency: float, faults: Sequence[Fault] = (), fault_rate: float = 0.0
) -> Iterator[Provider]:
    """Answer from `planted` on loopback, and hit a share of the requests with one of `faults`."""
    tally = SPAWN.RawValue(Tally)
    ours, theirs = SPAWN.Pipe()
    process = SPAWN.Process(target=_run, args=(theirs, tally, planted, latency, faults, fault_rate))
    process.start()
    theirs.close()
    try:
        with ours:
            yield Provider(ours.recv(), tally)
    finally:
        process.join()
    if process.exitcode:
        raise RuntimeError("The fake provider failed, so the figures are void.")


def _run(
    parent: Connection,
    tally: Tally,
    planted: PlantedOrder,
    latency: float,
    faults: Sequence[Fault],
    fault_rate: float,
) -> None:
    random = Random(0)

    def receive(body: dict[str, Any]) -> Fault | None:
        tally.requests += 1
        tally.checksum += _checksum(body)
        if random.random() >= fault_rate:
            return None
        tally.faults += 1
        return random.choice(faults)

    def answer(body: dict[str, Any]) -> str:
        tally.answers += 1
        return planted(body)

    with FakeProvider(answer, latency=latency, faults=receive, keep_requests=False) as provider:
        parent.send(provider.url)
        parent.poll(None)  # Returns when the pipe closes, as it does even if the parent is killed.


def _checksum(body: dict[str, Any]) -> int:
    turns = [(turn["role"], turn["content"]) for turn in body["messages"]]
    asked = [body["model"], turns, body.get("response_format")]
    return zlib.crc32(json.dumps(asked, sort_keys=True).encode())
