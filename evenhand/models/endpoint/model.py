"""A model behind an OpenAI-compatible server: pacing, attempts, and when to give up."""

import asyncio
import time
import weakref
from collections import Counter
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from evenhand.core.calls import Call, Price, Reply
from evenhand.core.errors import CallFailed, RunStopped, TooLong, UsageError
from evenhand.core.logs import get_logger
from evenhand.core.models import BatchLog, Model, Report
from evenhand.core.text import excerpt
from evenhand.models.endpoint.address import Address
from evenhand.models.endpoint.batching import Batches
from evenhand.models.endpoint.failures import FinalErrors, Kind, backoff, classify, retry_after
from evenhand.models.endpoint.headers import ExtraHeaders
from evenhand.models.endpoint.limits import Pacer, TokenCounter
from evenhand.models.endpoint.limits.crowding import Gate
from evenhand.models.endpoint.request import Dialect, RequestEncoder
from evenhand.models.endpoint.response import (
    NoResponse,
    Response,
    add_billed,
    check_reply,
    drops_turns,
    estimate_usage,
    read_reply,
    reported_usage,
)
from evenhand.models.prices import list_price

if TYPE_CHECKING:
    from evenhand.models.endpoint.batch_api import BatchApi
    from evenhand.models.endpoint.connection import Connection

# For this many seconds, a call's 429s are put down to a busy limit, and cost it no retries.
_PATIENCE = 600
_BATCH_PRICE = 0.5
# After this many overflows, a call is sent alone, which shows whether it fits at all.
_OVERFLOWS_IN_COMPANY = 3


@dataclass(frozen=True, slots=True)
class _Attempt:
    number: int
    dialect: Dialect
    request: bytes
    outcome: Response | NoResponse


class Endpoint(Model):
    """A model on any server that speaks OpenAI's chat completions.

    Args:
        name: The model's name, as the server knows it.
        base_url: By default `OPENAI_BASE_URL`, or else OpenAI.
        api_key: By default read from the environment.
        api_key_env: The variable that holds the key. By default, a known provider's usual one.
            `OPENAI_API_KEY` goes only to OpenAI, to the host of `OPENAI_BASE_URL` and to loopback.
        headers: Further HTTP headers. They go only to this server, and are never recorded or logged.
        headers_env: The same, with the name of an environment variable in place of each value.
        rpm: The most requests a minute, retries included. By default it is found.
        tpm: The most tokens a minute, counted as the provider counts them.
        concurrency: The most calls in flight.
        timeout: Seconds that one attempt may take.
        retries: Further attempts after a failure that may pass.
        price: What its tokens cost. By default the list price, if one is known.
        batch: Send calls through OpenAI's Batch API, at half that price.
    """

    reports_attempts = True
    trial_calls = 3
    weighs_answers = False

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        api_key_env: str | None = None,
        headers: Mapping[str, str] | None = None,
        headers_env: Mapping[str, str] | None = None,
        rpm: float | None = None,
        tpm: float | None = None,
        concurrency: int = 64,
        timeout: float = 120,
        retries: int = 8,
        price: Price | None = None,
        batch: bool = False,
    ) -> None:
        for setting, value in {
            "rpm": rpm,
            "tpm": tpm,
            "concurrency": concurrency,
            "timeout": timeout,
        }.items():
            if value is not None and not 0 < value < float("inf"):
                raise UsageError(f"{setting} must be a number above 0, not {value}.")
        if retries < 0:
            raise UsageError(f"retries must be 0 or more, not {retries}.")
        self.name = name
        self.rpm = rpm
        self.tpm = tpm
        self.concurrency = concurrency
        self.timeout = timeout
        self.retries = retries
        self._address = Address(base_url, api_key, api_key_env, ExtraHeaders(headers, headers_env))
        self.price = price or list_price(name, self.base_url)
        self.batch = batch
        if batch and self.price:
            self.price = self.price.times(_BATCH_PRICE)
        self._batches: dict[int, Batches] = {}
        self._submits_batches = True
        self._sent_in: Dialect | None = None
        provider = self._address.provider
        self.provider_name, self.server = provider.name, self._address.server
        self._dialect = Dialect(provider.cap_field)
        self._encoder = RequestEncoder(name)
        self._tokens = TokenCounter(provider)
        self._pacer = Pacer(rpm, tpm, time.monotonic, daily_requests=provider.daily_requests)
        self._final_errors = FinalErrors(name, self._address)
        self._connections: dict[asyncio.AbstractEventLoop, tuple[Connection, asyncio.Lock]] = {}
        self._gates: dict[asyncio.AbstractEventLoop, Gate] = {}
        self._unanswered: Counter[asyncio.AbstractEventLoop] = Counter()
        self._replied_at = 0.0

    def __repr__(self) -> str:
        return f"Endpoint({self.name!r}, base_url={self.base_url!r})"

    @property
    def base_url(self) -> str:
        """The server's URL, without any secret that was in it."""
        return self._address.url

    async def identify(self) -> str:
        return f"{self.base_url} {self.name}"

    async def complete(self, call: Call, report: Report) -> Reply:
        if call.tools and self.name.startswith(self._address.provider.no_chat_tools):
            raise self._final_errors.no_chat_tools("nothing was sent")
        if self.batch:
            return self._batches_of(report.batch_log).take(call, report)
        loop = asyncio.get_running_loop()
        self._unanswered[loop] += 1
        try:
            return await self._complete_live(call, report)
        finally:
            self._unanswered[loop] -= 1

    async def _complete_live(self, call: Call, report: Report) -> Reply:
        retry, overflows, first_throttled = 0, 0, None
        while True:
            attempt, read = await self._attempt_in_turn(
                call, report, alone=overflows >= _OVERFLOWS_IN_COMPANY
            )
            if isinstance(read, Reply):
                return read

            (kind, detail), outcome = read, attempt.outcome
            if kind is Kind.CROWDED:
                overflows += 1
                report.errors.append(f"{detail} (sending fewer calls at once)")
                continue
            if kind is Kind.REJECTED and attempt.dialect.rules_out_tools(call, detail):
                raise self._final_errors.no_chat_tools(detail)
            if kind is Kind.REJECTED and (change := self._adapt(call, attempt.dialect, detail)):
                report.errors.append(f"{detail} ({change})")
                continue
            wait = retry_after(outcome.headers) if isinstance(outcome, Response) else 0.0
            if error := self._final_errors.final_error(kind, detail, wait):
                raise error

            if kind is Kind.THROTTLED:
                self._pacer.controller.refuse(attempt.number, wait)
                first_throttled = first_throttled or time.monotonic()
            pause = backoff(retry, at_least=wait)
            if not (kind is Kind.THROTTLED and first_throttled and self._is_patient(first_throttled, detail)):
                if retry >= self.retries:
                    raise self._final_errors.out_of_retries(kind, detail)
                retry += 1
            report.errors.append(detail)
            await asyncio.sleep(pause)

    async def deliver(self, notebook: BatchLog) -> None:
        await self._batches_of(notebook).deliver(notebook, submit=self._submits_batches)

    def batch_collector(self) -> "Endpoint":
        """:meta private:"""
        collector = copy(self)
        collector.batch, collector._submits_batches = True, False
        collector.price = self.price and self.price.times(_BATCH_PRICE)
        collector._batches = {}
        return collector

    async def close(self) -> None:
        loop = asyncio.get_running_loop()
        if self._unanswered[loop]:  # Another engine is using the connection, and will close it in turn.
            return
        del self._unanswered[loop]
        self._gates.pop(loop, None)
        if opened := self._connections.pop(loop, None):
            await opened[0].close()

    async def _attempt_in_turn(
        self, call: Call, report: Report, *, alone: bool
    ) -> tuple[_Attempt, Reply | tuple[Kind, str]]:
        """Make and read an attempt once the server has room. One that overflows it alone is too long."""
        loop = asyncio.get_running_loop()
        if loop not in self._gates:
            self._gates[loop] = Gate()
        gate, overflowed = self._gates[loop], False
        entry = await gate.enter(alone=alone)
        try:
            attempt = await self._attempt(call, report)
            read = self._read(call, attempt, report)
            if not isinstance(read, Reply) and read[0] is Kind.CROWDED:
                overflowed = True
                if gate.was_alone(entry):
                    read = Kind.TOO_LONG, read[1]
            return attempt, read
        finally:
            gate.leave(entry, overflowed=overflowed)

    async def _attempt(self, call: Call, report: Report) -> _Attempt:
        connection, line = self._open()
        dialect = self._dialect
        request = self._encoder.encode(call, dialect)
        if self.tpm and (tokens := self._tokens.uncorrected(request, call.max_tokens)) > self.tpm:
            raise TooLong(
                f"The call counts for {tokens:.0f} tokens, and tpm is only {self.tpm:.0f}:"
                " shorten the text or lower max_tokens."
            )
        number = await self._pacer.wait(line, self._tokens.count(request, call.max_tokens))
        await report.before_sending()
        if dialect is not self._dialect:  # It changed while this call stood in line.
            dialect = self._dialect
            request = self._encoder.encode(call, dialect)
        start = time.perf_counter()
        outcome = await connection.post(request)
        report.latency = time.perf_counter() - start
        self._final_errors.was_reached |= isinstance(outcome, Response) or outcome.connected
        return _Attempt(number, dialect, request, outcome)

    def _open(self) -> "tuple[Connection, asyncio.Lock]":
        """The running event loop's connection and lock, since neither can be shared between loops."""
        loop = asyncio.get_running_loop()
        if loop not in self._connections:
            from evenhand.models.endpoint.connection import Connection

            self._connections[loop] = Connection(self._address, self.timeout), asyncio.Lock()
        return self._connections[loop]

    def _read(self, call: Call, attempt: _Attempt, report: Report) -> Reply | tuple[Kind, str]:
        """An attempt's reply. If it has none, the reason, and `report` is told what may have been billed."""
        outcome, request = attempt.outcome, attempt.request
        if isinstance(outcome, NoResponse):
            if outcome.connected:
                add_billed(report, call.highest_usage())
            return self._classify(outcome)
        self._pacer.read(outcome.headers)
        if reply := read_reply(outcome, request, self.name):
            self._final_errors.has_worked = True
            self._tokens.learn(request, reply.usage)
            self._replied_at = time.monotonic()
            try:
                return check_reply(
                    call, self._address.redact_reply(reply), may_drop_turns=drops_turns(outcome)
                )
            except CallFailed:
                add_billed(report, reply.usage)
                raise
        (kind, detail), usage = self._classify(outcome), reported_usage(outcome)
        if kind is Kind.REFUSED:
            return Reply("", self.name, usage or estimate_usage(request), refusal=detail)
        if kind is Kind.CUT_OFF:
            used = usage or replace(estimate_usage(request), output=call.highest_usage().output)
            return Reply("", self.name, used, cut_off=True)
        add_billed(report, usage)
        return kind, detail

    def _classify(self, outcome: Response | NoResponse) -> tuple[Kind, str]:
        failure = classify(outcome, has_worked=self._final_errors.has_worked)
        # Redacted before it is shortened, or the cut could leave part of a key.
        return failure.kind, excerpt(self._address.redact(failure.detail), 240)

    def _batches_of(self, log: BatchLog | None) -> Batches:
        """One engine's batches. They are kept apart, since each must be recorded in its own folder."""
        if log is None:
            raise UsageError("Only an Engine can collect a batch: call the model through one, or drop batch.")
        if id(log) not in self._batches:
            weakref.finalize(log, self._batches.pop, id(log))  # A WeakKeyDictionary cannot be pickled.
            self._batches[id(log)] = Batches(
                self._batch_api, self._encode_line, self._read_line, self._address.redact
            )
        return self._batches[id(log)]

    def _batch_api(self) -> "BatchApi":
        from evenhand.models.endpoint.batch_api import BatchApi

        return BatchApi(self._address, self._final_errors)

    def _encode_line(self, call: Call) -> bytes:
        self._sent_in = self._dialect
        return self._encoder.encode(call, self._dialect)

    def _read_line(self, call: Call, response: Response, report: Report) -> Reply | str:
        dialect = self._sent_in = self._sent_in or self._dialect
        request = self._encoder.encode(call, dialect)
        if isinstance(read := self._read(call, _Attempt(0, dialect, request, response), report), Reply):
            return read
        kind, detail = read
        if kind is Kind.REJECTED and (change := self._adapt(call, dialect, detail)):
            return f"{detail} ({change})"
        # Nothing here may stop the run: the same line would be read again on every resume.
        if kind in (Kind.PASSING, Kind.THROTTLED):
            return detail
        raise CallFailed(f"{self.name} rejected the call ({detail}).")

    def _adapt(self, call: Call, rejected: Dialect, detail: str) -> str | None:
        """The change that makes a rejected call worth sending again, if there is one."""
        if not (adapted := rejected.adapted(call, detail)):
            return None
        dialect, change = adapted
        if rejected is self._dialect:  # Otherwise another call got there first.
            self._dialect = dialect
            get_logger().warning(f"{self.name} rejected a request, so from now on: {change}", reason=detail)
        return change

    def _is_patient(self, first_throttled: float, detail: str) -> bool:
        """Whether to retry a 429 without using up a retry. Stops the run if no call is getting through."""
        now = time.monotonic()
        if now - max(first_throttled, self._replied_at) > _PATIENCE:
            raise RunStopped(f"{self.base_url} lets no call through ({detail}): run again later.")
        return now - first_throttled <= _PATIENCE
