"""A stand-in for a provider: a real HTTP server on loopback, with scripted answers, faults and limits."""

import asyncio
import json
import math
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, Self

from aiohttp import web

from evenhand.testing.batches import FakeBatches
from evenhand.testing.habits import Habit, Respond, Response

Body = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Limits:
    """The fake provider's rate limits. As on Azure, a call counts for its prompt's tokens plus its cap."""

    rpm: float | None = None
    tpm: float | None = None
    window: float = 1.0
    """The seconds over which the limits are enforced."""
    kind: Literal["sliding", "fixed", "bucket"] = "sliding"
    headers: bool = False
    """Announce the limits in every response."""
    retry_after: bool = False
    count_refused: bool = False
    """A request that gets a 429 uses up the limit too. A bucket cannot go below empty."""


class RateLimiter:
    """Admits or refuses requests. The time is passed in, so it can be virtual."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        given = {"requests": limits.rpm, "tokens": limits.tpm}
        self._allowances = {unit: _Allowance(limit, limits) for unit, limit in given.items() if limit}

    def admit(self, now: float, tokens: int) -> tuple[bool, dict[str, str]]:
        """Whether the request may pass, and the headers for its response."""
        costs = {"requests": 1, "tokens": tokens}
        wait = max((each.wait(now, costs[unit]) for unit, each in self._allowances.items()), default=0.0)
        headers = {"retry-after": str(math.ceil(wait))} if wait and self._limits.retry_after else {}
        for unit, allowance in self._allowances.items():
            if not wait or self._limits.count_refused:
                allowance.spend(now, costs[unit])
            if self._limits.headers:
                headers[f"x-ratelimit-limit-{unit}"] = f"{allowance.limit:.0f}"
                headers[f"x-ratelimit-remaining-{unit}"] = f"{max(allowance.room, 0):.0f}"
        return not wait, headers


class _Allowance:
    def __init__(self, limit: float, limits: Limits) -> None:
        self.limit = limit
        self.room = self._capacity = limit * limits.window / 60
        self._kind, self._window = limits.kind, limits.window
        self._returns: deque[tuple[float, int]] = deque()
        self._refilled = 0.0

    def wait(self, now: float, cost: int) -> float:
        """Seconds until there is room. A request larger than the whole window needs it empty."""
        self._refill(now)
        short = min(cost, self._capacity) - self.room
        if short <= 1e-6:
            return 0.0
        for due, amount in self._returns:
            short -= amount
            if short <= 1e-6:
                return due - now
        return short * 60 / self.limit

    def spend(self, now: float, cost: int) -> None:
        if self._kind == "bucket":
            self.room = max(self.room - cost, 0)
        else:
            start = now - now % self._window if self._kind == "fixed" else now
            self._returns.append((start + self._window, cost))
            self.room -= cost

    def _refill(self, now: float) -> None:
        if self._kind == "bucket":
            self.room = min(self.room + (now - self._refilled) * self.limit / 60, self._capacity)
            self._refilled = now
        while self._returns and self._returns[0][0] <= now:
            self.room += self._returns.popleft()[1]


@dataclass(frozen=True, slots=True)
class Fault:
    """What goes wrong with one request. With only a `delay`, it is answered as usual, but late."""

    status: int | None = None
    body: Any = None
    """Text is sent as it is, and anything else as JSON. By default, an error in OpenAI's format."""
    headers: Mapping[str, str] = field(default_factory=dict)
    drop: bool = False
    """Close the connection without a response."""
    delay: float = 0.0


class FakeProvider:
    """Serves chat completions at `url`, from a thread of its own, for the length of a `with` block.

    Args:
        answer: From a request's body to the reply's content.
        latency: Seconds that each answer takes.
        api_key: When given, any other key gets a 401.
        required_headers: A request without these gets a 400, as Anthropic gives some keys.
        shared_context: The prompt tokens that calls in flight may hold together, as on llama.cpp.
            When they hold more, each of them gets a 500.
        faults: From a request's body to what goes wrong with it, or None.
        habits: Behaviours of real providers, from `evenhand.testing.habits`.
        limits: The rate limits to enforce. `throttled` counts the 429s that they cause.
        keep_requests: Whether to collect the bodies in `requests`.
        port: By default, any free one.

    An exception in `answer` or `faults` fails that request, and is raised again when the block ends.
    """

    url: str

    def __init__(
        self,
        answer: Callable[[Body], str],
        *,
        latency: float = 0.0,
        api_key: str | None = None,
        required_headers: Mapping[str, str] | None = None,
        shared_context: int | None = None,
        faults: Callable[[Body], Fault | None] | None = None,
        habits: Sequence[Habit] = (),
        limits: Limits | None = None,
        keep_requests: bool = True,
        port: int = 0,
    ) -> None:
        self.answer = answer
        self.latency = latency
        self.api_key = api_key
        self.required_headers = required_headers or {}
        self.shared_context = shared_context
        self.faults = faults
        self.habits = habits
        self.keep_requests = keep_requests
        self.port = port
        self.requests: list[Body] = []
        self.answered = 0
        self.throttled = 0
        self.tokens_admitted = 0
        self.peak_in_flight = 0
        self.batches = FakeBatches(self._answer_line)
        self._limiter = RateLimiter(limits or Limits())
        self._in_flight = self._tokens_held = self._overflows = 0
        self._script_error: Exception | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        # Listening before the thread starts means that early clients queue rather than fail.
        listener = self._cleanup.enter_context(socket.create_server(("127.0.0.1", self.port), backlog=4096))
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        stop = threading.Event()
        thread = threading.Thread(target=asyncio.run, args=[self._serve(listener, stop)], daemon=True)
        thread.start()
        self._cleanup.callback(thread.join)
        self._cleanup.callback(stop.set)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        error, self._script_error = self._script_error, None
        if error:
            raise error

    async def _serve(self, listener: socket.socket, stop: threading.Event) -> None:
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._handle)
        app.router.add_post("/openai/v1/chat/completions", self._handle)
        app.router.add_post("/openai/deployments/{name}/chat/completions", self._handle)
        app.add_routes(self.batches.routes())
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=4096).start()
        # Polled, because a thread that waited for the event would block exit if the block never ended.
        while not stop.is_set():
            await asyncio.sleep(0.02)
        await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.Response:
        content = await request.read()
        if self.api_key and _key(request) != self.api_key:
            return web.json_response(_error("Incorrect API key provided."), status=401)
        for name, value in self.required_headers.items():
            if request.headers.getall(name, []) != [value]:
                return web.json_response(_error(f"The {name} header is required."), status=400)
        self._in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self._in_flight)
        try:
            return await self._respond(request, content)
        except Exception as error:
            self._script_error = self._script_error or error
            # Not a 500, which the client would spend a minute retrying.
            return web.json_response(_error(repr(error)), status=400)
        finally:
            self._in_flight -= 1

    async def _answer_line(self, body: Body) -> tuple[int, Any] | None:
        """Answer one line of a batch. A fault that drops the connection makes the line expire."""
        fault = (self.faults(body) if self.faults else None) or Fault()
        if fault.drop:
            return None
        if fault.status is not None or fault.body is not None:
            return fault.status or 200, _error("A scripted fault.") if fault.body is None else fault.body
        return self._complete(body, prompt_tokens=len(json.dumps(body)) // 4)

    def _complete(self, body: Body, prompt_tokens: int) -> Response:
        def answer() -> Response:
            completion = _completion(body["model"], self.answer(body), prompt_tokens)
            self.answered += 1
            return 200, completion

        respond: Respond = answer
        for habit in reversed(self.habits):
            respond = partial(habit, body, respond)
        return respond()

    async def _respond(self, request: web.Request, content: bytes) -> web.Response:
        body = json.loads(content)
        if self.keep_requests:
            self.requests.append(body)
        tokens = len(content) // 4 + (body.get("max_tokens") or body.get("max_completion_tokens") or 0)
        admitted, headers = self._limiter.admit(time.monotonic(), tokens)
        if not admitted:
            self.throttled += 1
            return web.json_response(_error("Rate limit reached."), status=429, headers=headers)
        self.tokens_admitted += tokens
        fault = (self.faults(body) if self.faults else None) or Fault()
        headers.update(fault.headers)
        await asyncio.sleep(fault.delay)
        if fault.drop and request.transport:
            request.transport.abort()
            return web.Response()
        if fault.status is not None or fault.body is not None:
            sent = _error("A scripted fault.") if fault.body is None else fault.body
            text = sent if isinstance(sent, str) else json.dumps(sent)
            return web.json_response(text=text, status=fault.status or 200, headers=headers)
        if not await self._work_on(len(content) // 4):
            return web.json_response(_error("Context size has been exceeded."), status=500, headers=headers)
        status, sent = self._complete(body, prompt_tokens=len(content) // 4)
        return web.json_response(sent, status=status, headers=headers)

    async def _work_on(self, tokens: int) -> bool:
        """Hold a prompt for the length of an answer. Returns whether the context had room throughout."""
        overflows = self._overflows
        self._tokens_held += tokens
        self._overflows += self._tokens_held > (self.shared_context or math.inf)
        try:
            await asyncio.sleep(self.latency)
        finally:
            self._tokens_held -= tokens
        return self._overflows == overflows


def _key(request: web.Request) -> str | None:
    if "name" in request.match_info:  # An Azure deployment.
        return request.headers.get("api-key")
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def _completion(model: str, text: str, prompt_tokens: int) -> Body:
    written = len(text) // 4 + 1
    return {
        "id": "chatcmpl-fake",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": written,
            "total_tokens": prompt_tokens + written,
        },
    }


def _error(message: str) -> Body:
    return {"error": {"message": message}}
