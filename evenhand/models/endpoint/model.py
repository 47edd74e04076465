"""A model behind an OpenAI-compatible server: pacing, attempts, and when to give up."""

import asyncio
import time
from typing import TYPE_CHECKING

from evenhand.core.calls import Call, Price, Reply
from evenhand.core.errors import CallFailed, EvenhandError, RunStopped, UsageError
from evenhand.core.models import Model, Report
from evenhand.core.text import excerpt
from evenhand.models.endpoint.address import Address
from evenhand.models.endpoint.backoff import backoff, retry_after
from evenhand.models.endpoint.failures import Kind, classify
from evenhand.models.endpoint.pacing import Pacer
from evenhand.models.endpoint.request import Encoder
from evenhand.models.endpoint.response import Response, Silence, estimate_usage, read_reply

if TYPE_CHECKING:
    from evenhand.models.endpoint.connection import Connection

# A server that asks for a longer wait, in seconds, is out of an hourly or daily quota.
_LONGEST_PAUSE = 600
# So many calls in a row out of retries means a dead server behind a live proxy, not bad luck.
_MOST_LOST_IN_A_ROW = 20


class Endpoint(Model):
    """A model on any server that speaks OpenAI's chat completions.

    Args:
        name: The model's name, as the server knows it.
        base_url: By default `OPENAI_BASE_URL`, or else OpenAI.
        api_key: By default read from the environment.
        api_key_env: The variable that holds the key, instead of `OPENAI_API_KEY`.
        rpm: The most requests a minute, retries included.
        concurrency: The most calls in flight.
        timeout: Seconds that one attempt may take.
        retries: Further attempts after a failure that may pass.
        price: What its tokens cost.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        api_key_env: str | None = None,
        rpm: float | None = None,
        concurrency: int = 64,
        timeout: float = 120,
        retries: int = 8,
        price: Price | None = None,
    ) -> None:
        for setting, value in {"rpm": rpm, "concurrency": concurrency, "timeout": timeout}.items():
            if value is not None and not 0 < value < float("inf"):
                raise UsageError(f"{setting} must be a number above 0, not {value}.")
        if retries < 0:
            raise UsageError(f"retries must be 0 or more, not {retries}.")
        self.name = name
        self.rpm = rpm
        self.concurrency = concurrency
        self.timeout = timeout
        self.retries = retries
        self.price = price
        self._address = Address(base_url, api_key, api_key_env)
        # OpenAI's reasoning models reject the old name for the cap, and Ollama ignores the new one.
        cap_field = "max_completion_tokens" if self._address.serves_openai_models else "max_tokens"
        self._encoder = Encoder(name, cap_field)
        self._connections: dict[asyncio.AbstractEventLoop, tuple[Connection, Pacer | None]] = {}
        self._was_reached = False
        self._has_worked = False
        self._lost_in_a_row = 0

    def __repr__(self) -> str:
        return f"Endpoint({self.name!r}, base_url={self.base_url!r})"

    @property
    def base_url(self) -> str:
        """Without any secret that was in it."""
        return self._address.url

    async def identify(self) -> str:
        return f"{self.base_url} {self.name}"

    async def complete(self, call: Call, report: Report) -> Reply:
        request = self._encoder.encode(call)
        retry = 0
        while True:
            outcome = await self._attempt(request, report)
            if isinstance(outcome, Response) and (reply := read_reply(outcome, request, self.name)):
                self._has_worked, self._lost_in_a_row = True, 0
                return reply

            failure = classify(outcome, has_worked=self._has_worked)
            # Redacted before it is shortened, or the cut could leave part of a key.
            detail = excerpt(self._address.redact(failure.detail), 240)
            if failure.kind is Kind.REFUSED:
                return Reply("", self.name, estimate_usage(request), refusal=detail)
            if error := self._final_error(failure.kind, detail):
                raise error

            wait = retry_after(outcome.headers) if isinstance(outcome, Response) else 0.0
            if wait > _LONGEST_PAUSE:
                raise RunStopped(
                    f"{self.base_url} asks for a wait of {wait / 60:.0f} minutes ({detail}): run again then."
                )
            if retry >= self.retries:
                raise self._give_up(failure.kind, detail)
            report.errors.append(detail)
            await asyncio.sleep(backoff(retry, at_least=wait))
            retry += 1

    async def close(self) -> None:
        if opened := self._connections.pop(asyncio.get_running_loop(), None):
            await opened[0].close()

    async def _attempt(self, request: bytes, report: Report) -> Response | Silence:
        connection, pacer = self._open()
        if pacer:
            await pacer.wait()
        start = time.perf_counter()
        outcome = await connection.post(request)
        report.latency = time.perf_counter() - start
        self._was_reached |= isinstance(outcome, Response) or outcome.connected
        return outcome

    def _open(self) -> "tuple[Connection, Pacer | None]":
        """Sockets and locks belong to one event loop, so each loop gets its own."""
        loop = asyncio.get_running_loop()
        if loop not in self._connections:
            from evenhand.models.endpoint.connection import Connection

            pacer = Pacer(self.rpm) if self.rpm else None
            self._connections[loop] = Connection(self._address, self.timeout), pacer
        return self._connections[loop]

    def _final_error(self, kind: Kind, detail: str) -> EvenhandError | None:
        """The error for a failure that no retry can mend."""
        url = self.base_url
        match kind:
            case Kind.REJECTED:
                return CallFailed(f"{self.name} rejected the call ({detail}).")
            case Kind.BAD_KEY:
                return UsageError(
                    f"{url} denied access ({detail}): put a valid key in {self._address.key_source}."
                )
            case Kind.UNKNOWN_MODEL:
                return UsageError(f"{url} has no model {self.name!r} ({detail}): check the model's name.")
            case Kind.WRONG_PATH:
                return UsageError(
                    f"{url} has no chat API ({detail}): check the base URL, which usually ends in /v1."
                )
            case Kind.UNREACHABLE if not self._was_reached:
                return UsageError(f"Cannot reach {url} ({detail}): start the server or correct the base URL.")
            case Kind.QUOTA_SPENT:
                return RunStopped(f"The quota at {url} is spent ({detail}): raise it, then run again.")
            case _:
                return None

    def _give_up(self, kind: Kind, detail: str) -> EvenhandError:
        """The error for a call that is out of retries."""
        self._lost_in_a_row += 1
        if kind is Kind.UNREACHABLE or self._lost_in_a_row >= _MOST_LOST_IN_A_ROW:
            return RunStopped(f"{self.base_url} has stopped answering ({detail}): run again when it is back.")
        return CallFailed(f"{self.name} gave no reply, and its retries are used up ({detail}).")
