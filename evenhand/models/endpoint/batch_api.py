"""The requests of OpenAI's Batch API. The SDK is slow to import, so this module is loaded when needed."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

import openai
from openai.types import Batch

from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.text import excerpt
from evenhand.models.endpoint.address import Address
from evenhand.models.endpoint.connection import headers_for, hooks_for, redacting_logs
from evenhand.models.endpoint.failures import FinalErrors, Kind, QueueFull, classify
from evenhand.models.endpoint.providers import QUEUE_FULL
from evenhand.models.endpoint.response import Response, dig

_ENDED = ("completed", "failed", "expired", "cancelled")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 60.0
_CLOCK_SKEW = 3600


class BatchApi:
    def __init__(self, address: Address, final_errors: FinalErrors) -> None:
        parts = urlsplit(address.request_url)
        self._address = address
        self._final_errors = final_errors
        self._sdk = openai.AsyncOpenAI(
            api_key="in-the-header",
            base_url=f"{parts.scheme}://{parts.netloc}{parts.path.removesuffix('/chat/completions')}",
            default_headers=headers_for(address),
            default_query=dict(parse_qsl(parts.query)),
            max_retries=5,
            http_client=openai.DefaultAsyncHttpxClient(event_hooks=hooks_for(address)),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._sdk.close()

    async def upload(self, content: bytes) -> str:
        with self._explained():
            file = await self._sdk.files.create(file=("batch.jsonl", content), purpose="batch")
        if not isinstance(getattr(file, "id", None), str):  # A web page, for one.
            raise UsageError(f"{self._address.url} has no Batch API: check the base URL, or drop --batch.")
        return file.id

    async def create(self, file: str) -> str:
        """Start a batch. This is never retried, since a request that seemed to fail may have made one."""
        with self._explained():
            batches = self._sdk.with_options(max_retries=0).batches
            return (
                await batches.create(
                    input_file_id=file, endpoint="/v1/chat/completions", completion_window="24h"
                )
            ).id

    async def find(self, file: str, uploaded_at: float) -> str | None:
        """The batch that was made from a file, if any. The list has the newest first."""
        with self._explained():
            async for batch in self._sdk.batches.list(limit=100):
                if batch.input_file_id == file:
                    return batch.id
                if batch.created_at < uploaded_at - _CLOCK_SKEW:
                    break
        return None

    async def wait(self, id: str) -> Batch:
        pause = _FIRST_PAUSE
        lost = (
            f"{self._address.url} has no batch {id}: use the key and the project that it was sent with,"
            " or start again in a new folder."
        )
        with self._explained(when_absent=lost):
            while (batch := await self._sdk.batches.retrieve(id)).status not in _ENDED:
                await asyncio.sleep(pause := min(1.5 * pause, _LONGEST_PAUSE))
        return batch

    async def results(self, batch: Batch) -> dict[str, Response]:
        """A batch's responses, by `custom_id`. Lines that expired or are in neither file are left out."""
        found = {}
        for file in filter(None, (batch.error_file_id, batch.output_file_id)):
            with self._explained(), suppress(openai.NotFoundError):  # Files are kept for 30 days.
                for line in _lines((await self._sdk.files.content(file)).content):
                    if isinstance(status := dig(line, "response", "status_code"), int):
                        found[str(line.get("custom_id"))] = Response(status, dig(line, "response", "body"))
        return found

    @contextmanager
    def _explained(self, when_absent: str | None = None) -> Iterator[None]:
        url = self._address.url
        try:
            with redacting_logs(self._address):
                yield
        except openai.APIStatusError as error:
            if when_absent and error.status_code == 404:
                raise UsageError(when_absent) from None
            failure = classify(Response(error.status_code, {"error": error.body}), has_worked=True)
            detail = excerpt(self._address.redact(failure.detail), 240)
            if error.code == QUEUE_FULL:
                raise QueueFull(
                    f"The batch queue at {url} is full ({detail}): run again later, or drop --batch."
                ) from None
            if failure.kind in (Kind.WRONG_PATH, Kind.REJECTED, Kind.TOO_LONG):
                raise UsageError(
                    f"{url} turned down a request of the Batch API ({detail}): drop --batch."
                ) from None
            stop = RunStopped(f"The Batch API at {url} failed ({detail}): run again later.")
            raise self._final_errors.final_error(failure.kind, detail, 0) or stop from None
        except openai.APIError:
            raise RunStopped(
                f"Cannot reach the Batch API at {url}: check the address, and run again."
            ) from None


def _lines(content: bytes) -> Iterator[Any]:
    for line in content.splitlines():
        with suppress(ValueError):
            yield json.loads(line)
