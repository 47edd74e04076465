"""Gathering calls into batches, and picking up where an earlier run left off."""

import asyncio
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Any

from evenhand.core.calls import Call, Reply
from evenhand.core.errors import CallFailed, RunStopped, UsageError, Waiting
from evenhand.core.logs import get_logger
from evenhand.core.models import BatchLog, Report
from evenhand.core.text import excerpt
from evenhand.models.endpoint.failures import QueueFull
from evenhand.models.endpoint.providers import QUEUE_FULL
from evenhand.models.endpoint.response import Response, add_billed

if TYPE_CHECKING:
    from evenhand.models.endpoint.batch_api import BatchApi

MOST_LINES, MOST_BYTES = 50_000, 190_000_000
_TRIES = 4
_GATHERING = 0.1
"""Seconds that a stage gives to others beside it, so that their calls share its batch."""


class Batches:
    """Sends one engine's calls through the Batch API.

    A call's ticket is its `custom_id`, and the log says which batch has it.

    Args:
        connect: Opens the provider's API.
        encode: From a call to the body of its request.
        read: From a call's response to its reply, or to the reason to send it again. It adds to the
            report what was billed without a reply.
        redact: Takes secrets out of a provider's words.
    """

    def __init__(
        self,
        connect: "Callable[[], BatchApi]",
        encode: Callable[[Call], bytes],
        read: Callable[[Call, Response, Report], Reply | str],
        redact: Callable[[str], str],
    ) -> None:
        self._connect, self._encode, self._read, self._redact = connect, encode, read, redact
        self._waiting: dict[str, Call] = {}
        self._landed: dict[str, Reply | CallFailed] = {}
        self._reports: defaultdict[str, Report] = defaultdict(Report)
        """The errors and costs of each ticket's lines that gave no reply."""
        self._tries: Counter[str] = Counter()
        self._most_queued: int | None = None
        """Set once the provider has said that its queue is full."""

    def take(self, call: Call, report: Report) -> Reply:
        ticket = report.ticket or secrets.token_hex(8)
        if (landed := self._landed.pop(ticket, None)) is None:
            self._waiting[ticket] = call
            raise Waiting(ticket)
        earlier = self._reports.pop(ticket, Report())
        report.errors += earlier.errors
        add_billed(report, earlier.billed)
        if isinstance(landed, CallFailed):
            raise landed
        return landed

    async def deliver(self, log: BatchLog, *, submit: bool) -> None:
        """Collect the waiting calls. Those that no batch answers are submitted, or else they fail."""
        await asyncio.sleep(_GATHERING)
        async with self._connect() as api:
            looked_up: set[str] = set()
            while self._waiting:
                # Another stage can add calls during any wait, and an earlier run may have sent those too.
                if new := self._waiting.keys() - looked_up:
                    looked_up |= new
                    for id, tickets in await self._pending(api, log, new):
                        await self._collect(api, log, id, tickets)
                    continue
                if submit:
                    await self._send(api, log, list(self._waiting)[: self._most_queued])
                else:
                    for ticket in list(self._waiting):
                        self._land(ticket, CallFailed("Its batch ended without a reply."))

    async def _send(self, api: "BatchApi", log: BatchLog, tickets: list[str]) -> None:
        """Send these calls and collect them, and learn from that how many the provider's queue takes."""
        sent, can_split = [], len(tickets) > 1
        with suppress(QueueFull) if can_split else nullcontext():
            for lines in self._files(tickets):
                sent.append((await _submit(api, log, lines), list(lines)))
        if sent:
            get_logger().warning(
                f"Sent {sum(len(each) for _, each in sent):,} calls as a batch, which can take a "
                "day. You can quit; the same command picks it up."
            )
        queued = sum([await self._collect_new(api, log, id, each, can_split) for id, each in sent])
        if queued < len(tickets):
            self._most_queued = queued or len(tickets) // 2
        elif self._most_queued:  # The queue may have been full of other work.
            self._most_queued = max(self._most_queued, 2 * queued)

    async def _pending(self, api: "BatchApi", log: BatchLog, wanted: set[str]) -> list[tuple[str, list[str]]]:
        """The latest batch that an earlier run made for each of these tickets."""
        entries = log.read()
        ids = {entry["file"]: entry["batch"] for entry in entries if "batch" in entry}
        unplaced, pending = set(wanted), []
        for entry in reversed(entries):
            if tickets := [ticket for ticket in entry.get("tickets", ()) if ticket in unplaced]:
                file = entry["file"]
                if file not in ids and (found := await api.find(file, entry["at"])):
                    await log.write({"file": file, "batch": ids.setdefault(file, found)})
                if file in ids:
                    get_logger().warning(f"Picking up the batch {ids[file]}, with {len(tickets):,} calls.")
                    pending.append((ids[file], tickets))
                    unplaced.difference_update(tickets)
        return pending

    def _files(self, tickets: Iterable[str]) -> Iterator[dict[str, bytes]]:
        lines: dict[str, bytes] = {}
        size = 0
        for ticket in tickets:
            head = b'{"custom_id":"%s","method":"POST","url":"/v1/chat/completions","body":' % ticket.encode()
            line = head + self._encode(self._waiting[ticket]) + b"}\n"
            if lines and (len(lines) == MOST_LINES or size + len(line) > MOST_BYTES):
                yield lines
                lines, size = {}, 0
            lines[ticket], size = line, size + len(line)
        yield lines

    async def _collect_new(
        self, api: "BatchApi", log: BatchLog, id: str, tickets: list[str], can_split: bool
    ) -> int:
        """Collect a batch that this run sent, and return how many of its calls the queue took."""
        batch = await self._collect(api, log, id, tickets)
        errors = (batch.errors.data if batch.errors else None) or []
        if batch.status == "cancelled":
            raise RunStopped(f"The batch {id} was cancelled; run again to send what it left.")
        if can_split and any(error.code == QUEUE_FULL for error in errors):
            return 0
        if batch.status == "failed":
            reason = excerpt(self._redact(str(errors[0].message)), 240) if errors else "no reason given"
            raise UsageError(f"The batch {id} failed ({reason}): mend that, or drop --batch.")
        self._count_try(ticket for ticket in tickets if ticket in self._waiting)
        return len(tickets)

    async def _collect(self, api: "BatchApi", log: BatchLog, id: str, tickets: list[str]) -> Any:
        batch = await api.wait(id)
        if batch.status == "failed":  # It is not billed, so it holds nothing of a later run's budget.
            await log.write({"file": batch.input_file_id, "failed": True})
            return batch
        results = await api.results(batch)
        for ticket in tickets:
            response, report = results.get(ticket), self._reports[ticket]
            try:
                read = (
                    self._read(self._waiting[ticket], response, report) if response else f"no result in {id}"
                )
            except CallFailed as error:
                self._land(ticket, error)
                continue
            if isinstance(read, Reply):
                self._land(ticket, read)
            else:
                report.errors.append(read)
        return batch

    def _count_try(self, tickets: Iterable[str]) -> None:
        for ticket in tickets:
            self._tries[ticket] += 1
            if self._tries[ticket] >= _TRIES:
                self._land(
                    ticket,
                    CallFailed(f"No reply in {_TRIES} batches ({self._reports[ticket].errors.pop()})."),
                )

    def _land(self, ticket: str, result: Reply | CallFailed) -> None:
        self._landed[ticket] = result
        del self._waiting[ticket], self._tries[ticket]


async def _submit(api: "BatchApi", log: BatchLog, lines: dict[str, bytes]) -> str:
    """Upload and start a batch. The file is logged first, so that the batch can be found after a crash."""
    file = await api.upload(b"".join(lines.values()))
    await log.write({"file": file, "at": time.time(), "tickets": list(lines)})
    try:
        id = await api.create(file)
    except UsageError:  # Turned down, so there is surely no batch.
        await log.write({"file": file, "failed": True})
        raise
    await log.write({"file": file, "batch": id})
    return id
