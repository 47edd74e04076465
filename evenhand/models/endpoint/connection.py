"""One attempt over HTTP. The SDK is slow to import, so this module is loaded at the first call."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import aiohttp
import httpx2
import openai

from evenhand.models.endpoint.address import Address
from evenhand.models.endpoint.response import NoResponse, Response, parse_body

_CONNECT_TIMEOUT = 5.0
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL)
_HTTP_LOGS = [logging.getLogger(name) for name in ("httpx2", "openai._base_client")]


def hooks_for(address: Address) -> Any:
    """The client drops `Authorization` on a redirect to another server. These drop the other secrets too."""
    private = ["api-key", *address.headers.names]

    async def keep_from_redirects(request: httpx2.Request) -> None:
        if "Authorization" not in request.headers:
            for name in private:
                request.headers.pop(name, None)

    return {"request": [keep_from_redirects]}


def headers_for(address: Address) -> Any:
    """The SDK's `default_headers`. Those that it reads from OpenAI's variables go only where that key may."""
    if address.takes_openai_key:
        return address.key_headers()
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
    keys = address.key_headers()
    replaced = {name.lower() for name in keys}
    names = [
        name for name in ("OpenAI-Organization", "OpenAI-Project", *custom) if name.lower() not in replaced
    ]
    return dict.fromkeys(names, openai.Omit()) | keys


class Connection:
    """A pool of connections to one server, for use in the event loop that made it."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._timeout = timeout
        # The engine bounds the calls in flight. A second bound here would eat into their timeouts.
        self._http = openai.DefaultAioHttpClient(
            limits=httpx2.Limits(max_connections=0, keepalive_expiry=5.0), event_hooks=hooks_for(address)
        )
        sdk = openai.AsyncOpenAI(
            api_key="in-the-header", default_headers=headers_for(address), http_client=self._http
        )
        # The SDK's `post` would work out the same URL and headers for every call, which costs much CPU.
        headers = {
            name.lower(): value for name, value in sdk.default_headers.items() if isinstance(value, str)
        }
        # Each header costs CPU in every call, and these only describe the SDK and this machine.
        headers = {
            name: value
            for name, value in headers.items()
            if not name.startswith("x-stainless-") or name in address.headers.names
        }
        patience = openai.Timeout(None, connect=min(_CONNECT_TIMEOUT, timeout / 2))
        self._template = self._http.build_request(
            "POST", address.request_url, headers=headers, timeout=patience
        )
        del self._template.headers["Content-Length"]
        self._logs = ExitStack()
        self._logs.enter_context(redacting_logs(address))

    async def post(self, body: bytes) -> Response | NoResponse:
        template = self._template
        request = httpx2.Request(
            "POST", template.url, headers=template.headers, content=body, extensions=template.extensions
        )
        try:
            # The client's timeout is between reads, so a server that trickles bytes would never meet it.
            async with asyncio.timeout(self._timeout):
                raw = await self._http.send(request)
        except (httpx2.HTTPError, aiohttp.ClientError) as error:
            return _no_response(error)
        except TimeoutError:
            return NoResponse(f"no reply within {self._timeout:g} s", connected=True)
        return Response(raw.status_code, parse_body(raw.content), raw.headers)

    async def close(self) -> None:
        await self._http.aclose()
        self._logs.close()


@contextmanager
def redacting_logs(address: Address) -> Iterator[None]:
    """Remove secrets from the HTTP client's log, since some gateways take their key in the URL."""

    def redact(record: logging.LogRecord) -> bool:
        record.msg, record.args = address.redact(record.getMessage()), ()
        return True

    for log in _HTTP_LOGS:
        log.addFilter(redact)
    try:
        yield
    finally:
        for log in _HTTP_LOGS:
            log.removeFilter(redact)


def _no_response(error: BaseException) -> NoResponse:
    """Describe a failed attempt by aiohttp's error: higher layers call a dropped connection a timeout."""
    while not isinstance(error, aiohttp.ClientError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, aiohttp.ClientConnectorError) and isinstance(error.os_error, ConnectionRefusedError):
        return NoResponse("connection refused", connected=False)
    return NoResponse(str(error) or type(error).__name__, connected=not isinstance(error, _NOT_CONNECTED))
